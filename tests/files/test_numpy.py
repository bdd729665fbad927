""".npy and .npz against numpy, and data that comes in a second file."""

import io
import pickle
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaklab import InputError, _files
from leaklab._batch import split
from leaklab._files import archives
from support.trace_files import assert_same, random_batch, read_all, refusal

DTYPES = [
    order + kind
    for order in "<>"
    for kind in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8")
]
SAVERS = {"npy": np.save, "npz": np.savez, "small.npz": np.savez_compressed}


@given(
    st.sampled_from(DTYPES),
    st.sampled_from("CF"),
    st.sampled_from(list(SAVERS)),
    st.sampled_from([1, 2, 30, 9_000]),
    st.integers(1, 9),
    st.data(),
)
def test_any_range_of_any_array_equals_numpys(tmp_path, dtype, order, suffix, count, width, data):
    samples = np.asarray(random_batch(count, width, dtype).samples, order=order)
    SAVERS[suffix](tmp_path / f"set.{suffix}", samples)
    start = data.draw(st.integers(0, count))
    stop = data.draw(st.integers(start, count))
    with _files.open_set(tmp_path / f"set.{suffix}") as traces:
        batch = traces.batch(range(start, stop))
        assert (len(traces), traces.samples, batch.first) == (count, width, start)
        assert batch.samples.dtype == traces.dtype == np.dtype(dtype).newbyteorder("=")
    np.testing.assert_array_equal(batch.samples, samples[start:stop])


@pytest.mark.parametrize(
    ("stored", "expected"),
    [([1, 2, 3], [[1, 2, 3]]), ([[[1], [2]]], [[1, 2]]), ([[True, False]], [[1, 0]])],
)
def test_vectors_spare_axes_and_booleans(tmp_path, stored, expected):
    np.save(tmp_path / "set.npy", stored)
    assert read_all(tmp_path / "set.npy").samples.tolist() == expected


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_threads_read_an_archive_in_any_order(tmp_path, monkeypatch, save):
    monkeypatch.setattr(archives, "_NEAR_THE_END_BYTES", 1)
    batch = random_batch(2_000, 50)
    save(tmp_path / "set.npz", traces=batch.samples, textin=batch.inputs["plaintext"])
    parts = list(split(range(2_000), 37))
    np.random.default_rng(0).shuffle(order := np.arange(len(parts)))
    with _files.open_set(tmp_path / "set.npz") as traces, ThreadPoolExecutor(4) as pool:
        for piece in pool.map(traces.batch, [parts[index] for index in order]):
            rows = slice(piece.first, piece.first + len(piece))
            np.testing.assert_array_equal(piece.samples, batch.samples[rows])
            np.testing.assert_array_equal(
                piece.inputs["plaintext"], batch.inputs["plaintext"][rows]
            )


def test_an_archives_arrays_are_found_by_their_usual_names(tmp_path):
    batch, path = random_batch(), tmp_path / "set.npz"
    data = {"Plaintexts": batch.inputs["plaintext"], "key": batch.inputs["key"]}
    data |= {"ct": batch.outputs["ciphertext"], "class": batch.classes}
    np.savez(path, power=batch.samples, **data)
    assert_same(read_all(path), batch)
    np.savez(path, power=batch.samples, em=batch.samples[::-1], **data)
    assert "It has: power, em" in refusal(path)
    assert_same(read_all(path, array="power"), batch)
    assert "no array 'other'" in refusal(path, "--array", "other")


@pytest.fixture
def bare(tmp_path):
    np.save(tmp_path / "set.npy", random_batch().samples)
    return tmp_path / "set.npy"


def _lines(spell):
    return lambda path, rows: path.write_text("".join(spell(bytes(row)) + "\n" for row in rows))


def _table(path, rows):
    lines = (f"{i};{'00' * 16};{bytes(row).hex()}\r\n" for i, row in enumerate(rows))
    path.write_text("id;Key;Plaintext (hex)\r\n" + "".join(lines), "utf-16")


def _from_pandas(path, rows):
    lines = [["", *range(16)], *([i, *row] for i, row in enumerate(rows.tolist()))]
    path.write_text("\n".join(",".join(map(str, line)) for line in lines))


def _sorted_as_text(path, rows):
    order = sorted(range(16), key=str)
    np.savetxt(path, rows[:, order], "%d", ",", header=",".join(f"pt{at}" for at in order))


SIDE_FILES = {
    "bytes.npy": np.save,
    "wide.npy": lambda path, rows: np.save(path, rows.astype(">i8")),
    "real.npy": lambda path, rows: np.save(path, np.asfortranarray(rows, float)),
    "signed.npy": lambda path, rows: np.save(path, rows.view(np.int8)),
    "named.npz": lambda path, rows: np.savez(path, key=rows[::-1], textin=rows),
    "raw.bin": lambda path, rows: rows.tofile(path),
    "savetxt.txt": np.savetxt,
    "decimal.csv": lambda path, rows: np.savetxt(path, rows, "%d", ","),
    "hex.txt": _lines(bytes.hex),
    "prefixed.txt": _lines(lambda row: f"0x{row.hex().upper()}"),
    "spaced.txt": _lines(lambda row: row.hex(" ")),
    "colons.txt": _lines(lambda row: row.hex(":")),
    "c.txt": _lines(lambda row: "{" + ", ".join(map(hex, row)) + "},"),
    "lists.txt": _lines(lambda row: str(list(row))),
    "table.csv": _table,
    "sorted.csv": _sorted_as_text,
    "pandas.csv": _from_pandas,
}


