"""The result of a proof."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from leaklab._results.base import Result
from leaklab._results.diagnostics import Leak, Place
from leaklab._results.judged import OfCode


class ProofVerdict(StrEnum):
    PROVED = "proved"
    LEAK = "leak"
    UNKNOWN = "unknown"
    NOT_RUN = "not-run"
    """Only in a `CheckResult`."""


@dataclass(frozen=True, kw_only=True)
class Witness(Result):
    """Two values of the inputs, alike in the public ones, that give a probe two distributions."""

    observed: str
    """`flip`, `value`, `glitch` or, at second order, `pair`."""
    secrets: tuple[Mapping[str, bytes], Mapping[str, bytes]]
    probabilities: tuple[float, float] | None
    """That the observed bit is 1, under each. None for a word, a pair, or a value at rest."""


@dataclass(frozen=True, kw_only=True)
class Net(Result):
    """One wire of the netlist, by its name in the RTL."""

    signal: str
    unit: str
    """The path of the module instance."""
    source: str
    """`file:line` of the RTL. Empty where synthesis lost it."""
    is_exact: bool
    """If not, it has no name, and lies in the logic before `signal`."""


@dataclass(frozen=True, kw_only=True)
class MetValue(Result):
    """A bit of a register or an input port that reaches a net."""

    signal: str
    bit: int
    is_old: bool
    """It was there until this cycle."""
    writer: Place | None
    """The instruction that left it."""


@dataclass(frozen=True, kw_only=True)
class ProvedLeak(Leak):
    witness: Witness
    paired_signal: str | None = None
    """At second order, what the other probe sees in `paired_cycle`."""
    net: Net | None = None
    """Under glitches, the first net at which the values meet."""
    values: tuple[MetValue, ...] = ()
    """Under glitches, a few that leak together."""


@dataclass(frozen=True, kw_only=True)
class ProofResult(OfCode):
    """True only if it is `proved`."""

    verdict: ProofVerdict
    reason: str | None
    """Why the verdict is `unknown`."""
    leaks: tuple[ProvedLeak, ...]
    """For at most 200 instructions."""
    undecided: tuple[Leak, ...]
    """Likewise, the places of the undecided probes. Their `kind` is `undecided`."""
    assumptions: tuple[str, ...]
    """What `proved` rests on."""
    assumes_ideal_masks: bool
    """One of those is that the latency core's memory masks are truly random."""
    probes: int
    """Distinct values and flips that depend on data. One seen in many places counts once."""
    probes_proved: int
    probes_leaking: int
    probes_undecided: int
    cycles: int | None
    """None if they depend on data, or a limit was reached before they were known."""
    left_out: tuple[str, ...]
    """The probe groups that were given the weight 0."""
    probe: str
    """`bit`, `word`, or under glitches `net`."""
    order: int
    netlist: str = "gates"
    """`luts` if the nets are those of the mapping to an FPGA."""

    def __bool__(self) -> bool:
        return self.verdict is ProofVerdict.PROVED
