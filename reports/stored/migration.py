"""Brings the JSON of a result file of version 1 up to version 2."""

from typing import Any

from leaklab._results.base import Verdict
from leaklab._results.caveats import CaveatKind
from leaklab._results.proofs import ProofVerdict

_Fields = dict[str, Any]

# Version 1 had notes where version 2 has caveats, and these were their fixed words.
_SMALL_CLASS, _AS_WRITTEN = "Too few traces: a class has", "The kernel runs as written"
_UNCONFIRMED = "|t| crossed the threshold, and no run confirmed it. Test again with more traces."


def from_version_1(kind: str, result: _Fields) -> None:
    """In place. A verdict that today's judge would not pass no longer does."""
    if kind == "tvla":
        _give_caveats(result)
    elif kind == "check":
        _check(result)
    elif kind == "campaign":
        for case in result["cases"]:
            _check(case["check"])
            case["as_expected"] = case["check"]["verdict"] == case["expected"]
        result["as_expected"] = all(case["as_expected"] for case in result["cases"])
    elif kind == "compare":
        proofs = result.get("proofs", {})
        for proof in proofs.values():
            proof["rewritten"] = _is_rewritten(proof)
            _give_caveats(proof)
        for name, check in (*result["builds"].items(), *result["controls"].items()):
            _check(check, proofs.get(name))


def _check(check: _Fields, proof: _Fields | None = None) -> None:
    is_timing_alone = check["verdict"] == Verdict.LEAK and not check["leaking_samples"]
    check["t_test"] = Verdict.NO_LEAK_DETECTED if is_timing_alone else check["verdict"]
    check["rewritten"] = _is_rewritten(check)
    _give_caveats(check)
    if proof:
        check |= {"proof": proof["verdict"], "proof_result": proof}
        check |= {name: proof[name] for name in ("probes_proved", "assumptions")}
    if check["verdict"] != Verdict.NO_LEAK_DETECTED:
        return
    if proof and proof["verdict"] == ProofVerdict.LEAK:
        check |= {"verdict": Verdict.LEAK, "leaks": proof["leaks"]}
    elif float(check["max_t"]) > check["threshold"] and check.get("proof") != ProofVerdict.PROVED:
        check |= {"verdict": Verdict.INVALID, "t_test": Verdict.INVALID, "reason": _UNCONFIRMED}


def _is_rewritten(result: _Fields) -> bool:
    as_written = any(str(note).startswith(_AS_WRITTEN) for note in result["notes"])
    return result["build"] != "plain" and not as_written


def _give_caveats(result: _Fields) -> None:
    result["caveats"] = [
        {
            "kind": CaveatKind.SMALL_CLASS
            if str(note).startswith(_SMALL_CLASS)
            else CaveatKind.OTHER,
            "text": note,
        }
        for note in result.pop("notes")
    ]
