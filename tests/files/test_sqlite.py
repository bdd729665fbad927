"""ot-sca's database."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import leaklab
from leaklab import _files
from support.trace_files import assert_same, notes_of, random_batch, read_all, refusal

WAVES = np.random.default_rng(0).normal(size=(12, 200))
BATCH = replace(random_batch(), samples=(2000 + 100 * WAVES).astype("<u2"), classes=None)


@pytest.fixture
def saved(tmp_path):
    def save(waves=BATCH.samples, then="SELECT 1"):
        (path := tmp_path / "a #1?.db").unlink(missing_ok=True)
        columns = (waves, BATCH.inputs["plaintext"], *BATCH.outputs.values(), BATCH.inputs["key"])
        rows = [(3 * at + 1, *(each[at].tobytes() for each in columns)) for at in range(12)]
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript(
                "CREATE TABLE traces (trace_id INTEGER NOT NULL, wave BLOB, plaintext BLOB, "
                "ciphertext BLOB, key BLOB, x_pos INTEGER, PRIMARY KEY (trace_id));"
                "CREATE TABLE metadata (data BLOB)"
            )
            database.executemany("INSERT INTO traces VALUES (?, ?, ?, ?, ?, NULL)", rows[::-1])
            database.executescript(then)
        return path

    return save


def test_traces_come_in_the_order_of_their_numbers(saved):
    assert_same(read_all(path := saved()), BATCH)
    assert leaklab.info(path).notes == ("Not read: x_pos, metadata.",)
    with _files.open_set(path) as traces:
        assert traces.samples_of(range(5, 8)).tolist() == BATCH.samples[5:8].tolist()


@pytest.mark.parametrize(
    "waves",
    [
        (128 + 20 * WAVES).astype("u1"),
        (20 * WAVES).astype("i1"),
        (500 * WAVES).astype("<i2"),
        WAVES.astype("<f4"),
        WAVES,
    ],
    ids=lambda waves: waves.dtype.name,
)
def test_another_type_is_noticed_and_can_be_named(saved, waves):
    path = saved(waves)
    assert waves.dtype.name in refusal(path)
    np.testing.assert_array_equal(read_all(path, sample_type=waves.dtype.name).samples, waves)


def test_all_sixteen_bits(saved):
    waves = (30_000 + 3_000 * WAVES).astype("<u2")
    np.testing.assert_array_equal(read_all(path := saved(waves)).samples, waves)
    assert "is read as uint16" in notes_of(path)


def test_data_that_some_traces_lack_are_listed(saved):
    found = leaklab.info(saved(then="UPDATE traces SET key = NULL WHERE trace_id = 4"))
    assert (list(found.inputs), found.notes[0][:13]) == (["plaintext"], "Not read: key")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("UPDATE traces SET wave = x'0102' WHERE trace_id = 4", "differ in length"),
        ("UPDATE traces SET wave = NULL", "are missing"),
        ("UPDATE traces SET wave = x'010203'", "are no uint16 samples"),
        ("DELETE FROM traces", "is empty"),
        (
            "DROP TABLE traces; CREATE VIEW traces AS SELECT x'0102' AS wave",
            "has no table 'traces'",
        ),
    ],
)
def test_a_bad_table(saved, change, cause):
    assert cause in refusal(saved(then=change))


def test_a_cut_file(saved):
    path = saved()
    path.write_bytes(path.read_bytes()[:-4096])
    assert "is damaged" in refusal(path)
