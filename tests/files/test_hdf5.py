"""HDF5 as other tools lay it out."""

from dataclasses import replace

import h5py
import numpy as np
import pytest

import leaklab
from support.trace_files import (
    assert_same,
    named,
    notes_of,
    random_batch,
    read_all,
    refusal,
    write_set,
)

BATCH, OTHER = random_batch(seed=1), random_batch(seed=2)


def data(batch):
    return {name: rows for name, rows in named(batch).items() if name != "traces"}


def records(batch):
    arrays = data(batch)
    return np.rec.fromarrays(arrays.values(), [(k, "u1", v.shape[1:]) for k, v in arrays.items()])


def renamed(form, batch=BATCH):
    return {form.format(name): rows for name, rows in named(batch).items()}


def one_by_one(form):
    arrays = data(BATCH) | {"trace": BATCH.samples, "classes": BATCH.classes[:, None]}
    return {form.format(name, at): rows[at] for name, rows in arrays.items() for at in range(12)}


LAYOUTS = {
    "lascar": ({"leakages": BATCH.samples, "values": records(BATCH)}, None),
    "beside": (named(BATCH), None),
    "apart": ({"scope/em": BATCH.samples, "inputs/all": records(BATCH)}, None),
    "linked": (renamed("raw/{}") | {"traces": h5py.SoftLink("/raw/traces")}, "traces"),
    "groups": (renamed("attack/{}") | renamed("profile/{}", OTHER), "/attack/traces"),
    "suffixes": (renamed("{}_test") | renamed("{}_train", OTHER), "traces_test"),
    "leaves": (renamed("{}/test") | renamed("{}/train", OTHER), "traces/test"),
    "an array each": (one_by_one("{}_{}"), None),
    "a group each": (one_by_one("{1}/{0}"), None),
}


@pytest.fixture
def saved(tmp_path):
    def save(arrays, name="set.h5"):
        with h5py.File(tmp_path / name, "w") as file:
            file.update(arrays)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", LAYOUTS)
def test_traces_get_their_own_data(saved, name):
    arrays, chosen = LAYOUTS[name]
    batch = read_all(saved(arrays), array=chosen)
    assert_same(batch, BATCH)


def test_another_groups_data_are_listed_and_not_borrowed(saved):
    path = saved(
        {"a/traces": BATCH.samples, "b/traces": OTHER.samples, "b/pt": OTHER.inputs["key"]}
    )
    found = leaklab.info(path, read=leaklab.ReadOptions(array="a/traces"))
    assert (found.inputs, found.notes) == ({}, ("Not read: b/pt, b/traces.",))
    with pytest.raises(leaklab.InputError, match=r"no plaintext.*Not read from the set: b/pt"):
        leaklab.cpa(path, read=leaklab.ReadOptions(array="a/traces"))


def test_data_in_attributes(tmp_path):
    with h5py.File(tmp_path / "set.h5", "w") as file:
        file.attrs["key"] = BATCH.inputs["key"][0]
        for at, row in enumerate(BATCH.samples):
            file[f"trace_{at}"] = row
            file[f"trace_{at}"].attrs["plaintext"] = BATCH.inputs["plaintext"][at]
    inputs = read_all(tmp_path / "set.h5").inputs
    np.testing.assert_equal(inputs, BATCH.inputs | {"key": BATCH.inputs["key"][[0] * 12]})


def test_traces_in_columns(saved):
    path = saved({name: rows.T for name, rows in named(BATCH).items()})
    assert "--array-traces" in refusal(path)
    assert_same(read_all(path, array_traces="columns"), BATCH)


def test_a_few_vectors_may_be_channels(saved):
    path = saved({"time": np.arange(7), "ch1": BATCH.samples[0], "ch2": BATCH.samples[1]})
    assert "It has: ch1, ch2." in refusal(path)
    assert read_all(path, array="ch2").samples.tolist() == BATCH.samples[1:2].tolist()


def test_many_channels_are_no_series_of_traces(saved):
    assert "--array" in refusal(saved({f"ch{at}": row for at, row in enumerate(BATCH.samples)}))


def test_our_own_numbered_inputs_come_back(tmp_path):
    batch = replace(BATCH, inputs={f"a{at}": BATCH.inputs["key"][:, [at]] for at in range(10)})
    assert_same(read_all(write_set(tmp_path / "set.ets", batch)), batch)


def test_a_choice_by_shape_is_stated(saved):
    assert "em in" in notes_of(saved({"em": BATCH.samples, "labels": np.arange(12)}))
    assert notes_of(saved({"traces": BATCH.samples, "labels": np.arange(12)})) == ""


def test_sets_with_different_steps_are_not_compared(saved):
    paths = [saved({"traces": BATCH.samples}, name) for name in ("a.h5", "b.h5")]
    for path, step in zip(paths, (0.5, 0.25), strict=True):
        with h5py.File(path, "r+") as file:
            file["traces"].attrs["YInc"] = step
    with pytest.raises(leaklab.InputError, match=r"steps of 0\.5, .* steps of 0\.25"):
        leaklab.ttest(*paths)


def test_hdf5_as_a_side_file(saved):
    batch = read_all(BATCH.samples, keys=saved(LAYOUTS["lascar"][0]))
    np.testing.assert_equal(batch.inputs, {"key": BATCH.inputs["key"]})


def test_traces_further_down_are_a_choice_too(tmp_path):
    with h5py.File(path := tmp_path / "set.h5", "w") as file:
        file["traces"], file["scope/samples"] = np.eye(20), [20, 20]
    assert leaklab.info(path).traces == 20
    with h5py.File(path, "a") as file:
        file["em/traces"] = np.eye(20)
    with pytest.raises(leaklab.InputError, match="--array NAME"):
        leaklab.info(path)
