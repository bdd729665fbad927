"""The types of functions and variables, from the debug information."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from elftools.elf.elffile import ELFFile

from leaklab._errors import InputError

_ASSEMBLY = 0x8001  # DW_LANG_Mips_Assembler, whose functions all seem to take nothing
_SIGNED = (5, 6)  # DW_ATE_signed, DW_ATE_signed_char
_MOST_DEPTH = 12  # types may point to themselves


@dataclass(frozen=True)
class Type:
    kind: Literal["void", "number", "pointer", "array", "struct", "function"]
    size: int = 0
    name: str = ""
    inner: "Type | None" = None
    """What it points to, or is an array of."""
    members: tuple["Member", ...] = ()
    is_const: bool = False
    is_signed: bool = False


class Member(NamedTuple):
    name: str
    type: Type
    offset: int = 0


class Prototype(NamedTuple):
    parameters: list[Member]
    result: Type


VOID = Type("void")


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # pyelftools fails in many ways
        raise InputError(f"The debug information is damaged ({error!r}). Build it again.") from None


class Declarations:
    @_parsing()
    def __init__(self, elf: Path) -> None:
        self._entries: dict[str, Any] = {}
        with elf.open("rb") as file:
            program: Any = ELFFile(file)
            if not program.get_section_by_name(".debug_info"):
                return
            for unit in program.get_dwarf_info(relocate_dwarf_sections=False).iter_CUs():
                if _value(unit.get_top_DIE(), "language") != _ASSEMBLY:
                    self._add(unit.get_top_DIE())

    def _add(self, scope: Any) -> None:
        for entry in scope.iter_children():
            if entry.tag == "DW_TAG_namespace":
                self._add(entry)
            elif entry.tag in ("DW_TAG_subprogram", "DW_TAG_variable") and _name(entry):
                is_exported = _value(entry, "external") and not _value(entry, "declaration")
                if is_exported or _name(entry) not in self._entries:
                    self._entries[_name(entry)] = entry

    @_parsing()
    def prototype(self, name: str) -> Prototype | None:
        function = self._entries.get(name)
        if function is None or function.tag != "DW_TAG_subprogram":
            return None
        parameters = [
            Member(_name(child), _type_of(child))
            for child in _children(function, "formal_parameter")
        ]
        # With -g1 there are names and no parameters.
        is_known = parameters or _value(function, "prototyped")
        return Prototype(parameters, _type_of(function)) if is_known else None

    @_parsing()
    def variable(self, name: str) -> Type:
        return _type_of(self._entries[name]) if name in self._entries else VOID


def _type_of(user: Any, depth: int = 0) -> Type:
    if "DW_AT_type" not in user.attributes or depth > _MOST_DEPTH:
        return VOID
    entry = user.get_DIE_from_attribute("DW_AT_type")
    size, name = _value(entry, "byte_size") or 0, _name(entry)
    match entry.tag.removeprefix("DW_TAG_").removesuffix("_type"):
        case "base" | "enumeration":
            return Type("number", size, name, is_signed=_value(entry, "encoding") in _SIGNED)
        case "pointer" | "reference":
            return Type("pointer", 4, inner=_type_of(entry, depth + 4))
        case "subroutine":
            return Type("function")
        case "array":
            found = _type_of(entry, depth + 1)
            for bounds in reversed(list(_children(entry, "subrange_type"))):
                size = found.size * _count(bounds)
                found = Type("array", size, found.name, found, is_const=found.is_const)
            return found
        case "structure" | "union" | "class":
            members = (
                Member(_name(child), _type_of(child, depth + 1), _offset(child))
                for child in _children(entry, "member")
            )
            return Type("struct", size, name, members=tuple(members))
        case "const":
            return replace(_type_of(entry, depth + 1), is_const=True)
        case _:  # a typedef, or another qualifier
            found = _type_of(entry, depth + 1)
            return replace(found, name=name or found.name)


def _count(bounds: Any) -> int:
    """0 for an array of variable length."""
    for key, more in (("DW_AT_count", 0), ("DW_AT_upper_bound", 1)):
        if key in bounds.attributes and "data" in bounds.attributes[key].form:
            return int(bounds.attributes[key].value) + more
    return 0


def _offset(member: Any) -> int:
    found = _value(member, "data_member_location")
    return found if isinstance(found, int) else 0


def _children(entry: Any, tag: str) -> Iterator[Any]:
    return (child for child in entry.iter_children() if child.tag == f"DW_TAG_{tag}")


def _name(entry: Any) -> str:
    return str((_value(entry, "name") or b"").decode("utf-8", "replace"))


def _value(entry: Any, attribute: str) -> Any:
    found = entry.attributes.get(f"DW_AT_{attribute}")
    return None if found is None else found.value
