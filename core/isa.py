"""Which of RISC-V's standard extensions a core has."""

from typing import NamedTuple


class Isa(NamedTuple):
    multiplies: bool = True
    compresses: bool = True
    has_csrs: bool = True

    @staticmethod
    def named(name: str) -> "Isa":
        letters, _, more = name.removeprefix("rv32i").partition("_")
        return Isa("m" in letters, "c" in letters, more == "zicsr")

    @property
    def base(self) -> str:
        """As `-march` starts."""
        return f"rv32i{'m' if self.multiplies else ''}{'c' if self.compresses else ''}"


RV32IMC = Isa()
