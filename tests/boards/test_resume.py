"""A capture that is cut short loses nothing, and goes on as if it had not been."""

import itertools
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import leaklab
from leaklab import _files, _progress
from leaklab._batch import TraceBatch
from leaklab._files import zarr_writer
from leaklab.capture import board_inputs, library
from support import cli
from support.boards import CAPTURE, assert_same_records, contents, exactly, small_and
from support.tiers import case

TRACES = 240
# It commits each batch, and dawdles from half-way on, so that a signal finds it unfinished.
SLOWED = f"""
import signal, time
from leaklab._cli.main import main
from leaklab._files import zarr_writer

append = zarr_writer.ZarrWriter.append
def slowly(self, batch):
    time.sleep(3 * (batch.first >= {TRACES // 2}))
    append(self, batch)
zarr_writer.ZarrWriter.append, zarr_writer._SECONDS_BETWEEN_COMMITS = slowly, 0
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


def committed(path):
    return (zarr_writer.attributes_of(path) or {}).get("traces", 0)


def stopped_half_way(arguments, path, how):
    command = [sys.executable, "-c", SLOWED, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while committed(path) < TRACES // 3 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(how)
        return process.communicate()[1], process.returncode


@pytest.mark.parametrize(
    ("build", "how", "verdict"),
    [
        ("plain", signal.SIGKILL, 1),
        pytest.param("ise-latency", signal.SIGKILL, 0, marks=pytest.mark.long),
        ("ise-area", signal.SIGINT, 0),
    ],
)
def test_killed_and_resumed_it_finds_the_plain_leak_and_no_other(build, how, verdict, gadget, path):
    arguments = (*CAPTURE, gadget, "--build", build, "-o", path, "-n", TRACES, "--batch", 40)
    arguments += ("--fixed-inputs", 1)
    errors, code = stopped_half_way(arguments, path, how)
    assert code == (130 if how == signal.SIGINT else -how), errors
    assert ("--resume" in errors) == (how == signal.SIGINT)
    before = contents(path)
    assert TRACES // 3 <= len(before) < TRACES

    resumed = cli.leaklab(*arguments, "--resume", "--json").json
    assert (resumed["resumed_from"], resumed["traces"]) == (len(before), TRACES)
    after = contents(path)
    assert np.array_equal(after.samples[: len(before)], before.samples)
    assert np.array_equal(after.outputs["z"], after.inputs["x"] & after.inputs["y"])
    assert (
        len(np.unique(after.inputs["x"][after.classes == 0], axis=0)) == (after.classes == 0).sum()
    )

    tested = cli.leaklab("tvla", path, "--json")
    assert (tested.code, tested.json["origin"], tested.json["notes"]) == (verdict, "simulated", [])
    assert tested.json["max_t"] == pytest.approx(resumed["max_t"])


def test_an_interrupt_that_the_library_swallows_still_stops(gadget, path, monkeypatch):
    serial, calls = library.chipwhisperer().targets.SimpleSerial2, itertools.count()
    real = serial._calc_crc

    def interrupted(data):
        if next(calls) == 30:
            signal.raise_signal(signal.SIGINT)
        yield from data

    monkeypatch.setattr(serial, "_calc_crc", staticmethod(lambda data: real(interrupted(data))))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            exactly(gadget, path, setup={"batch": 1})
    finally:
        signal.signal(signal.SIGINT, before)
    assert 0 < len(contents(path)) < 40


@pytest.mark.parametrize("first", [case(1, long=True), 16, 21])
def test_a_resumed_set_equals_an_uninterrupted_one(first, gadget, tmp_path, path, monkeypatch):
    monkeypatch.setattr(zarr_writer, "_MAX_CHUNK_TRACES", 16)
    exactly(gadget, tmp_path / "whole.zarr", 36)
    exactly(gadget, path, first)
    assert exactly(gadget, path, 36, resume=True).resumed_from == first
    assert_same_records(path, contents(tmp_path / "whole.zarr"))


def test_rows_of_a_commit_that_was_cut_short_are_written_over(tmp_path, path, monkeypatch):
    monkeypatch.setattr(zarr_writer, "_MAX_CHUNK_TRACES", 4)

    def add(*values):
        with (
            _files.GrowingSet(path, resume=True, overwrite=False) as stored,
            stored.writing({}) as writer,
        ):
            writer.append(TraceBatch(0, np.array(values, np.uint16)[:, None]))

    add(1, 2, 3)
    attributes = (path / "zarr.json").read_bytes()
    add(9, 9, 9, 9, 9, 9, 9, 9, 9, 9)
    (path / "zarr.json").write_bytes(attributes)
    add(4, 0, 0, 0, 0, 0)  # a chunk of zeros must be stored too
    assert contents(path).samples.ravel().tolist() == [1, 2, 3, 4, 0, 0, 0, 0, 0]


@pytest.fixture(scope="module")
def begun(gadget, tmp_path_factory):
    path = tmp_path_factory.mktemp("begun") / "set.zarr"
    exactly(gadget, path, 10)
    return path


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"build": "flush"}, "build was plain and is flush"),
        ({"seed": 1}, "seed was 0 and is 1"),
        ({"fixed_inputs": 2}, "fixed_inputs was 4"),
        ({"inputs": {"y": "00000000"}}, "inputs was"),
        ({"masks_off": True}, "masked was True"),
        ({"cycles": "0:9"}, "cycles was not given"),
        ({"noise": 1.0}, "noise was 0.0"),
        ({"setup": {"gain": 26}}, "gain was 25"),
        ({"setup": {"clock": 10}}, "clock was 7.37"),
        ({"setup": {"protocol": "1.1"}}, "protocol was 2.1"),
        ({"setup": {"scope": "pro"}}, "scope was husky and is pro"),
    ],
)
def test_a_changed_set_up_is_refused(change, words, gadget, begun):
    before = (begun / "zarr.json").read_bytes()
    with pytest.raises(leaklab.InputError, match=f"set-up has changed.*{words}"):
        exactly(gadget, begun, 20, resume=True, **change)
    assert (begun / "zarr.json").read_bytes() == before


def test_changed_code_is_refused(begun, tmp_path):
    manifest = small_and(tmp_path / "changed")
    source = manifest.parent / "and.S"
    source.write_text(source.read_text().replace("ret", "nop; ret"))
    with pytest.raises(leaklab.InputError, match="elf_sha256 was"):
        exactly(manifest, begun, 20, resume=True)


def test_another_sequence_of_inputs_is_refused(gadget, begun, monkeypatch):
    monkeypatch.setattr(board_inputs, "derive_key", lambda *purpose: bytes(32))
    with pytest.raises(leaklab.InputError, match="not those that its seed now gives"):
        exactly(gadget, begun, 20, resume=True)


def test_a_set_is_kept_unless_told_otherwise(gadget, begun, path):
    with pytest.raises(leaklab.InputError, match="Continue it with --resume"):
        exactly(gadget, begun)
    with (
        _files.GrowingSet(begun, resume=True, overwrite=False),
        pytest.raises(leaklab.InputError, match="Another process is writing"),
    ):
        exactly(gadget, begun, resume=True)
    with pytest.raises(leaklab.LeaklabError):
        exactly(gadget, begun, overwrite=True, setup={"faults": {"disconnect": 1}})
    assert len(contents(begun)) == 10

    leaklab.simulate(gadget, output=path, traces=30)
    with pytest.raises(leaklab.InputError, match="no capture"):
        exactly(gadget, path, resume=True)
    exactly(gadget, path, 10, overwrite=True)
    assert_same_records(path, contents(begun))


def test_with_nothing_to_resume_it_begins(gadget, begun, path):
    path.mkdir()  # as a kill at the very start leaves it
    assert "held nothing to resume" in exactly(gadget, path, 10, resume=True).notes[0]
    assert_same_records(path, contents(begun))


def test_progress_has_the_rate_the_time_left_and_t(gadget, path, monkeypatch):
    monkeypatch.setattr(_progress, "_SECONDS_BETWEEN_LINES", 0)
    outcome = cli.leaklab(*CAPTURE, gadget, "-o", path, "-n", 100, "--batch", 50)
    line = r"100%, 100 traces, [\d,.]+ a second, 0:00:00 left, max \|t\| \d+\.\d \(threshold \d"
    assert re.search(line, outcome.err), outcome.err
    assert "100 simulated traces" in outcome.out
