"""The binary files of LeCroy and Tektronix, written here from their published layouts."""

import struct

import numpy as np
import pytest

import leaklab
from leaklab import InputError
from support.trace_files import PUBLIC_TRACES, needs_public_traces, notes_of, read_all, refusal

CODES = np.random.default_rng(0).integers(-100, 100, (3, 10))
GAIN, OFFSET = 0.25, 2.0
VOLTS = CODES * GAIN + OFFSET


def lecroy(codes=CODES, dtype="<i2", gain=GAIN, interval=1e-9, source=0, changes=()):
    order, data, text = dtype[0], codes.astype(dtype).tobytes(), b"a user's text"
    times = bytes(16 * len(codes))
    descriptor = bytearray(346)
    for offset, kind, *values in (
        (0, "16s16s", b"WAVEDESC", b"LECROY_2_3"),
        (32, "2H", int(dtype[2]) - 1, order == "<"),
        (36, "8I", 346, len(text), 0, len(times), 0, 0, len(data), 0),
        (116, "I", codes.size),
        (144, "I", len(codes)),
        (156, "2f", gain, -OFFSET),
        (176, "f", interval),
        (196, "s", b"V"),
        (344, "H", source),
        *changes,
    ):
        struct.pack_into(order + kind, descriptor, offset, *values)
    return b"#9000000000" + descriptor + text + times + data


def wfm(codes=CODES, dtype="<i2", version=3, changes=()):
    """The header is laid out field by field, where the reader has offsets."""
    order, size, frames = dtype[0], int(dtype[2]), len(codes)
    view = 8 + 20 + 8 + (8 if version == 3 else 4) + 16
    kind = {"i2": 0, "i4": 1, "f4": 4, "i1": 7}[dtype[1:]]
    vertical = struct.pack(f"{order}2d4x20s32x2I{20 + view}x", GAIN, OFFSET, b"V", kind, 0)
    horizontal = struct.pack(f"{order}d{8 + 4 + 20 + 32 + 4 + view}x", 1e-9)
    padded = np.pad(codes, ((0, 0), (4, 2)), constant_values=99).astype(dtype)
    ends = (np.array([0, 4, 14, 16, 16]) * size).tolist()
    curve = struct.pack(f"{order}10x5I", *ends)
    header = struct.pack(f"{order}44xI24xI{12 if version == 1 else 14}x", 2, frames)
    header += 2 * vertical + 2 * horizontal + bytes(24 + 24) + curve
    header += (frames - 1) * bytes(24) + (frames - 1) * curve
    start = (b"\x0f\x0f" if order == "<" else b"\xf0\xf0") + b":WFM#00%d" % version
    start += struct.pack(f"{order}5xBI52xI2x", size, 78 + len(header), frames - 1)
    whole = bytearray(start + header + padded.tobytes() + bytes(8))
    for offset, field, value in changes:
        struct.pack_into(order + field, whole, offset, value)
    return bytes(whole)


def isf(dtype=">i2", short=False, form="Y"):
    level = 100 if dtype[1] == "u" else -3
    data = (CODES[0] + level).astype(dtype).tobytes()
    settings = {
        "BYT_N|R": dtype[2],
        "BN_F|MT": {"i": "RI", "u": "RP", "f": "FP"}[dtype[1]],
        "BYT_O|R": "MSB" if dtype[0] == ">" else "LSB",
        "WFI|D": '"Ch2, DC coupling; #1"',
        "PT_F|MT": form,
        "YUN|IT": '"V"',
        "YMU|LT": f"{GAIN:E}",
        "YOF|F": level,
        "YZE|RO": OFFSET,
        ":CURV|E": f"#2{len(data)}",
    }
    names = (name.split("|")[0] if short else name.replace("|", "") for name in settings)
    text = ";".join(f"{name} {value}" for name, value in zip(names, settings.values(), strict=True))
    return f":WFMPRE:{text}".encode() + data


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("dtype", ["<i1", ">i1", "<i2", ">i2"])
def test_a_lecroy_sequence(saved, dtype):
    assert read_all(saved("C1.trc", lecroy(dtype=dtype))).samples.tolist() == VOLTS.tolist()


@pytest.mark.parametrize(
    ("version", "dtype"), [(1, ">i2"), (1, "<i4"), (2, "<i2"), (2, ">f4"), (3, "<i1"), (3, ">i2")]
)
def test_fast_frames(saved, version, dtype):
    path = saved("set.wfm", wfm(dtype=dtype, version=version))
    assert read_all(path).samples.tolist() == VOLTS.tolist()
    assert leaklab.info(path).provenance["x_scale"] == 1e-9


