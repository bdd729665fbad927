"""How a report words and marks one test: its verdict, and what weakens that."""

from collections.abc import Sequence

import numpy as np

from leaklab._results.base import Verdict
from leaklab._results.caveats import CaveatKind
from leaklab._results.proofs import ProofVerdict
from leaklab._results.simulation import CheckResult
from leaklab.reports import wording
from leaklab.reports.contents import Test

FEW_TRACES = 10_000
LEAK, QUIET, LIMITED, INVALID, NEUTRAL = "leak", "quiet", "limited", "invalid", "neutral"

NAMED = 4
UNDER_DEFAULT = "Under its default"
FLATTERY = "The overwrite model counts exactly what the extension removes."
_WORDS = {LEAK: "leak", QUIET: "no leak detected", LIMITED: "no leak detected", INVALID: "invalid"}

_EXTENDED = ("area", "latency", "isolated", "fence")


def limits(test: Test) -> list[str]:
    """Why a quiet test says less than it seems to."""
    result, check = test.result, test.check
    if result.verdict is not Verdict.NO_LEAK_DETECTED:
        return []
    # A proof of the same probes leaves nothing to the length or the design of the test.
    is_sampled = check is None or not check.is_proved or result.order > 1
    few = is_sampled and result.traces < FEW_TRACES
    small_class = is_sampled and result.has_caveat(CaveatKind.SMALL_CLASS)
    found = {
        "its simulation leaks": result.has_caveat(CaveatKind.SIMULATION_LEAKS)
        or (test.crosscheck and test.crosscheck.model_only),
        **dict.fromkeys(narrowing(test), True),
        f"only {result.traces:,} traces": few,
        "too few traces in a class": small_class and not few,
        "constant or equal traces": result.max_t == 0 and check is None,
        "probe groups left out": check is not None and 0 in check.weights.values(),
        "one specific value tested": is_sampled and result.design.startswith("specific"),
    }
    return [text for text, applies in found.items() if applies]


def narrowing(test: Test) -> list[str]:
    """The limits that also hold under any other model."""
    tested, whole = coverage(test)
    found = {
        f"only {tested:,} of {whole:,} {test.unit}s": tested < whole,
        "a secret is held": test.result.has_caveat(CaveatKind.HELD_INPUT),
        "no matching inputs": test.result.has_caveat(CaveatKind.REPLACED_EXAMPLE),
    }
    return [text for text, applies in found.items() if applies]


def provisos(test: Test) -> list[str]:
    """What else a pass under any model leaves out."""
    if (check := test.check) is None:
        return []
    held = test.platform.held if test.platform else ()
    found = {
        f"one value of {wording.listed(held)}": held,
        "given what is declassified": any(value.bits for value in check.declassified),
        "some code never ran": check.unreached,
    }
    return [text for text, applies in found.items() if applies]


def coverage(test: Test) -> tuple[int, int]:
    """How many cycles or samples were tested, and of how many."""
    result = test.result
    if not isinstance(result, CheckResult):
        return result.samples, result.set_samples or result.samples
    captured = len(np.unique(test.crosscheck.sample_cycles)) if test.crosscheck else result.samples
    # Stand-alone RTL counts its cycles from 0.
    return min(captured, result.samples), result.cycles + (result.gates is not None)


def is_flattered(test: Test) -> bool:
    result = test.result
    quiet = status(test) in (QUIET, LIMITED) and not test.under_default
    return quiet and wording.model_of(result) == "overwrite" and result.core in _EXTENDED


def is_undecided(test: Test) -> bool:
    unknown = test.proof is not None and test.proof.verdict is ProofVerdict.UNKNOWN
    return unknown and status(test) in (QUIET, LIMITED)


def status(test: Test) -> str:
    if test.result.verdict is Verdict.INVALID:
        return INVALID
    if test.result.verdict is Verdict.LEAK:
        return LEAK
    return LIMITED if limits(test) else QUIET


def verdict(test: Test) -> str:
    return _WORDS[status(test)]


def remarks(test: Test) -> list[str]:
    """What a reader who sees only t would get wrong."""
    if test.found_only_by:
        return [f"only {test.found_only_by} found a leak"]
    if test.has_timing_leak:
        return ["also in timing" if test.result.leaking_samples else "in timing"]
    return limits(test)


def caveats(test: Test) -> list[str]:
    check, beside = test.check, test.under_default
    default = beside is not None and beside.verdict is Verdict.LEAK and beside.model
    found = {
        "of a rewritten copy": check is not None and check.rewritten,
        **dict.fromkeys(provisos(test), status(test) in (QUIET, LIMITED)),
        f"leaks under {default}": default and status(test) != LEAK,
        "the proof is undecided": is_undecided(test),
        "model favours the extension": is_flattered(test),
    }
    return remarks(test) + [text for text, applies in found.items() if applies]


def default_verdict(test: Test) -> str | None:
    return None if test.under_default is None else qualified_verdict(Test(test.under_default))


def under_default(test: Test, *, as_in_json: bool = False) -> str | None:
    """Builds differ in their defaults, so it names the model."""
    if (check := test.under_default) is None:
        return None
    order = ", order 1" if len(test.result.statistics) > 1 else ""
    return f"{check.model}{order}: {check.verdict if as_in_json else default_verdict(test)}"


def qualified_verdict(test: Test) -> str:
    """For where nothing else stands beside it."""
    said = remarks(test)
    return verdict(test) + (f" ({', '.join(said)})" if said else "")


def brief_verdict(test: Test) -> str:
    """For a legend."""
    if test.found_only_by:
        return f"leak, by {'proof' if test.found_only_by == wording.PROVER else 'single probes'}"
    if status(test) == LEAK and test.has_timing_leak and not test.result.leaking_samples:
        return "timing leak"
    return verdict(test) + (" (limited test)" if status(test) == LIMITED else "")


def proof_verdict(test: Test) -> str | None:
    if test.proof is None:
        return None
    assumed = test.proof.verdict is ProofVerdict.PROVED and test.proof.assumes_ideal_masks
    return test.proof.verdict + (", with ideal masks" if assumed else "")


def ratios(test: Test) -> tuple[float | None, float | None, float | None]:
    """Cycles, code and LUTs, as multiples of the plain build's."""
    check, base, platform = test.check, test.baseline, test.platform
    area = platform.luts / platform.base_luts if platform and platform.luts else None
    if check is None or base is None or check.kernel != base.kernel:
        return None, None, area
    return check.cycles / base.cycles, check.code_bytes / base.code_bytes, area


def fit_a_sentence(tests: Sequence[Test]) -> bool:
    return len(tests) <= NAMED


def names(tests: Sequence[Test]) -> str:
    if not fit_a_sentence(tests):
        return f"{len(tests):,} of the tests"
    labels = [test.label for test in tests]
    need_quotes = labels[1:] and any("," in label for label in labels)
    return joined([f"'{label}'" for label in labels] if need_quotes else labels)


def joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
