"""`check` against enumeration, on generated programs whose flaws a t-test of sums can miss."""

import pytest

import leaklab
from support.flawed_programs import TURNS, generate

PART = len(TURNS)
IN_CI, IN_ALL = 300, 3000


def verdict_of(program):
    try:
        return leaklab.check(program.manifest, **program.options).verdict
    except leaklab.InputError as error:
        assert "past the end of 'r'" in str(error)
        return "error"


@pytest.mark.parametrize(
    "first",
    [
        pytest.param(first, marks=[pytest.mark.long] if first >= IN_CI else [])
        for first in range(0, IN_ALL, PART)
    ],
)
def test_no_false_pass_and_no_false_leak(tmp_path, first):
    programs = {seed: generate(tmp_path / str(seed), seed) for seed in range(first, first + PART)}
    found = {seed: verdict_of(program) for seed, program in programs.items()}
    assert found == {seed: program.truth for seed, program in programs.items()}
    assert {"leak", "no-leak-detected"} <= set(found.values())