@pytest.mark.parametrize(
    ("change", "note"), [((154, "H", 1), "sums up the others"), ((150, "I", 2), "never acquired")]
)
def test_frames_that_are_no_traces(saved, change, note):
    path = saved("set.wfm", wfm(changes=[change]))
    assert read_all(path).samples.tolist() == VOLTS[:2].tolist()
    assert note in notes_of(path)


@pytest.mark.parametrize(
    "content",
    [isf(), isf("<i2", short=True) + b"\n", isf(">u1"), isf(">f4"), isf() + isf(form="ENV")],
    ids=range(5),
)
def test_an_isf_curve(saved, content):
    assert read_all(saved("T1.ISF", content)).samples.tolist() == VOLTS[:1].tolist()


WHOLE = {"trc": lecroy(), "wfm": wfm()[:-8], "isf": isf()}


@pytest.mark.parametrize("suffix", WHOLE)
def test_the_first_bytes_tell_the_format(saved, suffix):
    assert read_all(saved("capture.000", WHOLE[suffix])).samples[0].tolist() == VOLTS[0].tolist()


@pytest.mark.parametrize("suffix", WHOLE)
def test_a_cut_file_is_refused_and_a_garbled_one_never_crashes(saved, suffix):
    whole, refused = WHOLE[suffix], 0
    for at in range(1, len(whole), 7):
        with pytest.raises(InputError):
            leaklab.info(saved(f"cut.{suffix}", whole[:at]))
        try:
            read_all(saved(f"garbled.{suffix}", whole[:at] + b"\xff\x7f" * 2 + whole[at + 4 :]))
        except InputError:
            refused += 1
    assert refused


HUGE = 2 * 10**9 + 1
BAD = {
    "follow the waveform": ("a.trc", lecroy() * 2),
    "do not fit its lengths": ("a.trc", lecroy(changes=[(144, "I", 4)])),
    "declares 4,000,000,": ("a.trc", lecroy(changes=[(116, "I", HUGE), (60, "I", 2 * HUGE)])),
    "a histogram": ("a.trc", lecroy(changes=[(316, "H", 2)])),
    "a gain of 0": ("a.trc", lecroy(gain=0)),
    "is not a LeCroy": ("a.trc", bytes(500)),
    "is truncated": ("a.wfm", wfm(changes=[(72, "I", 2**32 - 1)])),
    "digital lines": ("a.wfm", wfm(changes=[(122, "I", 6)])),
    "Rigol's .wfm": ("a.wfm", b"\xa5\xa5" + bytes(900)),
    "an envelope": ("a.isf", isf(form="ENV")),
    "several waveforms": ("a.isf", isf() * 2),
    "no binary curve": ("a.isf", b":WFMPRE:ENCDG ASCII;:CURVE 1,2,3"),
}  # fmt: skip


@pytest.mark.parametrize("cause", BAD)
def test_what_is_no_trace_is_refused(saved, cause):
    assert cause in refusal(saved(*BAD[cause]))


def test_a_folder_applies_each_gain_and_keeps_to_one_rate_and_channel(saved, tmp_path):
    saved("run9.trc", lecroy(CODES[:1]))
    saved("run10.trc", lecroy(CODES[1:] * 2, gain=GAIN / 2))
    assert read_all(tmp_path).samples.tolist() == VOLTS.tolist()
    other = saved("run11.trc", lecroy(interval=2e-9))
    assert "a sample every 2e-09 s" in refusal(tmp_path)
    with pytest.raises(InputError, match="one sample rate"):
        leaklab.ttest(tmp_path / "run9.trc", other)
    saved("run11.trc", lecroy(source=1))
    assert "samples of channel 2" in refusal(tmp_path)


@needs_public_traces
@pytest.mark.parametrize(
    ("name", "shape", "total"),
    [("lecroy_2.trc", (1, 100_002), 32817.15806396), ("lecroy_3.trc", (20, 502), 4.38790497)],
)
def test_public_lecroy_files(name, shape, total):
    """The sums of the last trace are from lecroyscope 1.0.0."""
    samples = read_all(PUBLIC_TRACES / "rigolwfm" / name).samples
    assert (samples.shape, samples[-1].sum()) == (shape, pytest.approx(total))
