"""`info` and `convert`, and what holds for every format."""

import dataclasses
import itertools
import subprocess
import sys

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leaklab import InputError, ReadOptions, _files, info
from leaklab._batch import TraceBatch
from leaklab._files import trace_set
from support.cli import leaklab
from support.kernels import MASKED_AND
from support.trace_files import assert_same, random_batch, read_all, refusal, write_set

WHOLE_FORMATS = ["zarr", "ets", "trs"]
SINGLE_FILES = ["ets", "trs", "npy", "npz"]


def stored(path, batch):
    if path.suffix == ".npz":
        np.savez_compressed(path, traces=batch.samples, plaintext=batch.inputs["plaintext"])
        return path
    return write_set(path, batch)


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(WHOLE_FORMATS, 2)))
def test_conversion_keeps_data_names_and_origin(tmp_path, monkeypatch, source, target):
    monkeypatch.setattr(trace_set, "_MAX_BATCH_TRACES", 5)
    batch = random_batch()
    batch.inputs["output"] = batch.outputs["key"] = batch.inputs["key"][:, :1]
    path = write_set(tmp_path / f"set.{source}", batch)
    outcome = leaklab("convert", path, copy := tmp_path / f"copy.{target}")
    assert (outcome.code, outcome.out) == (0, f"Wrote 12 simulated traces of 7 samples to {copy}\n")
    assert_same(read_all(copy), batch)
    assert info(copy).provenance == {"origin": "simulated", "converted_from": path.name}


def test_npy_gets_side_files_that_read_back(tmp_path):
    batch = random_batch()
    path = write_set(tmp_path / "set.zarr", batch)
    outcome = leaklab("convert", path, tmp_path / "out.npy", "--json")
    assert len(outcome.json["side_files"]) == 4
    assert "cannot record that its traces are simulated" in outcome.json["notes"][0]
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), batch.samples, strict=True)
    flags = {"plaintexts": "plaintext", "ciphertexts": "ciphertext", "keys": "key"}
    options = [
        f"--{flag}={tmp_path}/out.{name}.npy"
        for flag, name in (flags | {"classes": "classes"}).items()
    ]
    assert leaklab("convert", tmp_path / "out.npy", tmp_path / "back.zarr", *options).code == 0
    assert_same(read_all(tmp_path / "back.zarr"), batch)


@pytest.mark.parametrize("origin", ["measured", "simulated"])
def test_a_stated_origin_labels_a_bare_file_and_its_copy(tmp_path, origin):
    path = write_set(tmp_path / "set.npy", random_batch())
    assert info(path).origin == "unknown"
    assert leaklab("convert", path, copy := tmp_path / "copy.zarr", "--origin", origin).code == 0
    assert info(copy).origin == origin and info(copy).provenance["origin_from"] == "the user"


def test_simulated_traces_cannot_be_relabelled(tmp_path):
    path = write_set(tmp_path / "set.zarr", random_batch())
    assert info(path, read=ReadOptions(origin="simulated")).provenance == {"origin": "simulated"}
    outcome = leaklab("info", path, "--origin", "measured")
    assert outcome.code == 2 and "says that its traces are simulated" in outcome.err
    with pytest.raises(InputError, match="Did you mean 'measured'"):
        info(path, read=ReadOptions(origin="mesured"))


def test_convert_replaces_nothing_unless_told(tmp_path):
    path = write_set(tmp_path / "set.trs", random_batch())
    (side := tmp_path / "out.key.npy").write_text("mine")
    outcome = leaklab("convert", path, tmp_path / "out.npy")
    assert (outcome.code, "out.key.npy exists" in outcome.err) == (2, True)
    assert (sorted(tmp_path.iterdir()), side.read_text()) == ([side, path], "mine")
    assert leaklab("convert", path, tmp_path / "out.npy", "--overwrite").code == 0
    assert "is the set to convert" in leaklab("convert", path, path, "--overwrite").err
    assert ".zarr" in leaklab("convert", path, tmp_path / "out.cwp").err


@pytest.mark.parametrize("suffix", [*WHOLE_FORMATS, "npy"])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "an infinity")])
def test_nan_is_located_and_leaves_no_partial_copy(tmp_path, monkeypatch, suffix, value, word):
    monkeypatch.setattr(trace_set, "_MAX_BATCH_TRACES", 5)
    batch = random_batch(dtype=np.float32)
    batch.samples[8, 3] = value
    path = write_set(tmp_path / f"set.{suffix}", batch)
    outcome = leaklab("convert", path, tmp_path / f"copy.{suffix}")
    assert outcome.code == 2
    assert f"{path} has {word} in trace 8, sample 3" in outcome.err
    assert ("Remove or repair" if word == "NaN" else "wider range") in outcome.err
    assert list(tmp_path.iterdir()) == [path]


def test_info_describes_a_simulation(tmp_path):
    path = tmp_path / "set.zarr"
    made = leaklab("simulate", MASKED_AND, "-n", "300", "--seed", "5", "-o", path, "--json").json
    described = leaklab("info", path, "--verify", "--json").json
    batch = read_all(path)
    assert (described["traces"], described["samples"]) == (300, made["samples"])
    assert (described["origin"], described["dtype"]) == ("simulated", "uint16")
    assert described["classes"] == np.bincount(batch.classes).tolist()
    assert described["sample_range"] == [batch.samples.min(), batch.samples.max()]
    provenance = described["provenance"]
    assert (provenance["kernel"], provenance["seed"]) == ("masked-and", 5)
    assert {"elf_sha256", "core", "model", "versions"} <= provenance.keys()
    assert "simulated" in leaklab("info", path).out


