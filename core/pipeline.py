"""What the lab has measured of a described core: where data goes, when, and what replaces it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from leaklab.core.registers import REGISTER_NAMES
from leaklab.core.signals import Group, Probe, Writer


class Role(NamedTuple):
    probe: str
    """Its name."""
    writer: Writer
    """What it takes to replace its value."""
    lag: int
    """From a sample in which it takes an instruction's data, to that instruction on the retire
    port. Positive for an earlier stage, and negative for a later one."""
    register: int = 0
    """The one of the register file that it is, if any."""
    feeders: tuple[Writer, ...] = ()
    """The kinds of instruction whose data reaches it."""


@dataclass(frozen=True)
class Pipeline:
    roles: tuple[Role, ...]
    """Of the probes that were seen to carry data."""
    is_overlapped: bool
    """It finishes an instruction in each cycle, and lags count cycles. Else, instructions."""
    slowdown: int
    """At most so many times the cycles of Ibex."""
    result_lag: int
    load_lag: int
    """Those of the register file."""
    stale_reads: int
    """For so many instructions after one that writes a register, a read shows its old value."""
    multiplying: tuple[str, ...] = ()
    """The instructions of a compute extension that leave data in the multiplier's registers."""

    @cached_property
    def _by_name(self) -> dict[str, Role]:
        return {role.probe: role for role in self.roles}

    def role_of(self, probe: Probe) -> Role | None:
        if probe.group is Group.REGISTERS and probe.name in REGISTER_NAMES:
            return Role(probe.name, probe.writer, 0, REGISTER_NAMES.index(probe.name))
        return self._by_name.get(probe.name)

    @property
    def ahead(self) -> int:
        """How many instructions after the one on the retire port may be at work."""
        return max([0, *(role.lag for role in self.roles)])

    @property
    def behind(self) -> int:
        """And how many before it."""
        return -min([0, self.result_lag, self.load_lag, *(role.lag for role in self.roles)])
