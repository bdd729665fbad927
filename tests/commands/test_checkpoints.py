"""A measurement that is stopped and resumed ends as an unbroken one does."""

import subprocess
import sys
import time

import numpy as np
import pytest

import leaklab
from leaklab.tvla import checkpoints, work
from support.kernels import CLEAN_COPY, MASKED_AND, write_kernel


class Parts:
    """Counts the traces that are summed, and presses Ctrl-C after some."""

    def __init__(self, monkeypatch):
        self.traces, self.limit, real = 0, None, work.Work.__call__

        def counted(work, part, stopped=bool):
            if self.limit is not None and self.traces >= self.limit:
                raise KeyboardInterrupt
            self.traces += len(part)
            return real(work, part, stopped)

        monkeypatch.setattr(work.Work, "__call__", counted)


@pytest.mark.parametrize(
    "options",
    [
        {"build": "flush"},
        {"build": "plain"},
        {"build": "plain", "stop_early": True},
        {"build": "flush", "order": 2, "chi_squared": True},
        {"build": "flush", "order": 3, "window": 0},
        {"build": "flush", "noise": 2.0},
    ],
    ids=str,
)
def test_every_stage_resumes(tmp_path, monkeypatch, options):
    parts = Parts(monkeypatch)
    unbroken = leaklab.check(MASKED_AND, traces=30_000, jobs=1, **options)
    needed, parts.traces, stops = parts.traces, 0, 0
    while True:
        parts.limit = parts.traces + needed // 5
        try:
            resumed = leaklab.check(
                MASKED_AND, traces=30_000, jobs=1, checkpoint=tmp_path, **options
            )
            break
        except KeyboardInterrupt:
            stops += 1
    assert stops >= 2
    assert parts.traces == needed
    assert resumed == unbroken
    np.testing.assert_array_equal(resumed.t, unbroken.t)


def test_compare_repeats_no_work(tmp_path, monkeypatch):
    options = {"traces": 3000, "prove": False, "checkpoint": tmp_path}
    first, parts = leaklab.compare(MASKED_AND, **options), Parts(monkeypatch)
    assert leaklab.compare(MASKED_AND, **options) == first
    assert parts.traces == 0


def test_another_test_takes_nothing_from_it(tmp_path):
    first = {"build": "flush", "traces": 3000}
    leaklab.check(MASKED_AND, checkpoint=tmp_path, **first)
    changes = (
        {"build": "plain"},
        {"seed": 1},
        {"traces": 4000},
        {"weights": {"memory": 2}},
        {"cycles": "0:40"},
        {"inputs": {"x": "00000001"}},
        {"design": "fixed-vs-fixed"},
    )
    for change in changes:
        options = first | change
        assert leaklab.check(MASKED_AND, checkpoint=tmp_path, **options) == leaklab.check(
            MASKED_AND, **options
        )


def test_what_the_traces_showed_is_remembered(tmp_path):
    """Neither constant outputs nor varying timing are in the sums."""
    idle = write_kernel(tmp_path / "idle", "lw t0, 0(a0)")
    body = "lw t0, 0(a1)\nandi t0, t0, 1\nbeqz t0, 1f\nnop\n1: lw t1, 0(a0)\nsw t1, 0(a2)"
    branching = write_kernel(tmp_path / "branching", body)
    for kernel in (idle, branching):
        once, again = (leaklab.check(kernel, traces=600, checkpoint=tmp_path) for _ in range(2))
        assert once == again
        assert once.verdict == "invalid" or not once.constant_time


def test_a_killed_command_resumes(tmp_path):
    options = {"build": "flush", "traces": 20_000_000, "jobs": 1}
    script = (
        "import leaklab, leaklab.tvla.checkpoints as c; c._SECONDS_BETWEEN_SAVES = 0; "
        f"leaklab.check({str(MASKED_AND)!r}, checkpoint={str(tmp_path)!r}, **{options})"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        while not list(tmp_path.glob("*.npz")) and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode < 0
    assert leaklab.check(MASKED_AND, checkpoint=tmp_path, **options) == leaklab.check(
        MASKED_AND, **options
    )


def test_damaged_and_newer_files_are_named_and_kept(tmp_path, monkeypatch):
    leaklab.check(MASKED_AND, traces=500, checkpoint=tmp_path)
    monkeypatch.setattr(checkpoints, "FORMAT_VERSION", 0)
    with pytest.raises(leaklab.InputError, match="from a newer leaklab"):
        leaklab.check(MASKED_AND, traces=500, checkpoint=tmp_path)
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:300])
    with pytest.raises(leaklab.InputError, match=r"is damaged .* Delete it"):
        leaklab.check(MASKED_AND, traces=500, checkpoint=tmp_path)
    assert {file.stat().st_size for file in tmp_path.iterdir()} == {300}


@pytest.mark.parametrize("edited", ["reference.py", "helper.py"])
def test_a_changed_reference_sees_the_traces(tmp_path, edited):
    kernel = write_kernel(tmp_path, CLEAN_COPY, reference="from helper import reference")
    (tmp_path / "helper.py").write_text("def reference(x): return x")
    options = {"traces": 500, "checkpoint": tmp_path / "checkpoints"}
    assert leaklab.check(kernel, **options).verdict == "no-leak-detected"
    (tmp_path / edited).write_text("def reference(x): return x[::-1]")
    assert "Wrong output" in leaklab.check(kernel, **options).reason