def test_a_files_own_text_cannot_spoil_the_output(tmp_path):
    with _files.writing(tmp_path / "set.ets", {"gain": np.nan, "by": "\x1b[2J"}, False) as writer:
        writer.append(TraceBatch(0, np.ones((1, 1))))
    assert leaklab("info", tmp_path / "set.ets", "--json").json["origin"] == "unknown"
    assert "\x1b" not in leaklab("info", tmp_path / "set.ets").out


def test_info_shows_nested_provenance_in_words_and_leaves_out_what_is_not_set(tmp_path):
    about = {"gain": None, "masked": True, "capture": {"delay": 0, "window": {"cycles": 30}}}
    with _files.writing(tmp_path / "set.zarr", about, False) as writer:
        writer.append(TraceBatch(0, np.ones((1, 1))))
    rows = [line.split() for line in leaklab("info", tmp_path / "set.zarr").out.splitlines()]
    assert rows[-3:] == [["masked", "yes"], ["capture.delay", "0"], ["capture.window.cycles", "30"]]
    assert "gain" not in {row[0] for row in rows}


def test_every_read_option_is_a_flag_and_is_never_silently_ignored(tmp_path):
    text = leaklab("info", "--help").out
    for field in dataclasses.fields(ReadOptions):
        assert f"--{field.name.replace('_', '-')} " in text
    path = write_set(tmp_path / "set.npy", random_batch())
    assert "--trs-data does not apply" in leaklab("info", path, "--trs-data", "key:1").out


@pytest.mark.parametrize("suffix", [*SINGLE_FILES, "zarr", "cwp", "zip", "csv", "mat"])
def test_missing_empty_and_foreign_files_are_named(tmp_path, suffix):
    path = tmp_path / f"set.{suffix}"
    assert f"{path} does not exist" in refusal(path)
    for content in (b"", b"<html>Not found</html>", np.random.default_rng(1).bytes(3_000)):
        path.write_bytes(content)
        assert str(path) in refusal(path)


@pytest.mark.parametrize("suffix", SINGLE_FILES)
def test_a_file_cut_anywhere_is_refused(tmp_path, suffix):
    path = stored(tmp_path / f"set.{suffix}", random_batch(40))
    whole = path.read_bytes()
    for size in np.linspace(1, len(whole) - 1, 25, dtype=int):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=path.name) as caught:
            read_all(path)
    assert "truncated" in str(caught.value)


@pytest.mark.parametrize("suffix", ["trs", "npy", "npz", "csv"])
@settings(max_examples=100)
@given(
    changes=st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), min_size=1, max_size=4)
)
def test_changed_bytes_give_a_set_or_a_message(tmp_path, suffix, changes):
    original, path = tmp_path / f"original.{suffix}", tmp_path / f"set.{suffix}"
    if suffix == "csv":
        original.write_text("Scope,7\nindex,key,s0,s1,s2\n" + '1,00ff,"2.5",-3,4e1\n' * 9)
    elif not original.exists():
        stored(original, random_batch(2, 2))
    content = bytearray(original.read_bytes())
    for position, value in changes:
        content[position % len(content)] = value
    path.write_bytes(content)
    try:
        assert len(read_all(path)) > 0
    except InputError as error:
        assert path.name in str(error)


def run_python(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


_CONVERT_WITHOUT_ROOM = """
import resource, sys
import leaklab

resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
for target in sys.argv[2:]:
    try:
        leaklab.convert(sys.argv[1], target, overwrite=True)
    except leaklab.LeaklabError as error:
        print(error)
"""


def test_running_out_of_room_keeps_the_old_set(tmp_path):
    source, old = write_set(tmp_path / "large.trs", random_batch(500, 1_000)), random_batch()
    targets = [write_set(tmp_path / f"set.{suffix}", old) for suffix in (*WHOLE_FORMATS, "npy")]
    messages = run_python(_CONVERT_WITHOUT_ROOM, source, *targets).splitlines()
    assert messages == [f"Cannot write {target}: File too large." for target in targets]
    assert sorted(tmp_path.iterdir()) == sorted([source, *targets])
    for target in targets:
        np.testing.assert_array_equal(read_all(target).samples, old.samples)


_PEAK_MEMORY = """
import re, sys
import leaklab

for path in sys.argv[1:]:
    leaklab.info(path, verify=True)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_memory_does_not_grow_with_the_set(tmp_path):
    """The files are sparse, so their 500 MB cost no disk."""
    shape = (50_000, 5_000)
    np.lib.format.open_memmap(tmp_path / "set.npy", "w+", np.int16, shape)
    with h5py.File(tmp_path / "set.ets", "w") as file:
        file.create_dataset("traces", shape, np.int16, fill_time="never")[-1] = 1
    peak_kilobytes = int(run_python(_PEAK_MEMORY, tmp_path / "set.npy", tmp_path / "set.ets"))
    assert peak_kilobytes < 200_000


def test_convert_also_takes_its_output_as_the_other_commands_do(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(3))
    assert leaklab("convert", tmp_path / "a.npy", "-o", tmp_path / "b.npy").code == 0
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), np.eye(3))
    (tmp_path / "LICENSE.txt").write_text("Yours.")
    assert "is a folder of sets" in leaklab("info", tmp_path).err
