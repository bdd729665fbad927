"""Which members of an archive a library can hold and still run the code that `check` links."""

from pathlib import Path

from leaklab.kernels.compile import lto
from leaklab.kernels.rewrite.library.objects import ABSOLUTE, GLOBAL, WEAK, ObjectFile, Owner


class OrdinaryLink:
    """It takes a member only for a symbol that is missing, and a weak one never is."""

    def __init__(self, elf: Path, link_map: str) -> None:
        program = ObjectFile(elf.name, elf.read_bytes(), Owner.SOURCE)
        defined = program.defines(GLOBAL, WEAK)
        weak = {symbol.name for symbol in program.symbols if symbol.binding == WEAK}
        # The lab's stand-ins for a generator are absolute, and win over any definition.
        stand_ins = {symbol.name for symbol in program.symbols if symbol.section == ABSOLUTE}
        self._map, self._defined, self._null = link_map, defined - stand_ins, weak - defined

    def has_room_for(self, archive: Path, name: str, content: bytes) -> bool:
        """A member that it left out must not give any symbol another meaning."""
        if f"{archive}({name})" in self._map or lto.is_intermediate(content):
            return True
        member = ObjectFile(f"{archive.name}({name})", content, Owner.SOURCE)
        overrides = member.defines(GLOBAL) & self._defined
        return not overrides and not member.defines(GLOBAL, WEAK) & self._null
