"""The named cores, and the SoC's addresses as software sees them."""

from dataclasses import dataclass

RAM_BASE = 0x0010_0000
RAM_BYTES = 1 << 20
GPIO_ADDRESS = 0x8000_0000
HALT_ADDRESS = 0x0002_0008

SEED_CSRS = (0x800, 0x801, 0x802, 0x803)


@dataclass(frozen=True)
class Core:
    name: str
    description: str
    variant: str
    """A value of `ise_variant_e`."""
    boot_address: int = RAM_BASE
    """The vectors are here, and the RAM is the aligned mebibyte around them."""
    mask_rounds: int = 3

    @property
    def ram_base(self) -> int:
        return self.boot_address & -RAM_BYTES

    @property
    def extended(self) -> bool:
        return self.variant != "IseNone"

    @property
    def has_seeds(self) -> bool:
        return self.variant == "IseLatency"


BASE = Core("base", "unmodified Ibex", "IseNone")
AREA = Core("area", "sec.* clears each destination first", "IseArea")
LATENCY = Core("latency", "renamed registers, masked memory", "IseLatency")

CORES = {core.name: core for core in (BASE, AREA, LATENCY)}
