"""One run of a design, as a circuit of its inputs."""

from dataclasses import dataclass
from functools import cached_property

from leaklab.core.modules.design import Words
from leaklab.kernels.manifest.kernel import Argument
from leaklab.sim.modules.cones import Cones

POWER_UP = "power-up"
"""The input that stands for what flip-flops without a reset hold. No argument can have its name."""


@dataclass(frozen=True)
class Recording:
    """Cycle 0 is the first after reset, and the last one follows the last clock edge."""

    arguments: tuple[Argument, ...]
    """The circuit's inputs, in the order of their bits: each share in whole bytes."""
    power_up: Words
    """The flip-flop that each bit of that input stands for."""
    nodes: Words
    outputs: Words
    """Laid out like the inputs."""
    read_in: dict[str, list[int]]
    """For each output, the cycle of each word."""
    start: Words
    """What the watched literals hold before cycle 0."""
    flips: list[Words]
    """For each cycle, rows of before, after and the place among the watched literals."""
    history: Words
    """The specialiser's, which starts `lead` cycles earlier."""
    lead: int
    stored: Words
    """All that flip-flops and ports have held."""

    @property
    def cycles(self) -> int:
        return len(self.flips) - 1

    @cached_property
    def cones(self) -> Cones:
        return Cones(self.nodes)


def input_at(arguments: tuple[Argument, ...], number: int) -> tuple[Argument, int, int]:
    """Its argument, share and bit."""
    for argument in arguments:
        if number < 8 * argument.stored_bytes:
            return argument, *divmod(number, 8 * argument.size)
        number -= 8 * argument.stored_bytes
    return Argument("randomness", "random", 0), 0, number
