"""Inspector's format against trsfile."""

import struct

import numpy as np
import pytest
import trsfile
from trsfile.parametermap import TraceParameterMap
from trsfile.traceparameter import ByteArrayParameter, IntegerArrayParameter

from leaklab import InputError, ReadOptions, convert, cpa, info
from leaklab._batch import TraceBatch
from support.trace_files import (
    PUBLIC_TRACES,
    needs_public_traces,
    notes_of,
    random_batch,
    read_all,
    refusal,
    write_set,
)

DATA = np.arange(3 * 32, dtype=np.uint8).reshape(3, 32)
SAMPLES = np.array([[1, -2], [300, 4], [5, 6]], "<i2")


def old_file(path, data=DATA, more_tags=b"", traces=3):
    header = struct.pack("<BBI BBI BBB BBB", 0x41, 4, traces, 0x42, 4, 2, 0x43, 1, 2, 0x45, 1, 2)
    if data.size:
        header += struct.pack("<BBH", 0x44, 2, data.shape[1])
    records = (b"ti" + bytes(d) + s.tobytes() for d, s in zip(data, SAMPLES, strict=True))
    path.write_bytes(header + more_tags + b"\x5f\x00" + b"".join(records))
    return path


@pytest.mark.parametrize("coding", list(trsfile.SampleCoding))
def test_we_read_what_trsfile_writes(tmp_path, coding):
    batch = random_batch(5, 9, coding.format)
    with trsfile.trs_open(
        tmp_path / "set.trs", "w", padding_mode=trsfile.TracePadding.AUTO
    ) as file:
        for row, samples in enumerate(batch.samples):
            parameters = TraceParameterMap()
            parameters["OUTPUT"] = ByteArrayParameter(bytes(batch.outputs["ciphertext"][row]))
            parameters["POSITION"] = IntegerArrayParameter([row])
            parameters["INPUT"] = ByteArrayParameter(bytes(batch.inputs["plaintext"][row]))
            file.append(trsfile.Trace(coding, samples, parameters, title=f"trace {row}"))
    read = read_all(tmp_path / "set.trs")
    assert read.samples.dtype == coding.format
    np.testing.assert_array_equal(read.samples, batch.samples)
    np.testing.assert_equal(read.inputs, {"plaintext": batch.inputs["plaintext"]})
    np.testing.assert_equal(read.outputs, batch.outputs)
    assert "POSITION" in info(tmp_path / "set.trs").notes[0]


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "f2", "f4"])
def test_three_traces_exported_are_exactly_three_in_trsfile(tmp_path, dtype):
    batch = random_batch(3, 9, dtype)
    with trsfile.open(write_set(tmp_path / "set.trs", batch)) as file:
        assert [trace.samples.tolist() for trace in file] == batch.samples.tolist()
        assert [list(trace.get_input()) for trace in file] == batch.inputs["plaintext"].tolist()
        assert [list(trace.get_key()) for trace in file] == batch.inputs["key"].tolist()
        assert "simulated" in file.get_header(trsfile.Header.DESCRIPTION)


def test_the_old_data_field_is_input_then_output(tmp_path):
    batch = read_all(path := old_file(tmp_path / "set.trs"))
    np.testing.assert_equal(batch.inputs, {"plaintext": DATA[:, :16]})
    np.testing.assert_equal(batch.outputs, {"ciphertext": DATA[:, 16:]})
    assert "--trs-data" in notes_of(path)


def test_the_option_names_another_layout(tmp_path):
    path = old_file(tmp_path / "set.trs")
    batch = read_all(path, trs_data="output:8, skip:4,plaintext:16,class:1")
    np.testing.assert_equal(batch.inputs, {"plaintext": DATA[:, 12:28]})
    np.testing.assert_equal(batch.outputs, {"ciphertext": DATA[:, :8]})
    assert batch.classes.tolist() == DATA[:, 28].tolist()
    assert "names 33 bytes, and" in refusal(path, "--trs-data", "plaintext:33")
    assert "takes NAME:BYTES" in refusal(path, "--trs-data", "plaintext")
    assert "twice" in refusal(path, "--trs-data", "input:1,plaintext:1")


def test_offsets_in_an_old_header_are_obeyed(tmp_path):
    tags = struct.pack("<BBI BBI", 0x6B, 4, 20, 0x6E, 4, 8)
    batch = read_all(old_file(tmp_path / "set.trs", more_tags=tags))
    np.testing.assert_equal((batch.inputs, batch.outputs), ({"plaintext": DATA[:, 20:28]}, {}))


