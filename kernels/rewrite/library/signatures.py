"""What C functions take and return, from their debug information."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

ARGUMENT_REGISTERS = 8

_ASSEMBLY = 0x8001  # DW_LANG_Mips_Assembler, whose functions all seem to take nothing
_POINTERS = ("DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_array_type")


@dataclass(frozen=True)
class Signature:
    pointers: tuple[bool, ...] | None
    """For each word of its arguments, whether it is a pointer. None if they are not known."""
    result_words: int | None
    """Likewise."""
    is_variadic: bool = False

    @property
    def stack_words(self) -> int | None:
        """None if there is no known limit."""
        if self.is_variadic or self.pointers is None:
            return None
        return max(0, len(self.pointers) - ARGUMENT_REGISTERS)

    @property
    def registers(self) -> int:
        return len(self.pointers or ()) if self.stack_words == 0 else ARGUMENT_REGISTERS


STRING_FUNCTIONS = {
    "memcpy": Signature((True, True, False), 1),
    "memmove": Signature((True, True, False), 1),
    "memset": Signature((True, False, False), 1),
    "memcmp": Signature((True, True, False), 1),
    "bcmp": Signature((True, True, False), 1),
    "bzero": Signature((True, False), 0),
    "explicit_bzero": Signature((True, False), 0),
}


@dataclass
class Signatures:
    defined: dict[tuple[str, int], Signature]
    """By name and address. The compiler gives a new name to a copy that it calls otherwise."""
    external: dict[str, Signature]


def read_signatures(elf: Path) -> Signatures:
    found = Signatures({}, dict(STRING_FUNCTIONS))
    with elf.open("rb") as file:
        program: Any = ELFFile(file)
        if not program.get_section_by_name(".debug_info"):
            return found
        for unit in program.get_dwarf_info(relocate_dwarf_sections=False).iter_CUs():
            top = unit.get_top_DIE()
            if _value(top, "language") != _ASSEMBLY:
                for entry in top.iter_children():
                    if entry.tag == "DW_TAG_subprogram":
                        _add(found, entry)
    return found


def _add(found: Signatures, entry: Any) -> None:
    address = _value(entry, "low_pc")
    if "DW_AT_abstract_origin" in entry.attributes:
        entry = entry.get_DIE_from_attribute("DW_AT_abstract_origin")
    # With -g1 there are names and no parameters, and then no prototypes either.
    if not (_value(entry, "prototyped") and _value(entry, "name")):
        return
    name = (_value(entry, "linkage_name") or _value(entry, "name")).decode("utf-8", "replace")
    if address is not None:
        found.defined[name, address] = _signature(entry)
    if _value(entry, "external"):
        found.external[name] = _signature(entry)


def _signature(function: Any) -> Signature:
    size, _ = _type_of(function)
    pointers = [True] if size > 8 else []  # a large result goes where the caller says
    children = list(function.iter_children())
    for parameter in children:
        if parameter.tag == "DW_TAG_formal_parameter":
            bytes_passed, is_pointer = _type_of(parameter)
            if not 4 < bytes_passed <= 8:
                pointers.append(is_pointer or bytes_passed > 8)
                continue
            is_padded = len(pointers) > ARGUMENT_REGISTERS and len(pointers) % 2
            pointers += [False] * (3 if is_padded else 2)
    is_variadic = any(child.tag == "DW_TAG_unspecified_parameters" for child in children)
    return Signature(tuple(pointers), 1 if size > 8 else -(-size // 4), is_variadic)


def _type_of(entry: Any) -> tuple[int, bool]:
    """Its size, and whether it is a pointer."""
    while "DW_AT_type" in entry.attributes:
        entry = entry.get_DIE_from_attribute("DW_AT_type")
        if entry.tag in _POINTERS:
            return _value(entry, "byte_size") or (8 if entry.tag == _POINTERS[2] else 4), True
        if (size := _value(entry, "byte_size")) is not None:
            return size, False
        if _value(entry, "declaration"):  # a structure that is described elsewhere
            return 8, False
    return 0, False


def _value(entry: Any, attribute: str) -> Any:
    found = entry.attributes.get(f"DW_AT_{attribute}")
    return None if found is None else found.value
