"""What the lab knows of a core, and the named cores."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from enum import IntEnum, IntFlag, auto

from leaklab._errors import InputError
from leaklab._registry import Registry
from leaklab.core.compute.sources import with_compute
from leaklab.core.compute.table import Compute
from leaklab.core.ibex import signals, sources
from leaklab.core.isa import RV32IMC, Isa
from leaklab.core.pipeline import Pipeline
from leaklab.core.ram import BANK_BYTES, Ram
from leaklab.core.signals import Signals
from leaklab.core.sources import Sources

RAM_BASE = 0x0010_0000
GPIO_ADDRESS = 0x8000_0000

SEED_CSRS = (0x800, 0x801, 0x802, 0x803)


class Registers(IntEnum):
    """How the register file is written. As `ise_registers_e`."""

    PLAIN = 0
    CLEARED = 1
    """A sec.* instruction clears its destination, and fills it a cycle later."""
    RENAMED = 2
    """Every write goes to a cleared physical register."""
    ISOLATED = 3
    """As CLEARED, a cycle slower, and with every unit behind a gate that does not glitch."""

    @property
    def staging_cycles(self) -> int:
        """What a sec.* instruction takes beyond its twin, to clear its destination and fill it."""
        return {Registers.CLEARED: 1, Registers.ISOLATED: 2}.get(self, 0)


class Countermeasure(IntFlag):
    """What isolated registers do against glitches. As `measures_t`."""

    ONE_HOT_READS = auto()
    ONE_HOT_WRITES = auto()
    UNREAD_IMMEDIATES = auto()
    ADDER_GATES = auto()
    SHIFTER_GATE = auto()
    STORE_GATE = auto()
    REQUEST_GATE = auto()
    RESTING_CYCLE = auto()


class Bus(IntEnum):
    """What a sec.* load or store does. As `ise_bus_e`."""

    PLAIN = 0
    """There are none."""
    SCRUBBED = 1
    """Further accesses clear the RAM's buffers first."""
    MASKED = 2
    """The word is masked by a function of its address and a seed."""


@dataclass(frozen=True)
class Core(ABC):
    """The fields are what software sees. A subclass says how the RTL is built and probed."""

    name: str
    description: str
    extensions: tuple[str, ...] = ()
    """The instruction tables that it has beyond RV32IMC, by name."""
    registers: Registers = Registers.PLAIN
    bus: Bus = Bus.PLAIN
    boot_address: int = RAM_BASE
    """The vectors are here, in a bank of the RAM."""
    other_banks: tuple[int, ...] = field(default=(), kw_only=True)
    trigger_address: int = GPIO_ADDRESS
    halt_address: int = 0x0002_0008
    isolates_operands: bool = False
    """The multiplier, the divider and the store path get zeros while they are idle."""
    default_model: str = field(default="datapath", kw_only=True)
    """The strongest that `harden` can meet on it."""
    isa: Isa = field(default=RV32IMC, kw_only=True)
    pipeline: Pipeline | None = field(default=None, kw_only=True)
    """Without one, an instruction does all its work while it is on the retire port."""

    @property
    @abstractmethod
    def sources(self) -> Sources: ...

    @property
    @abstractmethod
    def wrapper(self) -> str:
        """A module with the ports of `leaklab_soc`, and its parameters for the memory map."""

    @property
    @abstractmethod
    def parameters(self) -> dict[str, str]:
        """The wrapper's other parameters."""

    @property
    @abstractmethod
    def signals(self) -> Signals: ...

    @property
    def rtl_key(self) -> str:
        return f"{self.sources.key} {self.parameters}"

    @property
    def ram(self) -> Ram:
        return Ram(tuple(sorted({self.boot_address & -BANK_BYTES, *self.other_banks})))

    @property
    def extended(self) -> bool:
        return "sec" in self.extensions

    @property
    def has_fence(self) -> bool:
        return "fence" in self.extensions

    @property
    def option(self) -> str | None:
        """What `--core` takes for it, if no build has it by itself."""
        return None

    @property
    def declassifies(self) -> bool:
        """Whether its `Datapath` has nets."""
        return True

    @property
    def has_seeds(self) -> bool:
        return self.bus is Bus.MASKED

    @property
    def ext(self) -> str | None:
        """What `--ext` takes for it."""
        return self.isa.compute.name if self.isa.compute else None

    @property
    def label(self) -> str:
        """Its name, with that of its compute extension."""
        return f"{self.name}+{self.isa.compute.label}" if self.isa.compute else self.name

    def computing(self, compute: Compute | None) -> "Core":
        """The same with this compute extension, or as it is."""
        if compute in (None, self.isa.compute):
            return self
        raise InputError(
            f"The {self.name} core cannot have that compute extension. Leave out --ext or --core."
        )


