"""Which members of an archive a library can hold and still run the code that `check` links."""

from pathlib import Path

from leaklab.kernels.compile import lto
from leaklab.kernels.rewrite.library.objects import GLOBAL, WEAK, ObjectFile, Owner


class OrdinaryLink:
    """It takes a member only for a symbol that is missing, and a weak one never is."""

    def __init__(self, elf: Path, link_map: str) -> None:
        program = ObjectFile(elf.name, elf.read_bytes(), Owner.SOURCE)
        self._map, self._defined = link_map, program.defines(GLOBAL, WEAK)
        weak = {symbol.name for symbol in program.symbols if symbol.binding == WEAK}
        self._null = weak - self._defined

    def has_room_for(self, archive: Path, name: str, content: bytes) -> bool:
        """A member that it left out must not give any symbol another meaning."""
        if f"{archive}({name})" in self._map or lto.is_intermediate(content):
            return True
        member = ObjectFile(f"{archive.name}({name})", content, Owner.SOURCE)
        overrides = member.defines(GLOBAL) & self._defined
        return not overrides and not member.defines(GLOBAL, WEAK) & self._null
