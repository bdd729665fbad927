"""The judge, on evidence that is made up."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaklab import ProofVerdict, Verdict
from leaklab.tvla.judge import Evidence, Judgement, Trial, judge, judge_proof

QUIET = Trial(fewest_traces=1000)
LEAKING = replace(QUIET, crossed=True, confirmed=True)
DOUBTFUL = replace(QUIET, crossed=True, confirmed=False)
BLIND = replace(QUIET, blind_spot="cannot be aligned")
TOO_FEW = Trial(fewest_traces=1, problem="too few")
FIRES, SILENT = Judgement(Verdict.LEAK), Judgement(Verdict.NO_LEAK_DETECTED)
PROVED = {"proof": ProofVerdict.PROVED, "proof_covers_t_test": True}


@pytest.mark.parametrize(
    ("t_test", "more", "verdict"),
    [
        (QUIET, {}, "no-leak-detected"),
        (QUIET, {"proof": ProofVerdict.UNKNOWN, "probe_tests": (QUIET,)}, "no-leak-detected"),
        (LEAKING, PROVED, "leak"),
        (replace(LEAKING, confirmed=None), {}, "leak"),
        (QUIET, {"proof": ProofVerdict.LEAK}, "leak"),
        (TOO_FEW, {"proof": ProofVerdict.LEAK}, "leak"),
        (TOO_FEW, PROVED, "invalid"),
        (Trial(fewest_traces=14), {}, "invalid"),
        (replace(QUIET, is_flat=True), {}, "invalid"),
        (QUIET, {"secret_timing": True}, "leak"),
        (QUIET, {"probe_tests": (QUIET, LEAKING)}, "leak"),
        (QUIET, {"probe_tests": (QUIET, BLIND)}, "invalid"),
        (QUIET, {"probe_tests": (DOUBTFUL,)}, "invalid"),
        (LEAKING, {"probe_tests": (BLIND,)}, "leak"),
        (DOUBTFUL, {"probe_tests": (QUIET,)}, "invalid"),
        (DOUBTFUL, PROVED, "no-leak-detected"),
        (DOUBTFUL, {"proof": ProofVerdict.PROVED}, "invalid"),
        (QUIET, {"controls": [("masks-off", SILENT)], **PROVED}, "invalid"),
        (LEAKING, {"controls": [("masks-off", SILENT)]}, "leak"),
        (LEAKING, {"controls": [("random-vs-random", FIRES)]}, "invalid"),
        (LEAKING, {"wrong_output": "wrong"}, "invalid"),
    ],
)
def test_verdicts(t_test, more, verdict):
    judgement = judge(Evidence(t_test=t_test, **more))
    assert judgement.verdict == verdict
    assert (judgement.reason is not None) == (verdict == "invalid")


TRIALS = st.sampled_from([QUIET, LEAKING, DOUBTFUL, BLIND, TOO_FEW])


@given(TRIALS, st.sampled_from(ProofVerdict), st.lists(TRIALS, max_size=2), TRIALS)
def test_one_more_test_never_makes_a_pass(t_test, proof, probe_tests, another):
    evidence = Evidence(t_test=t_test, proof=proof, probe_tests=tuple(probe_tests))
    if judge(replace(evidence, probe_tests=(*probe_tests, another))) == SILENT:
        assert judge(evidence) == SILENT
        assert another == QUIET


@pytest.mark.parametrize("test", [FIRES, Judgement(Verdict.INVALID, "wrong")])
def test_a_proof_needs_a_test_that_passes(test):
    assert judge_proof(ProofVerdict.PROVED, None, SILENT, is_assumed=False) == ("proved", None)
    assert judge_proof(ProofVerdict.PROVED, None, test, is_assumed=False)[0] == "unknown"
    assert judge_proof(ProofVerdict.LEAK, None, test, is_assumed=False)[0] == "leak"
