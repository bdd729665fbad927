"""Writers that meet, that replace a set, or that are killed."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import h5py
import numpy as np
import pytest

import leaklab
from leaklab import InputError, _files
from support.trace_files import assert_same, named, random_batch, read_all, write_set

BATCH = random_batch(dtype=np.uint8)


def names_in(folder):
    return sorted(entry.name for entry in folder.iterdir())


@pytest.mark.parametrize("name", ["set.npy", "set.zarr"])
def test_a_second_writer_is_refused_at_once(tmp_path, name):
    with _files.writing(tmp_path / name, {}, overwrite=False) as writer:
        writer.append(BATCH)
        with pytest.raises(InputError, match="Another process is writing"):
            leaklab.convert(np.eye(3), tmp_path / name, overwrite=True)
        write_set(tmp_path / "other.npy", BATCH)  # its sweep leaves a live writer alone
    assert read_all(tmp_path / name).samples.tolist() == BATCH.samples.tolist()
    assert names_in(tmp_path) == ["other.npy", name]


def test_of_writers_that_start_together_one_succeeds(tmp_path):
    start = Barrier(4)

    def write(number, path):
        start.wait()
        try:
            leaklab.convert({"traces": np.full((2, 2), number), "key": bytes([number] * 16)}, path)
        except InputError:
            return []
        return [number]

    with ThreadPoolExecutor(4) as pool:
        for round_number in range(10):
            path = tmp_path / f"set{round_number}.npy"
            (winner,) = (n for found in pool.map(write, range(4), [path] * 4) for n in found)
            assert np.load(path)[0, 0] == np.load(path.with_suffix(".key.npy"))[0, 0] == winner
    assert len(names_in(tmp_path)) == 20


def test_overwriting_removes_the_old_side_files_and_nothing_else(tmp_path):
    path = tmp_path / "set.npy"
    leaklab.convert(named(BATCH) | {"masks": BATCH.samples}, path)
    np.save(tmp_path / "set.key.npy", BATCH.inputs["key"])
    leaklab.convert(path, tmp_path / "set.copy.npy")
    assert "set.masks.npy" in names_in(tmp_path)
    leaklab.convert({"traces": np.eye(3), "pt": np.eye(3)}, path, overwrite=True)
    assert names_in(tmp_path) == ["set.copy.npy", "set.npy", "set.plaintext.npy"]
    leaklab.align(tmp_path / "set.copy.npy", path, overwrite=True, jobs=1)
    assert names_in(tmp_path) == ["set.copy.npy", "set.npy"]


def test_side_files_stay_if_the_work_fails_or_the_traces_are_the_same(tmp_path):
    leaklab.convert(named(BATCH), path := tmp_path / "set.npy")
    before = names_in(tmp_path)
    with pytest.raises(InputError, match="NaN"):
        leaklab.convert(np.full((2, 2), np.nan), path, overwrite=True)
    leaklab.align(path, path, overwrite=True, jobs=1)
    assert names_in(tmp_path) == before


def test_aligning_to_npy_keeps_the_data_beside_it(tmp_path):
    result = leaklab.align(named(BATCH), tmp_path / "set.npy", jobs=1)
    assert tmp_path / "set.key.npy" in result.side_files
    np.testing.assert_array_equal(np.load(tmp_path / "set.key.npy"), BATCH.inputs["key"])


def test_aligning_records_in_place_keeps_their_fields(tmp_path):
    records = np.zeros(4, [("trace", "f4", 8), ("plaintext", "u1", 16)])
    records["trace"], records["plaintext"] = np.arange(8) % 5, 7
    np.save(path := tmp_path / "set.npy", records)
    leaklab.align(path, path, overwrite=True, jobs=1)
    assert (np.load(tmp_path / "set.plaintext.npy") == 7).all()


def test_aligning_never_drops_an_unread_array_in_silence(tmp_path):
    with h5py.File(path := tmp_path / "set.h5", "w") as file:
        file["traces"], file["temperatures"] = np.tile(np.arange(8), (4, 1)), np.arange(3.0)
    with pytest.raises(InputError, match="would lose temperatures"):
        leaklab.align(path, path, overwrite=True, jobs=1)
    assert "temperatures" in " ".join(leaklab.align(path, tmp_path / "copy.h5", jobs=1).notes)


@pytest.mark.parametrize("name", ["set.zarr", "link.zarr"])
def test_a_capture_and_any_other_writer_keep_each_other_out(tmp_path, name):
    leaklab.convert(named(BATCH), path := tmp_path / "set.zarr")
    (tmp_path / "link.zarr").symlink_to(path)
    capture = _files.GrowingSet(tmp_path / name, resume=True, overwrite=False)
    with capture, pytest.raises(InputError, match="Another process is writing"):
        leaklab.convert(np.eye(3), path, overwrite=True)
    with (
        pytest.raises(InputError, match="Another process is writing"),
        _files.writing(path, {}, overwrite=True),
        capture,
    ):
        pass
    assert leaklab.info(path).traces == len(BATCH)
    assert names_in(tmp_path) == ["link.zarr", "set.zarr"]


_KILLED_BETWEEN_RENAMES = """
import os, pathlib, sys
import leaklab
real = pathlib.Path.replace
pathlib.Path.replace = lambda new, path: (
    os.kill(os.getpid(), 9) if str(path) == sys.argv[1] else real(new, path)
)
leaklab.convert([[1, 2]], sys.argv[1], overwrite=True)
"""


def test_the_next_writer_cleans_up_after_a_killed_one_and_restores_the_old_set(tmp_path):
    path = write_set(tmp_path / "set.zarr", BATCH)
    killed = subprocess.run([sys.executable, "-c", _KILLED_BETWEEN_RENAMES, path], check=False)
    assert (killed.returncode, names_in(tmp_path)) == (
        -signal.SIGKILL,
        [".set.zarr.leaklab-partial"],
    )
    write_set(tmp_path / "next.npy", BATCH)
    assert names_in(tmp_path) == ["next.npy", "set.zarr"]
    assert_same(read_all(path), BATCH)
