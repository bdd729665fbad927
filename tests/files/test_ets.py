"""eShard's format against estraces, and any set as a trace header set for scared."""

import gc
import signal
import weakref
from contextlib import closing

import estraces
import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leaklab
from leaklab import _files
from leaklab._files import trace_set
from leaklab._files.scared_set import trace_header_set
from leaklab._workflows import to_scared
from support.trace_files import (
    PUBLIC_TRACES,
    assert_same,
    needs_public_traces,
    random_batch,
    read_all,
    refusal,
    write_set,
)

BATCH = random_batch(23)


def in_memory(classes=BATCH.classes):
    data = {**BATCH.inputs, **BATCH.outputs, "classes": classes}
    return estraces.read_ths_from_ram(BATCH.samples, **data)


@pytest.mark.parametrize("compressed", [False, True])
def test_we_read_what_estraces_writes(tmp_path, compressed):
    with closing(estraces.ETSWriter(str(tmp_path / "set.ets"))) as writer:
        # compress_ets spreads a vector over a square, so it gets a column.
        writer.add_trace_header_set(
            in_memory(BATCH.classes[:, None] if compressed else BATCH.classes)
        )
        for _ in range(23):
            writer.write_metadata("operator", "someone")
    if compressed:
        estraces.compress_ets(str(tmp_path / "set.ets"), str(tmp_path / "small.ets"))
    assert_same(read_all(tmp_path / ("small.ets" if compressed else "set.ets")), BATCH)
    assert "operator" in leaklab.info(tmp_path / "set.ets").notes[0]


def test_estraces_reads_what_we_write(tmp_path):
    theirs = estraces.read_ths_from_ets_file(write_set(tmp_path / "set.ets", BATCH, BATCH))
    assert (len(theirs), theirs.headers["origin"]) == (46, "simulated")
    np.testing.assert_array_equal(theirs.samples[23:], BATCH.samples)
    for name, values in in_memory().metadatas.items():
        np.testing.assert_array_equal(theirs.metadatas[name][23:], values)


def test_hdf5_with_groups_and_records(tmp_path):
    records = np.zeros(23, [("plaintext", "u1", 16), ("desync", "u4", (1,))])
    records["plaintext"] = BATCH.inputs["plaintext"]
    with h5py.File(path := tmp_path / "set.h5", "w") as file:
        for group in ("Attack", "Profiling"):
            file[f"{group}/traces"], file[f"{group}/metadata"] = (
                BATCH.samples.astype(">i2"),
                records,
            )
    assert "It has: Attack/traces, Profiling/traces" in refusal(path)
    batch = read_all(path, array="Attack/traces")
    np.testing.assert_array_equal(batch.samples, BATCH.samples)
    np.testing.assert_equal(batch.inputs, {"plaintext": BATCH.inputs["plaintext"]})


@pytest.mark.parametrize(
    ("shape", "chunks"), [((8, 4), None), ((8, 4), (2, 4)), ((10**12, 10**6), (1, 1_000))]
)
def test_traces_that_were_never_written_do_not_read_as_zeros(tmp_path, shape, chunks):
    with h5py.File(tmp_path / "set.ets", "w") as file:
        dataset = file.create_dataset("traces", shape, "i2", chunks=chunks)
        if chunks:
            dataset[0, :4] = 1
    assert "not all of it was ever written" in refusal(tmp_path / "set.ets")


def test_metadata_of_another_length(tmp_path):
    with h5py.File(tmp_path / "set.ets", "w") as file:
        file["traces"], file["metadata/plaintext"] = BATCH.samples, BATCH.inputs["plaintext"][:20]
    assert "has 20 rows of 'plaintext'" in refusal(tmp_path / "set.ets")


def test_ctrl_c_in_a_callback_of_h5py_still_stops_the_work(tmp_path, monkeypatch):
    resize = h5py.Dataset.resize

    def interrupted(self, *arguments, **options):
        weakref.finalize(np.empty(1), signal.raise_signal, signal.SIGINT)
        resize(self, *arguments, **options)

    monkeypatch.setattr(h5py.Dataset, "resize", interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            write_set(tmp_path / "set.ets", BATCH)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert list(tmp_path.iterdir()) == []


_NUMBERS = st.lists(st.integers(0, 22), min_size=2, max_size=30)
_SLICES = st.builds(slice, st.integers(0, 9), st.integers(15, 30), st.integers(1, 3))
_FRAMES = st.sampled_from([..., slice(1, 5), [4, 0, 4], 3, np.array([1, 2])])


@given(st.one_of(_NUMBERS, _SLICES), _FRAMES)
def test_a_header_set_is_sliced_like_one_in_memory(tmp_path, monkeypatch, key, frame):
    monkeypatch.setattr(trace_set, "_MAX_BATCH_TRACES", 4)
    path = tmp_path / "set.trs"
    with _files.open_set(path if path.exists() else write_set(path, BATCH)) as traces:
        ours, theirs = trace_header_set(traces)[key], in_memory()[key]
        np.testing.assert_array_equal(ours.samples[:, frame], theirs.samples[:, frame], strict=True)
        np.testing.assert_array_equal(ours[1:].samples[:], theirs[1:].samples[:], strict=True)
        np.testing.assert_array_equal(ours[1].samples[:], theirs[1].samples[:], strict=True)
        np.testing.assert_equal(dict(ours.metadatas), dict(theirs.metadatas))
        np.testing.assert_equal(dict(ours[-1].metadatas), dict(theirs[-1].metadatas))


def test_the_file_stays_open_as_long_as_any_slice(tmp_path):
    path = write_set(tmp_path / "set.ets", BATCH)
    part = leaklab.to_scared(path)[5:9]
    gc.collect()
    np.testing.assert_array_equal(part.samples[:], BATCH.samples[5:9])
    assert part.headers["origin"] == "simulated"
    with pytest.raises(OSError, match="already open"):
        h5py.File(path, "r+")
    del part
    gc.collect()
    h5py.File(path, "r+").close()


def test_without_scared_the_message_names_the_extra(monkeypatch):
    monkeypatch.setattr(to_scared, "find_spec", lambda _name: None)
    with pytest.raises(leaklab.ToolError, match=r"pip install scared"):
        leaklab.to_scared("set.zarr")


@needs_public_traces
def test_scareds_own_attack_finds_the_key_of_a_public_project():
    import scared

    attack = scared.CPAAttack(
        selection_function=scared.aes.selection_functions.encrypt.FirstSubBytes(),
        model=scared.HammingWeight(),
        discriminant=scared.maxabs,
        precision="float64",
    )
    traces = leaklab.to_scared(PUBLIC_TRACES / "chipwhisperer" / "Tutorial_B5.cwp")
    attack.run(scared.Container(traces, frame=slice(0, 3_000)))
    assert bytes(attack.scores.argmax(axis=0).tolist()).hex() == "2b7e151628aed2a6abf7158809cf4f3c"
