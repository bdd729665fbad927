import pytest

import leaklab
from support.cli import leaklab as command
from support.kernels import CLEAN_COPY, write_kernel

SEEDS = "lw t5, 0(a1); csrw 0x800, t5; lw t5, 4(a1); csrw 0x801, t5"


def kernel_with(tmp_path, code, seeds=SEEDS, extra=""):
    """The code starts on line 2."""
    start = f"addi sp, sp, -16; {seeds}; lw t3, 0(a0); lw t5, 8(a1); lw t4, 4(a0); lw t5, 8(a1)"
    return write_kernel(tmp_path, f"{start}\n{code}\naddi sp, sp, 16\n{CLEAN_COPY}", extra=extra)


def findings(kernel):
    def line(place):
        return place and int(place.source.rpartition(":")[2])

    return [
        (finding.rule, line(finding), line(finding.earlier))
        for finding in leaklab.lint(kernel).findings
    ]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("sec.sw t3, sp, 0, 0\nsec.lw t6, sp, 0, 1", ("seed-mismatch", 3, 2)),
        ("sec.sw t3, sp, 0, 0\ncsrw 0x800, t5\nsec.lw t6, sp, 0, 0", ("seed-mismatch", 4, 2)),
        ("sec.sw t3, sp, 0, 0\nlbu t6, 3(sp)", ("masked-read-plainly", 3, 2)),
        ("sec.lw t6, a0, 0, 0", ("plain-read-masked", 2, None)),
        ("sec.sw t3, sp, 0, 1\nsec.sw t4, sp, 0, 1", ("seed-reused", 3, 2)),
        ("sec.sw t3, sp, 0, 2", ("seed-unset", 2, None)),
        ("csrwi 0x800, 5\nsec.sw t3, sp, 0, 0", ("seed-unset", 3, None)),
    ],
)
def test_each_rule_fires(tmp_path, code, expected):
    assert findings(kernel_with(tmp_path, code)) == [expected]


@pytest.mark.parametrize(
    "code",
    [
        "sec.sw t3, sp, 0, 0\nsec.sw t4, sp, 0, 1\nsec.lbu t6, sp, 1, 1",
        "sec.sw t3, sp, 0, 0\nsec.sw t4, sp, 4, 0",
        "sec.sw t3, sp, 0, 0\nsw zero, 0(sp)\nsec.sw t4, sp, 0, 0",
        "sec.sw t3, sp, 0, 0\ncsrw 0x800, t5\nsec.sw t4, sp, 0, 0",
        "sec.sw t3, sp, 0, 0\ncsrr t6, 0x800\nsec.lw t6, sp, 0, 0",
    ],
)
def test_correct_use_is_quiet(tmp_path, code):
    assert findings(kernel_with(tmp_path, code)) == []


def test_the_caller_may_set_the_seeds(tmp_path):
    code = "sec.sw t3, sp, 0, 0"
    assert findings(kernel_with(tmp_path, code, "nop")) == [("seed-unset", 2, None)]
    assert findings(kernel_with(tmp_path, code, "nop", "caller_sets_seeds = true")) == []


def test_an_output_left_masked(tmp_path):
    kernel = write_kernel(tmp_path, f"{SEEDS}; lw t3, 0(a0)\nsec.sw t3, a2, 0, 0")
    assert findings(kernel) == [("masked-read-plainly", 2, None)]


def test_a_mistake_that_crashes_the_kernel_is_still_found(tmp_path):
    code = "sec.sw ra, sp, 0, 0\nsec.lw ra, sp, 0, 1"
    kernel = kernel_with(tmp_path, code, "nop", "caller_sets_seeds = true")
    assert findings(kernel) == [("seed-mismatch", 3, 2)]


def test_the_command_and_check_both_show_findings(tmp_path):
    kernel = kernel_with(tmp_path, "sec.sw t3, sp, 0, 1\nsec.sw t4, sp, 0, 1")
    linted, checked = command("lint", kernel), command("check", kernel, "--build", "ise-latency")
    assert linted.code == checked.code == 1
    for outcome in (linted, checked):
        assert f"{tmp_path}/kernel.S:3: warning: stack-16 already holds data under" in outcome.out
    assert "shares meet in memory word stack-16" in checked.out
    assert command("lint", kernel_with(tmp_path, "nop")).code == 0
