"""MATLAB's files, the right way round."""

import h5py
import numpy as np
import pytest
from scipy import io

import leaklab
from support.trace_files import (
    PUBLIC_TRACES,
    assert_same,
    named,
    needs_public_traces,
    notes_of,
    random_batch,
    read_all,
    refusal,
)

BATCH = random_batch(30, 50)


def save_7_3(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:

        def store(name, value):
            if isinstance(value, dict):
                for field, inner in value.items():
                    store(f"{name}/{field}", inner)
                return None
            kind = "char" if isinstance(value, str) else "double"
            value = np.atleast_2d(np.array([*value.encode()], "u2") if kind == "char" else value)
            if value.dtype.hasobject:
                cells = [store(f"#refs#/{name}{at}", cell) for at, cell in enumerate(value.flat)]
                kind, value = "cell", np.array([cells], h5py.ref_dtype)
            file[name] = value.T
            file[name].attrs["MATLAB_class"] = np.bytes_(kind)
            return file[name].ref

        store("", variables)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


@pytest.fixture(params=["5", "compressed", "7.3"])
def saved(request, tmp_path):
    def save(name="set.mat", **variables):
        if request.param == "7.3":
            save_7_3(tmp_path / name, variables)
        else:
            io.savemat(tmp_path / name, variables, do_compression=request.param == "compressed")
        return tmp_path / name

    return save


@pytest.mark.parametrize("turn_samples", [False, True])
@pytest.mark.parametrize("turn_data", [False, True])
def test_the_data_tell_which_way_traces_run(saved, turn_samples, turn_data):
    variables = {
        name: rows.T.astype(float) if turn_data else rows for name, rows in named(BATCH).items()
    }
    path = saved(**variables | {"traces": BATCH.samples.T if turn_samples else BATCH.samples})
    assert_same(read_all(path), BATCH)
    assert ("Each column" in notes_of(path)) == turn_samples


def test_as_many_samples_as_bytes(saved):
    batch = random_batch(30, 16)
    path = saved(traces=batch.samples.T, pt=batch.inputs["plaintext"].T, key=np.arange(16))
    assert read_all(path).samples.tolist() == batch.samples.tolist()
    assert read_all(path).inputs["key"].tolist() == [list(range(16))] * 30
    path = saved(traces=np.zeros((32, 16)), plaintext=np.zeros((32, 16)))
    assert "either may be its traces" in refusal(path)


def test_without_data_it_asks(saved):
    path = saved(power=BATCH.samples.T)
    assert "50 rows and 30 columns, and either may be" in refusal(path)
    assert read_all(path, array_traces="columns").samples.tolist() == BATCH.samples.tolist()
    assert read_all(path, array_traces="rows").samples.tolist() == BATCH.samples.T.tolist()
    batch = read_all(path, plaintexts=saved("in.mat", x=BATCH.inputs["plaintext"].T))
    assert batch.samples.tolist() == BATCH.samples.tolist()
    assert batch.inputs["plaintext"].tolist() == BATCH.inputs["plaintext"].tolist()


def test_structs_and_cells(saved):
    assert_same(read_all(saved(capture=named(BATCH))), BATCH)
    cells = np.empty(30, object)
    cells[:] = list(BATCH.samples)
    assert_same(read_all(saved(**named(BATCH) | {"traces": cells})), BATCH)


def test_a_scopes_channels_are_not_traces(saved):
    first, second = BATCH.samples[:2, :, None]
    path = saved(A=first, Tinterval=1e-9, Version="6.14")
    assert read_all(path).samples.tolist() == first.T.tolist()
    assert leaklab.info(path).provenance["x_scale"] == 1e-9
    assert sorted(leaklab.info(path).notes[0][10:-1].split(", ")) == ["Tinterval", "Version"]
    path = saved(A=first, B=second)
    assert "It has: A, B." in refusal(path)
    assert read_all(path, array="B").samples.tolist() == second.T.tolist()


def test_a_cut_file(saved):
    path = saved(**named(BATCH))
    path.write_bytes(path.read_bytes()[:-20])
    assert "set.mat is damaged" in refusal(path)


def test_an_absurd_shape_is_refused_unread(tmp_path):
    io.savemat(path := tmp_path / "set.mat", {"traces": np.zeros((3, 5))})
    path.write_bytes(path.read_bytes().replace(np.int32([3, 5]).tobytes(), b"\0\0\0\x7f" * 2))
    assert "declares the shape (2130706432, 2130706432)" in refusal(path)


@pytest.mark.parametrize(("at", "value"), [(145, 0x08), (176, 0xF0), (176, 14)])
def test_types_on_which_scipy_would_crash(tmp_path, at, value):
    io.savemat(path := tmp_path / "set.mat", {"A": np.zeros((9, 1)), "B": 1})
    stored = bytearray(path.read_bytes())
    stored[at] = value
    path.write_bytes(stored)
    assert "missing, or of an unknown type" in refusal(path)


@needs_public_traces
def test_a_public_picoscope_export():
    found = leaklab.info(path := PUBLIC_TRACES / "matlab" / "trace-1.mat")
    assert (found.traces, found.samples) == (1, 5000)
    assert "a signal out of its range" in refusal(path)
