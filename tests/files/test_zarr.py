"""The lab's own format: what it keeps, and what it survives."""

import itertools
import json
import signal
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

from leaklab import InputError, LeaklabError, _files
from leaklab._batch import TraceBatch
from leaklab._files import zarr_writer
from support.trace_files import assert_same, notes_of, random_batch, read_all, refusal, write_set


@pytest.fixture
def chunks_of_four(monkeypatch):
    monkeypatch.setattr(zarr_writer, "_MAX_CHUNK_TRACES", 4)


def numbered(numbers, samples=3):
    values = np.arange(numbers.start, numbers.stop, dtype="<u4")[:, None]
    return TraceBatch(
        numbers.start, values.repeat(samples, axis=1), inputs={"number": values.view(np.uint8)}
    )


def test_plain_zarr_reads_the_documented_layout(tmp_path):
    batch = random_batch()
    group = zarr.open_group(write_set(tmp_path / "set.zarr", batch), mode="r")
    assert group.attrs.asdict() == {
        "format": "leaklab-traces",
        "version": 1,
        "traces": 12,
        "complete": True,
        "provenance": {"origin": "simulated"},
        "widths": [[0, 7]],
        "inputs": ["plaintext", "key"],
        "outputs": ["ciphertext"],
        "classes": True,
    }
    assert group["samples"].dtype == np.int16
    inputs = {name: group[f"inputs/{name}"][:] for name in batch.inputs}
    outputs = {"ciphertext": group["outputs/ciphertext"][:]}
    assert_same(TraceBatch(0, group["samples"][:], group["classes"][:], inputs, outputs), batch)


def test_numbered_traces_keep_their_places_across_chunk_borders(tmp_path):
    borders = [0, 9_999, 10_001, 65_535, 65_537, 140_000]
    batches = (numbered(range(*pair)) for pair in itertools.pairwise(borders))
    with _files.open_set(write_set(tmp_path / "set.zarr", *batches)) as traces:
        assert len(traces) == 140_000 > 2 * traces.batch_size
        for part in (range(140_000), range(65_530, 65_540), range(7, 7)):
            assert_same(traces.batch(part), numbered(part))


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(1, 6), st.integers(1, 5)), min_size=1, max_size=4), st.booleans()
)
def test_batches_of_any_width_are_padded_with_zeros(
    tmp_path_factory, monkeypatch, chunks_of_four, shapes, commit_each
):
    monkeypatch.setattr(zarr_writer, "_SECONDS_BETWEEN_COMMITS", -1 if commit_each else 1e9)
    parts = [np.full(shape, number, np.uint8) for number, shape in enumerate(shapes, 1)]
    path = tmp_path_factory.mktemp("widths") / "set.zarr"
    write_set(path, *(TraceBatch(0, part) for part in parts))
    width = max(shape[1] for shape in shapes)
    expected = [[*row, *[0] * (width - len(row))] for part in parts for row in part.tolist()]
    assert read_all(path).samples.tolist() == expected


def test_it_is_readable_while_being_written(tmp_path, monkeypatch, chunks_of_four):
    monkeypatch.setattr(zarr_writer, "_SECONDS_BETWEEN_COMMITS", 1e9)
    path = tmp_path / "set.zarr"
    with _files.writing(path, {}, overwrite=False) as writer:
        assert "holds no traces" in refusal(path)
        writer.append(numbered(range(6)))
        with _files.open_set(path) as early:
            writer.append(numbered(range(6, 11), samples=5))
            assert_same(early.batch(range(len(early))), numbered(range(4)))
        assert "still being written" in notes_of(path)
    assert (len(read_all(path)), notes_of(path)) == (11, "")


