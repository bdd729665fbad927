"""The result of a proof."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from leaklab._results.base import Result
from leaklab._results.diagnostics import Leak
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
    """`flip`, `value` or, at second order, `pair`."""
    secrets: tuple[Mapping[str, bytes], Mapping[str, bytes]]
    probabilities: tuple[float, float] | None
    """That the observed bit is 1, under each. None for a word, a pair, or a value at rest."""


@dataclass(frozen=True, kw_only=True)
class ProvedLeak(Leak):
    witness: Witness
    paired_signal: str | None = None
    """At second order, what the other probe sees in `paired_cycle`."""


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
    """`bit` or `word`."""
    order: int

    def __bool__(self) -> bool:
        return self.verdict is ProofVerdict.PROVED
