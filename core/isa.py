"""Which of RISC-V's extensions a core has."""

from typing import NamedTuple

from leaklab.core.compute.table import Compute


class Isa(NamedTuple):
    multiplies: bool = True
    compresses: bool = True
    has_csrs: bool = True
    compute: Compute | None = None

    @staticmethod
    def named(name: str) -> "Isa":
        letters, _, more = name.removeprefix("rv32i").partition("_")
        return Isa("m" in letters, "c" in letters, more == "zicsr")

    @property
    def base(self) -> str:
        """As `-march` starts."""
        return f"rv32i{'m' if self.multiplies else ''}{'c' if self.compresses else ''}"

    @property
    def suffix(self) -> str:
        """As it ends."""
        return "".join(f"_{name}" for name in self.compute.standards) if self.compute else ""


RV32IMC = Isa()
