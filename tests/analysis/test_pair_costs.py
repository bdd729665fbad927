"""A test of pairs keeps to the memory and the time that it states."""

import re
import signal
import subprocess
import sys
import tracemalloc
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from leaklab import show_progress
from leaklab._batch import TraceBatch
from leaklab.analysis.moments import Moments
from leaklab.tvla import pair_costs
from leaklab.tvla.battery import MAX_BYTES, Battery
from leaklab.tvla.checkpoints import Checkpoints
from leaklab.tvla.measurement import measure
from leaklab.tvla.running_sums import RunningSums

CLASSES = 3

# A child's peak starts from its parent's, so a small one stands between.
WITH_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass
class Noise:
    samples: int
    batch_size: int = 128

    def batch(self, traces):
        rows = [np.random.default_rng(trace).normal(5, 1, self.samples) for trace in traces]
        classes = (np.array(traces) % CLASSES).astype(np.uint8)
        return TraceBatch(traces.start, np.array(rows, np.float32), classes)


def measured(source, traces, battery, jobs=1, **options):
    return measure(source, traces, CLASSES, jobs=jobs, description="It", battery=battery, **options)


def stated_bytes(text):
    return max(int(found.replace(",", "")) << 20 for found in re.findall(r"([\d,]+) MiB", text))


@pytest.mark.parametrize(
    ("samples", "battery", "jobs"),
    [
        (4000, Battery(2, 48), 1),
        (4000, Battery(2, 48), 8),
        (100, Battery(2, 99), 8),
        (500, Battery(2, 499), 2),
        (10_000, Battery(4, 1), 2),
        (2000, Battery(2, 2, chi_squared=True), 2),
    ],
)
def test_it_takes_the_memory_that_it_states(samples, battery, jobs, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(pair_costs, "_BYTES_TO_SPARE", 18 << 20)  # numpy saves 16 MiB at a time
    tracemalloc.start()
    try:
        with show_progress():
            measured(Noise(samples), 300, battery, jobs, checkpoints=Checkpoints(tmp_path))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    stated = stated_bytes(capsys.readouterr().err)
    assert battery.bytes_needed(CLASSES, samples) / 2 < peak <= stated


def test_many_threads_make_no_more_batches_than_there_is_room_for():
    room = pair_costs.Room.of(Battery(2, 32), 5, 33_699, 512 * 33_699, jobs=256)
    assert 2 < room.batches < 256
    assert room.most_bytes < MAX_BYTES


def test_threads_and_strips_change_no_t(monkeypatch):
    monkeypatch.setattr(pair_costs, "_SMALL_SUMS", 0)
    source, battery = Noise(200), Battery(2, 70)
    whole = measured(source, 600, battery).statistic
    monkeypatch.setattr("leaklab.analysis.moments._PRODUCTS_PER_STRIP", 1)
    np.testing.assert_array_equal(measured(source, 600, battery, jobs=3).statistic.t, whole.t)

    batch = source.batch(range(600))
    groups = [batch.samples[batch.classes == number].astype(float) for number in (0, 1)]
    centred = [group - group.mean(axis=0) for group in groups]
    for sample in (1, 63, 64, 65, 128, 199):
        first = max(sample - 70, 0)
        random, fixed = (group[:, first:sample] * group[:, [sample]] for group in centred)
        t = (fixed.mean(0) - random.mean(0)) / np.sqrt((fixed.var(0) + random.var(0)) / 199)
        assert whole.part("bivariate").t[0, sample] == pytest.approx(t[np.abs(t).argmax()])


def test_shared_sums_resume_from_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(pair_costs, "_SMALL_SUMS", 0)
    source, battery, asked = Noise(20), Battery(2, 5, chi_squared=True), []
    unbroken, batch = measured(source, 1000, battery), source.batch

    def interrupted_once(traces):
        asked.append(traces.start)
        if traces.start == 640 and asked.count(640) == 1:
            raise KeyboardInterrupt
        return batch(traces)

    source.batch = interrupted_once
    with pytest.raises(KeyboardInterrupt):
        measured(source, 1000, battery, checkpoints=Checkpoints(tmp_path))
    resumed = measured(source, 1000, battery, checkpoints=Checkpoints(tmp_path))
    assert asked.count(512) == 1
    np.testing.assert_array_equal(resumed.statistic.t, unbroken.statistic.t)


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_while_pairs_are_summed_saves_every_trace(jobs, tmp_path, monkeypatch):
    monkeypatch.setattr(pair_costs, "_SMALL_SUMS", 0)
    source, battery, summed = Noise(20), Battery(2, 5), []
    unbroken, add_pairs = measured(source, 1000, battery), Moments.add_pairs

    def interrupted_once(moments, samples, *rest):
        summed.append(len(samples))
        if len(summed) == 3:
            signal.raise_signal(signal.SIGINT)
        add_pairs(moments, samples, *rest)

    monkeypatch.setattr(Moments, "add_pairs", interrupted_once)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            measured(source, 1000, battery, jobs, checkpoints=Checkpoints(tmp_path))
    finally:
        after = signal.signal(signal.SIGINT, before)
    assert (len(summed), after) == (3, signal.default_int_handler)
    resumed = measured(source, 1000, battery, jobs, checkpoints=Checkpoints(tmp_path))
    assert sum(summed) == 1000
    np.testing.assert_array_equal(resumed.statistic.t, unbroken.statistic.t)


@pytest.mark.parametrize(("seconds_a_trace", "is_stated"), [(0.004, True), (0.0001, False)])
def test_it_takes_the_time_that_it_states(seconds_a_trace, is_stated, capsys, monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    take, look = RunningSums.take, RunningSums.look

    def slow_take(running, summed):
        clock.now += seconds_a_trace * len(summed.part) + (summed.part.start == 0)
        take(running, summed)

    def slow_look(running, looks):
        clock.now += 0.7
        return look(running, looks)

    monkeypatch.setattr(pair_costs, "_SMALL_SUMS", 0)
    monkeypatch.setattr(pair_costs, "time", clock)
    monkeypatch.setattr(RunningSums, "take", slow_take)
    monkeypatch.setattr(RunningSums, "look", slow_look)
    with show_progress():
        measured(Noise(4), 4000, Battery(2, 3))
    stated = re.findall(r"It takes about (\d+) s in all", capsys.readouterr().err)
    assert list(map(int, stated)) == pytest.approx([clock.now] if is_stated else [], abs=1)


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read in Linux's unit")
@pytest.mark.parametrize(("options", "gibibytes"), [(["--no-prove"], 1), ([], 4)])
def test_three_share_aes_keeps_to_its_limits(options, gibibytes):
    check = ["check", "aes128", "--shares", "3", "--order", "2", "--build", "ise-latency"]
    command = [
        sys.executable,
        "-c",
        WITH_PEAK,
        sys.executable,
        "-m",
        "leaklab",
        *check,
        "-n",
        "6000",
    ]
    done = subprocess.run([*command, "--jobs", "2", *options], capture_output=True, text=True)
    *lines, kibibytes = done.stdout.splitlines()
    assert "ise-latency: leak" in "\n".join(lines), done.stderr
    assert stated_bytes(done.stderr) < MAX_BYTES
    assert ("may take up to 4 GB" in done.stderr) == (gibibytes == 4)
    assert int(kibibytes) << 10 < gibibytes << 30