def test_a_slow_source_commits_by_the_clock(tmp_path, monkeypatch):
    monkeypatch.setattr(zarr_writer, "_SECONDS_BETWEEN_COMMITS", 0)
    with _files.writing(tmp_path / "set.zarr", {}, overwrite=False) as writer:
        for count in (1, 2, 3):
            writer.append(numbered(range(count - 1, count)))
            assert_same(read_all(tmp_path / "set.zarr"), numbered(range(count)))


def test_an_interrupt_keeps_every_appended_trace(tmp_path):
    path = tmp_path / "set.zarr"
    with pytest.raises(KeyboardInterrupt), _files.writing(path, {}, overwrite=False) as writer:
        writer.append(numbered(range(5)))
        raise KeyboardInterrupt
    assert_same(read_all(path), numbered(range(5)))
    assert "cut short" in notes_of(path)


def test_a_failure_at_any_write_leaves_the_committed_traces(tmp_path, monkeypatch, chunks_of_four):
    monkeypatch.setattr(zarr_writer, "_SECONDS_BETWEEN_COMMITS", -1)
    store, counts = zarr.storage.LocalStore, set()
    real_set = store.set
    for allowed in itertools.count():
        path, writes, committed = tmp_path / f"{allowed}.zarr", itertools.count(), 0

        async def filling(self, key, value, writes=writes, allowed=allowed):
            if next(writes) >= allowed:
                raise OSError(28, "full")
            await real_set(self, key, value)

        try:
            with _files.writing(path, {}, overwrite=False) as writer:
                writer.append(numbered(range(2)))
                committed = 2
                monkeypatch.setattr(store, "set", filling)
                writer.append(numbered(range(2, 5)))
                committed = 5
            break
        except LeaklabError as error:
            assert f"Cannot write {path}: No space left" in str(error)
        finally:
            monkeypatch.setattr(store, "set", real_set)
        batch = read_all(path)
        assert len(batch) >= committed
        assert_same(batch, numbered(range(len(batch))))
        counts.add(len(batch))
    assert counts == {2, 4, 5}


_ENDLESS_WRITER = """
import itertools, sys
import numpy as np
from leaklab import _files
from leaklab._batch import TraceBatch
from leaklab._files import zarr_writer

zarr_writer._MAX_CHUNK_TRACES, zarr_writer._SECONDS_BETWEEN_COMMITS = 4, -1
with _files.writing(sys.argv[1], {}, overwrite=False) as writer:
    for first in itertools.count(0, 3):
        values = np.arange(first, first + 3, dtype="<u4")[:, None]
        inputs = {"number": values.view(np.uint8)}
        writer.append(TraceBatch(first, values.repeat(3, axis=1), inputs=inputs))
        print(first + 3, flush=True)
"""


