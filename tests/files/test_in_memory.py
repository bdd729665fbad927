"""Arrays in place of files, in every analysis."""

import pickle

import h5py
import numpy as np
import pytest
from scipy import stats

import leaklab
from leaklab import InputError, ReadOptions, _files
from support.trace_files import KEY, assert_same, leaky_aes, named, random_batch, read_all

BATCH = random_batch()


def test_a_t_test_of_two_arrays_is_scipys_and_leaves_them_unchanged():
    fixed, random = np.random.default_rng(0).normal(size=(2, 300, 9))
    fixed[:, 4] += 1
    before = fixed.copy()
    result = leaklab.ttest(fixed, random, jobs=1)
    np.testing.assert_allclose(result.t, stats.ttest_ind(fixed, random, equal_var=False).statistic)
    assert result.verdict == "leak"
    assert "path=<array of shape (300, 9)>" in result.record.command
    np.testing.assert_array_equal(fixed, before)


def test_every_other_function_takes_arrays(tmp_path):
    samples, plaintexts = leaky_aes()
    read = ReadOptions(plaintexts=plaintexts, keys=KEY)
    assert leaklab.cpa(samples, read=read, jobs=1).to_json()["key"] == KEY.hex()
    arrays = {"traces": samples, "plaintext": plaintexts}
    assert leaklab.snr(arrays, jobs=1).traces == leaklab.info(arrays).traces == len(samples)
    leaklab.align(arrays, tmp_path / "aligned.ets", jobs=1)
    np.save(tmp_path / "set.npy", np.eye(2))
    leaklab.convert(arrays, tmp_path / "set.npy", overwrite=True)
    np.testing.assert_array_equal(np.load(tmp_path / "set.npy"), samples)


def test_lists_records_and_datasets(tmp_path):
    lists = {name: list(map(bytes, rows)) for name, rows in (BATCH.inputs | BATCH.outputs).items()}
    lists |= {"traces": list(BATCH.samples), "classes": BATCH.classes.tolist()}
    assert_same(read_all(lists), BATCH)
    arrays = named(BATCH)
    records = np.zeros(12, [(name, rows.dtype, rows.shape[1:]) for name, rows in arrays.items()])
    for name, rows in arrays.items():
        records[name] = rows
    assert_same(read_all(records), BATCH)
    np.save(tmp_path / "records.npy", records)
    assert_same(read_all(tmp_path / "records.npy"), BATCH)
    with h5py.File(tmp_path / "set.h5", "w") as file:
        file.update(arrays)
        assert_same(read_all(file), BATCH)


def test_a_worker_gets_the_same_traces():
    with _files.open_set(named(BATCH)) as traces, pickle.loads(pickle.dumps(traces)) as copy:
        assert_same(copy.batch(range(12)), BATCH)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (7, "a path, an array, or a dict of arrays, and not int"),
        (None, "and not NoneType"),
        ([[1, 2], [3]], "differ in length"),
        (np.ma.masked_equal(np.eye(3), 0), "masked values"),
        (np.zeros((2, 3, 4)), r"the shape \(2, 3, 4\)"),
        (np.array([[1, np.nan]]), "NaN in trace 0, sample 1"),
        ({}, "It has: none"),
        (named(BATCH) | {"traces": BATCH.samples.T}, "seem to be for its 12 columns"),
        ({"traces": np.eye(16, 50), "plaintext": np.eye(16, 50)}, "--array-traces rows or columns"),
    ],
)
def test_what_is_no_set(given, cause):
    with pytest.raises(InputError, match=cause):
        leaklab.info(given, verify=True)