_VARIANTS = {
    (False, Registers.PLAIN, Bus.PLAIN): "ise_pkg::IseNone",
    (False, Registers.CLEARED, Bus.SCRUBBED): "ise_pkg::IseArea",
    (False, Registers.RENAMED, Bus.MASKED): "ise_pkg::IseLatency",
    (True, Registers.ISOLATED, Bus.SCRUBBED): "ise_pkg::IseIsolated",
}


@dataclass(frozen=True)
class Ibex(Core):
    """Two stages and a fast multiplier, with any register file and any bus."""

    mask_rounds: int = 3
    without: Countermeasure = Countermeasure(0)  # noqa: RUF009

    def __post_init__(self) -> None:
        if self.extended != ((self.registers, self.bus) != (Registers.PLAIN, Bus.PLAIN)):
            raise ValueError("Ibex has 'sec' exactly if its registers or its bus are protected.")
        if (self.registers, self.bus) == (Registers.ISOLATED, Bus.MASKED):
            raise ValueError("Isolated registers go with a plain or a scrubbed bus.")
        if self.has_fence and (self.extended or self.isolates_operands):
            raise ValueError("The fence goes with plain registers and a plain bus.")

    @property
    def sources(self) -> Sources:
        if self.isa.compute:
            return with_compute(sources.WITH_HOOKS, self.isa.compute)
        is_hooked = self.extended or self.isolates_operands or self.has_fence
        return sources.WITH_HOOKS if is_hooked else sources.UNMODIFIED

    def computing(self, compute: Compute | None) -> "Ibex":
        return replace(self, isa=self.isa._replace(compute=compute)) if compute else self

    @property
    def wrapper(self) -> str:
        return "leaklab_soc"

    @property
    def parameters(self) -> dict[str, str]:
        registers, bus = self.registers.name.title(), self.bus.name.title()
        fields = (
            f"{{2'd{self.isolates_operands:d},ise_pkg::Registers{registers},ise_pkg::Bus{bus}}}"
        )
        variant = _VARIANTS.get((self.isolates_operands, self.registers, self.bus), fields)
        variant = "ise_pkg::IseFence" if self.has_fence else variant
        parameters = {"Variant": variant, "MaskRounds": str(self.mask_rounds)}
        if self.without:
            parameters["Without"] = f"{len(Countermeasure)}'d{self.without:d}"
        return parameters

    @property
    def signals(self) -> Signals:
        return signals.with_parts(self.registers.name, self.bus.name)


BASE = Ibex("base", "unmodified Ibex")
AREA = Ibex(
    "area", "sec.* clears each destination first", ("sec",), Registers.CLEARED, Bus.SCRUBBED
)
LATENCY = Ibex(
    "latency", "renamed registers, masked memory", ("sec",), Registers.RENAMED, Bus.MASKED
)
ISOLATED = Ibex(
    "isolated",
    "as area, and gated against glitches",
    ("sec",),
    Registers.ISOLATED,
    Bus.SCRUBBED,
    isolates_operands=True,
    default_model="glitch",
)
FENCE = Ibex("fence", "fence.leak flushes the core and the RAM's buffers", ("fence",))

CORES = Registry[Core]("core", BASE, AREA, LATENCY, ISOLATED, FENCE)