def test_kill_9_loses_no_committed_trace(tmp_path):
    path = tmp_path / "set.zarr"
    command = [sys.executable, "-c", _ENDLESS_WRITER, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            for _ in range(10):
                committed = int(process.stdout.readline())
                seen = read_all(path)
                assert len(seen) >= committed
                assert_same(seen, numbered(range(len(seen))))
        finally:
            process.kill()
        committed = max([committed, *map(int, process.stdout)])
    assert process.returncode == -signal.SIGKILL
    batch = read_all(path)
    assert len(batch) >= committed
    assert_same(batch, numbered(range(len(batch))))


@pytest.mark.long
def test_a_million_appends_cost_the_same_from_first_to_last(tmp_path, monkeypatch):
    """Work is counted in files written and blocks allocated, as a clock would be unreliable."""
    monkeypatch.setattr(zarr_writer, "_SECONDS_BETWEEN_COMMITS", 1e9)
    real_set, written = zarr.storage.LocalStore.set, []

    async def counting(self, key, value):
        written.append(len(value))
        await real_set(self, key, value)

    monkeypatch.setattr(zarr.storage.LocalStore, "set", counting)
    batch_of_one, costs = TraceBatch(0, np.ones((1, 4), np.int16)), []
    with _files.writing(tmp_path / "set.zarr", {}, overwrite=False) as writer:
        for _ in range(16):
            written.clear()
            for _ in range(1 << 16):
                writer.append(batch_of_one)
            costs.append((len(written), sum(written), sys.getallocatedblocks()))
    files, sizes, blocks = zip(*costs[1:], strict=True)
    assert len(set(files)) == 1
    assert max(sizes) < 1.05 * min(sizes)
    assert blocks[-1] < blocks[0] + 5_000
    with _files.open_set(tmp_path / "set.zarr") as traces:
        assert len(traces) == 1 << 20


def test_the_writer_holds_one_chunk(tmp_path):
    batch = TraceBatch(0, np.ones((100, 10_000), np.int16))
    with _files.writing(tmp_path / "set.zarr", {}, overwrite=False) as writer:
        writer.append(batch)
        tracemalloc.start()
        for _ in range(50):
            writer.append(batch)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 25 * batch.samples.nbytes


def test_a_batch_of_another_kind_is_never_cast(tmp_path):
    batch = random_batch()
    with _files.writing(tmp_path / "set.zarr", {}, overwrite=False) as writer:
        writer.append(batch)
        for other in (random_batch(dtype=np.float32), replace(batch, classes=None)):
            with pytest.raises(ValueError, match="a batch has"):
                writer.append(other)
    assert_same(read_all(tmp_path / "set.zarr"), batch)


@pytest.mark.parametrize("chunk", ["samples/c/1/0", "classes/c/0", "inputs/key/c/2/0"])
def test_a_lost_or_changed_chunk_never_reads_as_zeros(tmp_path, chunks_of_four, chunk):
    path = write_set(tmp_path / "set.zarr", random_batch())
    stored = bytearray((path / chunk).read_bytes())
    stored[-6] ^= 1
    (path / chunk).write_bytes(stored)
    assert "checksum" in refusal(path)
    (path / chunk).unlink()
    assert "is missing" in refusal(path)


def test_traces_of_zeros_are_not_taken_for_lost(tmp_path):
    path = write_set(tmp_path / "set.zarr", TraceBatch(0, np.zeros((3, 2), np.uint16)))
    assert read_all(path).samples.tolist() == [[0, 0]] * 3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "Upgrade leaklab"),
        ({"format": "other"}, "no leaklab trace set"),
        ({"traces": 13}, "smaller than the 13 traces"),
        ({"traces": 10**15}, "the limit is"),
        ({"traces": "many"}, "'traces' is missing or wrong"),
        ({"inputs": ["nonce"]}, "'inputs/nonce' is missing"),
    ],
)
def test_wrong_attributes_are_named(tmp_path, change, cause):
    path = write_set(tmp_path / "set.zarr", random_batch())
    stored = json.loads((path / "zarr.json").read_text())
    stored["attributes"] |= change
    (path / "zarr.json").write_text(json.dumps(stored))
    message = refusal(path)
    assert cause in message
    assert "set.zarr" in message


def test_a_set_is_replaced_only_when_told_and_only_by_a_whole_one(tmp_path):
    old, new = random_batch(seed=1), random_batch(seed=2)
    path = write_set(tmp_path / "set.zarr", old)
    with pytest.raises(InputError, match="--overwrite"):
        write_set(path, new)
    with pytest.raises(KeyboardInterrupt), _files.writing(path, {}, overwrite=True) as writer:
        writer.append(new)
        raise KeyboardInterrupt
    assert_same(read_all(path), old)
    with _files.writing(path, {}, overwrite=True) as writer:
        writer.append(new)
    assert_same(read_all(path), new)
    assert list(tmp_path.iterdir()) == [path]


def test_other_peoples_zarr_data_is_never_replaced(tmp_path):
    zarr.create_group(tmp_path / "theirs.zarr")
    with pytest.raises(InputError, match="so it stays"):
        _files.require_room(tmp_path / "theirs.zarr", overwrite=True)
