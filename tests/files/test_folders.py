"""A folder with a file for each trace, and files with another extension."""

import h5py
import numpy as np
import pytest
from scipy import io

import leaklab
from leaklab._files import folders
from support.trace_files import assert_same, random_batch, read_all, refusal, write_set

BATCH = random_batch()
PLAINTEXTS = BATCH.inputs["plaintext"]


def save_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


WRITERS = {
    "npy": lambda path, trace, pt: np.save(path, trace[:, None]),
    "trc": lambda path, trace, pt: np.savetxt(path, trace),
    "npz": np.savez_compressed,
    "mat": lambda path, **arrays: io.savemat(path, arrays, oned_as="column"),
    "h5": save_hdf5,
}


def fill(folder, names):
    for name, trace in zip(names, BATCH.samples, strict=False):
        with (folder / name).open("wb") as file:
            np.save(file, trace)


@pytest.mark.parametrize("most_open", [4, 64])
@pytest.mark.parametrize("suffix", WRITERS)
def test_a_file_for_each_trace(tmp_path, monkeypatch, suffix, most_open):
    monkeypatch.setattr(folders, "_MOST_OPEN_FILES", most_open)
    for at, trace in enumerate(BATCH.samples):
        WRITERS[suffix](tmp_path / f"trace{at}.{suffix}", trace=trace, pt=PLAINTEXTS[at])
    batch = read_all(tmp_path)
    assert batch.samples.tolist() == BATCH.samples.tolist()
    np.testing.assert_equal(
        batch.inputs, {} if suffix in ("npy", "trc") else {"plaintext": PLAINTEXTS}
    )


def test_numbered_runs_are_joined_and_other_sets_are_not(tmp_path):
    for name in ("run1.ets", "run2.ets"):
        write_set(tmp_path / name, BATCH)
    assert_same(read_all(tmp_path), read_all(write_set(tmp_path / ".both.ets", BATCH, BATCH)))
    for number, name in enumerate(("fixed.ets", "random.ets"), 1):
        (tmp_path / f"run{number}.ets").rename(tmp_path / name)
    assert "is a folder of sets" in refusal(tmp_path)


def test_what_is_no_trace_is_listed(tmp_path):
    fill(tmp_path, ["t1.npy", "t2.npy", "key.npy", "notes.txt", "t1.png", "t2.png"])
    found = leaklab.info(tmp_path)
    assert (found.traces, found.notes[-1]) == (2, "Not read: key.npy, notes.txt, t1.png, t2.png.")


@pytest.mark.parametrize(
    ("names", "pattern", "chosen"),
    [
        ("C1run0.npy C2run0.npy C1run1.npy C2run1.npy", "*C1*", [0, 2]),
        ("power0.npy power1.npy power2.npy trigger0.npy trigger1.npy", "power*.npy", [0, 1, 2]),
        ("scope_10_1.npy scope_10_2.npy scope_11_1.npy scope_11_2.npy", "scope_*_1.npy", [0, 2]),
        ("t0.npy t1.npy mean.npy", "t*.npy", [0, 1]),
        ("t0.npy t1.npy t2.csv", "*.npy", [0, 1]),
    ],
)
def test_a_mixed_folder_asks_and_its_example_works(tmp_path, names, pattern, chosen):
    fill(tmp_path, names.split())
    assert f"--files '{pattern}'" in refusal(tmp_path)
    assert read_all(tmp_path, files=pattern).samples.tolist() == BATCH.samples[chosen].tolist()


@pytest.mark.parametrize("turned", [False, True])
def test_channels_within_each_array_are_not_traces(tmp_path, turned):
    channels = random_batch(2, 40).samples
    for name in ("t0.npy", "t1.npy"):
        np.save(tmp_path / name, channels.T if turned else channels)
    assert "2 series of values, which may be channels" in refusal(tmp_path)
    batch = read_all(tmp_path, array_traces="columns" if turned else "rows")
    assert batch.samples.tolist() == channels.tolist() * 2


def test_files_that_do_not_fit_together(tmp_path):
    np.savez(tmp_path / "t0.npz", trace=BATCH.samples[0], pt=PLAINTEXTS[0])
    np.savez(tmp_path / "t1.npz", trace=BATCH.samples[1])
    assert "t1.npz states its plaintext" in refusal(tmp_path)
    np.savez(tmp_path / "t1.npz", trace=BATCH.samples[1, :5], pt=PLAINTEXTS[1])
    assert "t1.npz has 5 values per trace" in refusal(tmp_path)
    assert "No file of" in refusal(tmp_path, "--files", "x*")


def test_another_extension(tmp_path):
    path = write_set(tmp_path / "set.trs", BATCH).rename(tmp_path / "set.dat")
    assert "Name it with --format" in refusal(path)
    assert_same(read_all(path, format="trs"), BATCH)
    assert "Did you mean 'trs'" in refusal(path, "--format", "trss")
    np.savetxt(path, BATCH.samples)
    assert read_all(path, csv_traces="rows").samples.tolist() == BATCH.samples.tolist()
    assert read_all(tmp_path, format=".CSV", csv_traces="rows").samples.shape == (12, 7)


def test_codes_and_volts_do_not_share_a_folder(tmp_path):
    for number, kind in enumerate(("<f4", ">f8")):
        np.save(tmp_path / f"trace{number}.npy", np.arange(20).astype(kind))
    assert leaklab.info(tmp_path).traces == 2
    np.save(tmp_path / "trace2.npy", np.arange(20, dtype=np.uint8))
    with pytest.raises(leaklab.InputError, match="different scales"):
        leaklab.info(tmp_path)
