"""A leakage model: which of a core's signals it observes, how, and what it assumes."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from leaklab.core.configs import BASE, Core
from leaklab.core.signals import MEMORY_WORD, NETS, Group, Probe, Signals, Writer
from leaklab.sim.hardware import signals_of
from leaklab.sim.timed.delays import UNIT_DELAYS, Delays

ANY_ORDER = sys.maxsize


class Measure(IntEnum):
    """What a probe shows in a cycle. As in native/soc.h."""

    TRANSITIONS = 0
    """How it changes, and so also what it holds until the next change."""
    VALUES = 1
    """What it holds in that cycle alone."""


@dataclass(frozen=True)
class LeakageModel:
    name: str
    description: str
    observes: Callable[[Signals], Sequence[Probe]]
    """Chooses among a core's signals and `NETS`. The memory word is always observed."""
    measure: Measure = Measure.TRANSITIONS
    ideal_masks_to_order: int = 1
    """Up to this order, a proof may assume that a masked bus has uniform masks."""
    glitches: bool = False
    """A net may pass through other values in a cycle, and so show all that reaches it."""
    delays: Delays = UNIT_DELAYS
    """Of the gates, in traces with glitches. A proof holds for any."""
    is_long: bool = False
    """The kernel is too long for a circuit with all its nets, so no proof covers those."""
    weights: tuple[tuple[Group, int], ...] = ()
    """How often a group's flips count, where that is not once."""
    is_fitted: bool = False
    """The weights are a board's, and are not trusted with a pass."""
    noise: float = 0.0
    """The standard deviation of Gaussian noise in each sample."""

    @property
    def needs_history(self) -> bool:
        """What the nets do then follows from what the flip-flops hold."""
        return self.glitches or self.is_long

    @property
    def named_delays(self) -> str | None:
        return str(self.delays) if self.glitches else None

    @property
    def groups(self) -> list[Group]:
        """Known without a synthesis."""
        probes = (MEMORY_WORD, *self.observes(BASE.signals))
        return list(dict.fromkeys(probe.group for probe in probes))

    def signals(self, core: Core) -> list[Probe]:
        """Its probes that the RTL has an expression for."""
        return [probe for probe in self.probes(core) if probe.expression]

    def probes(self, core: Core) -> list[Probe]:
        """In the order that the engines number them."""
        observed = sorted(self.observes(signals_of(core)), key=lambda probe: probe is NETS)
        return [MEMORY_WORD, *observed]

    def without_nets(self, core: Core) -> "LeakageModel":
        signals = self.signals(core)
        return replace(self, observes=lambda _: signals)

    def probe_weights(self, core: Core) -> NDArray[np.uint32]:
        weights = dict(self.weights)
        return np.array([weights.get(probe.group, 1) for probe in self.probes(core)], np.uint32)

    def wires(self, core: Core) -> NDArray[np.bool_]:
        """For each probe: whether its flips lead into the next cycle's instruction."""
        return np.array([probe.writer is Writer.EVERY_CYCLE for probe in self.probes(core)])

    @property
    def named_weights(self) -> dict[str, int]:
        return {group.value: weight for group, weight in self.weights}