def test_unknown_tags_and_no_metadata_still_open(tmp_path):
    unknown = b"\x7e\x03abc" + b"\x30\x82\x00\x01" + bytes(256) + b"\x7d\x00"
    batch = read_all(old_file(tmp_path / "set.trs", DATA[:, :0], unknown))
    assert (batch.samples.tolist(), batch.inputs, batch.outputs) == (SAMPLES.tolist(), {}, {})
    bare = write_set(tmp_path / "bare.trs", TraceBatch(0, SAMPLES))
    assert read_all(bare).samples.tolist() == SAMPLES.tolist()
    with trsfile.open(bare) as file:
        assert file[2].samples.tolist() == [5, 6]


def test_a_count_that_disagrees_with_the_size(tmp_path):
    assert "is truncated" in refusal(old_file(tmp_path / "set.trs", traces=2**32 - 1))
    assert "follow the 2 traces" in refusal(old_file(tmp_path / "set.trs", traces=2))
    endless = b"\x47\x88" + b"\xff" * 8
    assert "absurd length" in refusal(old_file(tmp_path / "set.trs", more_tags=endless))


def test_rounding_is_reported_and_overflow_refused(tmp_path):
    np.save(tmp_path / "set.npy", [[0.25, 0.5]])
    assert convert(tmp_path / "set.npy", tmp_path / "exact.trs").notes == ()
    np.save(tmp_path / "set.npy", [[0.25, 2.0**24 + 1]])
    assert "rounded, by at most 1." in convert(tmp_path / "set.npy", tmp_path / "near.trs").notes[0]
    for large in (2**31, 1e39):
        np.save(tmp_path / "set.npy", [[0, large]])
        with pytest.raises(InputError, match="at sample 1, which does not fit"):
            convert(tmp_path / "set.npy", tmp_path / "large.trs")
    assert not (tmp_path / "large.trs").exists()


@needs_public_traces
def test_the_public_file_equals_trsfiles_reading():
    path = PUBLIC_TRACES / "trsfile" / "90x500xfloat.trs"
    batch = read_all(path, trs_data="plaintext:16")
    assert (batch.samples.shape, batch.samples.dtype) == ((90, 500), np.float32)
    with trsfile.open(path) as file:
        np.testing.assert_array_equal(batch.samples, [trace.samples for trace in file])
        data = [list(trace.parameters["LEGACY_DATA"].value) for trace in file]
    assert batch.inputs["plaintext"].tolist() == data


def bytes_file(path, samples, data_bytes=0):
    header = struct.pack(
        "<BBI BBI BBB", 0x41, 4, len(samples), 0x42, 4, samples.shape[1], 0x43, 1, 1
    )
    header += struct.pack("<BBH BB", 0x44, 2, data_bytes, 0x5F, 0)
    data = np.random.default_rng(0).integers(0, 256, (len(samples), data_bytes), np.uint8)
    path.write_bytes(header + np.hstack([data, samples.view(np.uint8)]).tobytes())
    return path


NOISE = np.random.default_rng(0).normal(size=(100, 20))


def test_unsigned_samples_that_wrap_are_read_as_unsigned(tmp_path):
    samples = (135 + 10 * NOISE).astype(np.uint8)
    path = bytes_file(tmp_path / "set.trs", samples)
    np.testing.assert_array_equal(read_all(path).samples, samples, strict=True)
    assert "read as unsigned" in notes_of(path)
    assert read_all(path, sample_type="int8").samples.tolist() == samples.view(np.int8).tolist()
    assert notes_of(path, sample_type="uint8") == ""
    assert "can only change their sign" in refusal(path, "--sample-type", "uint16")


@pytest.mark.parametrize(
    ("values", "is_noted"),
    [
        (30 * NOISE, False),
        (100 + 20 * NOISE, False),
        (140 * np.sign(NOISE) + 10 * NOISE[::-1], True),
    ],
    ids=["centred", "clipped above", "clipped at both ends"],
)
def test_signed_samples_stay_signed(tmp_path, values, is_noted):
    samples = values.clip(-128, 127).astype(np.int8)
    path = bytes_file(tmp_path / "set.trs", samples)
    np.testing.assert_array_equal(read_all(path).samples, samples, strict=True)
    assert ("--sample-type uint8" in notes_of(path)) == is_noted


def test_an_error_keeps_the_guess_that_led_to_it(tmp_path):
    path = bytes_file(tmp_path / "set.trs", NOISE.astype(np.int8), data_bytes=48)
    with pytest.raises(InputError, match=r"24 bytes.*split is guessed.*--trs-data \S*,key:16"):
        cpa(path)
    with pytest.raises(InputError, match="outside") as caught:
        cpa(path, samples="90:99", read=ReadOptions(trs_data="plaintext:16"))
    assert "guessed" not in str(caught.value)