@pytest.mark.parametrize("name", SIDE_FILES)
def test_plaintexts_in_a_second_file(tmp_path, bare, name):
    rows = random_batch().inputs["plaintext"]
    SIDE_FILES[name](tmp_path / name, rows)
    read = read_all(bare, plaintexts=tmp_path / name).inputs["plaintext"]
    assert (read.dtype, read.tolist()) == (np.uint8, rows.tolist())


def test_one_key_serves_all_traces(tmp_path, bare):
    key = np.arange(200, 216, dtype=np.uint8)
    np.save(tmp_path / "key.npy", key)
    key.tofile(tmp_path / "key.bin")
    (tmp_path / "key.txt").write_text(key.tobytes().hex())
    for name in ("key.npy", "key.bin", "key.txt"):
        assert read_all(bare, keys=tmp_path / name).inputs["key"].tolist() == [key.tolist()] * 12


@pytest.mark.parametrize(
    "text", ["0\n1\n" * 6, "class\n" + "Random\nFIXED\n" * 6, "0.0\n1.0\n" * 6]
)
def test_classes_as_text(tmp_path, bare, text):
    (tmp_path / "classes.txt").write_text(text)
    assert read_all(bare, classes=tmp_path / "classes.txt").classes.tolist() == [0, 1] * 6


@pytest.mark.parametrize(
    ("flag", "content", "cause"),
    [
        ("--plaintexts", np.zeros((11, 16), "u1"), "has 11 rows of 'plaintext', and"),
        ("--plaintexts", np.zeros((16, 12), "u1"), "may be transposed"),
        ("--plaintexts", np.full((12, 16), 256), "has 256 for trace 0, which is no byte"),
        ("--ciphertexts", np.full((12, 16), 0.5), "no byte"),
        ("--keys", np.zeros((5, 16), "u1"), "has 5 rows of 'key'"),
        ("--classes", np.full(12, -1, "i1"), "has -1 for trace 0"),
        ("--classes", np.zeros((12, 2)), "one class for each trace"),
        ("--classes", "0\n" * 11 + "maybe\n", "line 12: 'maybe' is no class"),
        ("--plaintexts", "00ff11\n" * 11 + "ff11\n", "line 12: 'ff11' has 2 bytes"),
        ("--plaintexts", "00ff11\n" * 11 + "1.23457E+31\n", "a spreadsheet took for a number"),
        ("--plaintexts", "10 20 30\n" * 12, "may be hex or decimal"),
        ("--plaintexts", f"{'0f' * 16},{'a1' * 16}\n" * 12, "may be one value or several"),
    ],
)
def test_a_bad_second_file_is_named(tmp_path, bare, flag, content, cause):
    if isinstance(content, str):
        (side := tmp_path / "side.txt").write_text(content)
    else:
        np.save(side := tmp_path / "side.npy", content)
    message = refusal(bare, flag, side)
    assert cause in message
    assert side.name in message


def test_missing_plaintexts_name_the_option(bare):
    with _files.open_set(bare) as traces, pytest.raises(InputError) as caught:
        traces.data("plaintext", range(1))
    assert str(caught.value) == f"{bare} has no plaintexts. Pass them with --plaintexts FILE."


class _Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_is_never_loaded(tmp_path, bare):
    objects = np.array([_Marker(tmp_path / "loaded")], object)
    np.save(tmp_path / "objects.npy", objects)
    np.savez(tmp_path / "objects.npz", traces=objects)
    (tmp_path / "plain.npy").write_bytes(pickle.dumps(objects))
    for name in ("objects.npy", "objects.npz", "plain.npy"):
        assert f"{name} holds a pickle" in refusal(tmp_path / name)
        assert f"{name} holds a pickle" in refusal(bare, "--plaintexts", tmp_path / name)
    assert not (tmp_path / "loaded").exists()
    np.load(tmp_path / "objects.npy", allow_pickle=True)
    assert (tmp_path / "loaded").exists()


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((2, 3, 4)), "the shape (2, 3, 4)"),
        (np.float64(1), "the shape ()"),
        (np.zeros((0, 4)), "is empty"),
        (np.zeros((2, 2), complex), "complex numbers"),
        (np.array([["a"]]), "text"),
        (np.zeros((2, 2), "i2,i2"), "records"),
    ],
)
def test_an_array_that_is_no_set(tmp_path, array, cause):
    np.save(tmp_path / "set.npy", array)
    assert cause in refusal(tmp_path / "set.npy")


def test_arrays_saved_one_after_another_are_not_cut_to_the_first(tmp_path):
    with (tmp_path / "set.npy").open("wb") as file:
        np.save(file, np.ones((2, 3)))
        np.save(file, np.ones((2, 3)))
    assert "traces would be left out" in refusal(tmp_path / "set.npy")


def _header(shape):
    header = io.BytesIO()
    fields = {"descr": "|u1", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


def test_an_absurd_shape_is_refused(tmp_path):
    (tmp_path / "set.npy").write_bytes(_header((10**12, 10**9)) + bytes(100))
    assert "set.npy is truncated: its header declares 1,000,000," in refusal(tmp_path / "set.npy")


def test_a_zip_that_expands_absurdly_is_refused_unread(tmp_path, monkeypatch):
    with (
        zipfile.ZipFile(
            tmp_path / "set.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive,
        archive.open("traces.npy", "w") as member,
    ):
        member.write(_header((260, 1 << 20)))
        for _ in range(260):
            member.write(bytes(1 << 20))
    monkeypatch.delattr(zipfile.ZipFile, "open")
    assert "set.npz expands from" in refusal(tmp_path / "set.npz")


def test_a_changed_bit_in_an_archive_is_noticed(tmp_path):
    np.savez(path := tmp_path / "set.npz", np.zeros((100, 1_000), np.uint8))
    stored = bytearray(path.read_bytes())
    stored[50_000] ^= 1
    path.write_bytes(stored)
    assert "Bad CRC" in refusal(path)
