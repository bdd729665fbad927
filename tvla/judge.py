"""The one place where evidence becomes a verdict, whether simulated, stored, captured or proved.

A leak from any source is a leak. A pass needs every source that ran to have been able to see one.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from leaklab._results.base import Verdict
from leaklab._results.proofs import ProofVerdict
from leaklab._results.statistics import EXPECTED_OF_CONTROL, MASKS_OFF, RANDOM_VS_RANDOM

# In each class. Below it Student's threshold soars, and a whole unmasked word can stay under it.
_FEWEST_FOR_A_PASS = 15

_IF_IT_MISBEHAVES = {
    MASKS_OFF: (
        "The test does not see the secrets even with the masks off. Check that the tested cycles "
        "handle the arguments whose role is 'secret'. If they do, it needs more traces."
    ),
    RANDOM_VS_RANDOM: (
        "The test finds a difference between two classes of random inputs, so its alarms mean "
        "nothing. Use more traces, and report this if it persists."
    ),
}
_UNCONFIRMED = (
    "A test crossed its threshold. Independent runs did not confirm that, and no proof rules it "
    "out. It is rare by chance: repeat with more traces."
)
_NO_DIFFERENCE = (
    "The classes do not differ even by noise: the samples are constant, or the same in both. "
    "Check that the sets are two recordings, and that the samples cover the kernel."
)


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str | None = None
    """Why it is `invalid`."""


_LEAK, _PASS = Judgement(Verdict.LEAK), Judgement(Verdict.NO_LEAK_DETECTED)


@dataclass(frozen=True, kw_only=True)
class Trial:
    """What one statistical test came to."""

    fewest_traces: int
    """In any class."""
    crossed: bool = False
    confirmed: bool | None = None
    """None where no new traces can be had, so that a crossing stands."""
    problem: str | None = None
    """Why its statistics mean nothing, such as too few traces."""
    blind_spot: str | None = None
    """Why it could have missed a leak. One that it found stands."""
    is_flat: bool = False
    """The classes are equal where there should be noise."""

    @property
    def found_leak(self) -> bool:
        return self.crossed and self.confirmed is not False and self.problem is None

    @property
    def is_doubtful(self) -> bool:
        return self.crossed and self.confirmed is False


@dataclass(frozen=True, kw_only=True)
class Evidence:
    t_test: Trial
    wrong_output: str | None = None
    controls: Sequence[tuple[str, Judgement]] = ()
    secret_timing: bool = False
    proof: ProofVerdict = ProofVerdict.NOT_RUN
    proof_covers_t_test: bool = False
    """Without assumptions, and at every order that was tested."""
    probe_tests: tuple[Trial, ...] = ()
    unsettled: str | None = None
    """Why the test may not be the one that was meant."""


def judge(evidence: Evidence) -> Judgement:
    if evidence.wrong_output:  # the code that leaks or not is not the code that was meant
        return Judgement(Verdict.INVALID, evidence.wrong_output)
    if evidence.secret_timing or evidence.proof is ProofVerdict.LEAK:
        return _LEAK
    if any(trial.found_leak for trial in evidence.probe_tests):
        return _LEAK
    is_settled = evidence.proof is ProofVerdict.PROVED and evidence.proof_covers_t_test
    t_test = judge_trial(evidence.t_test, is_settled=is_settled)
    if t_test.verdict is Verdict.INVALID:
        return t_test
    for name, control in evidence.controls:
        # A test that has found a leak is sensitive enough, whatever its shorter control showed.
        excused = name == MASKS_OFF and t_test == _LEAK and control.verdict is not Verdict.INVALID
        if control.verdict is not EXPECTED_OF_CONTROL[name] and not excused:
            reason = control.reason or _IF_IT_MISBEHAVES[name]
            return Judgement(Verdict.INVALID, f"The {name} control failed. {reason}")
    if t_test == _LEAK:
        return _LEAK
    if evidence.unsettled:
        return Judgement(Verdict.INVALID, evidence.unsettled)
    return next(
        (found for found in map(judge_trial, evidence.probe_tests) if found != _PASS), _PASS
    )


def judge_trial(trial: Trial, *, is_settled: bool = False) -> Judgement:
    """One test on its own. A test that could not have failed does not pass."""
    if trial.found_leak:
        return _LEAK
    reason = trial.problem or trial.blind_spot
    if trial.is_doubtful and not is_settled:
        reason = reason or _UNCONFIRMED
    if trial.fewest_traces < _FEWEST_FOR_A_PASS:
        reason = reason or (
            f"No leak showed, but a class has only {trial.fewest_traces} traces, and below "
            f"{_FEWEST_FOR_A_PASS} even a gross one may not. Use more traces."
        )
    if trial.is_flat:
        reason = reason or _NO_DIFFERENCE
    return Judgement(Verdict.INVALID, reason) if reason else _PASS


def judge_control(trial: Trial) -> Judgement:
    """A control only has to fire or not, however few its traces."""
    if trial.problem:
        return Judgement(Verdict.INVALID, trial.problem)
    return _LEAK if trial.found_leak else _PASS


def judge_search(*, leaks: bool, is_complete: bool) -> ProofVerdict:
    if leaks:
        return ProofVerdict.LEAK
    return ProofVerdict.PROVED if is_complete else ProofVerdict.UNKNOWN


def judge_proof(
    found: ProofVerdict, obstacle: str | None, test: Judgement, *, is_assumed: bool
) -> tuple[ProofVerdict, str | None]:
    """A proof stands only if a test of the same code passes: one that computes nothing is safe.

    `obstacle` says why the search ended in `unknown`.
    """
    if found is ProofVerdict.LEAK or test == _PASS:
        return found, obstacle
    leak = "A test of simulated traces finds a leak"
    if test.verdict is Verdict.INVALID:
        reason = test.reason if found is ProofVerdict.PROVED else obstacle
    elif found is ProofVerdict.UNKNOWN:
        reason = f"{obstacle} {leak}."
    elif is_assumed:
        reason = f"{leak}. So the memory masks are not as random as a proof must assume."
    else:
        reason = f"{leak}, against the proof. This is a bug in leaklab. Please report it."
    return ProofVerdict.UNKNOWN, reason


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=[Verdict.LEAK, Verdict.INVALID, Verdict.NO_LEAK_DETECTED].index)
