"""A Tektronix waveform or FastFrame set, in versions 1 to 3 of its file format."""

import re
import struct
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from leaklab._errors import InputError
from leaklab._files.blobs import FileBlob
from leaklab._files.contents import Contents, Format
from leaklab._files.errors import damaged
from leaklab._files.rows import Strided
from leaklab._files.waveforms import no_samples_over_time, require_bytes, scaled, text_of
from leaklab._read_options import ReadOptions


class _Offsets(NamedTuple):
    """Where the header describes the vertical axis, the horizontal one, and the first frame."""

    vertical: int
    horizontal: int
    frame: int
    end: int


_SIGNATURE = rb"(\x0f\x0f|\xf0\xf0):WFM#00([123])"
_VERSIONS = {
    b"1": _Offsets(166, 478, 804, 820),
    b"2": _Offsets(168, 480, 806, 822),
    b"3": _Offsets(168, 488, 822, 838),
}
_CODES = dict(enumerate(("i2", "i4", "u4", "u8", "f4", "f8", "u1", "i1")))
_VECTOR, _PLAIN_SAMPLES = 2, 0


def _read(path: Path, _options: ReadOptions, _stack: ExitStack) -> Contents:
    blob = FileBlob(path)
    head = blob.head(_VERSIONS[b"3"].end)
    if not (signature := re.match(_SIGNATURE, head)):
        raise InputError(
            f"{path} is not a Tektronix waveform of version 1 to 3. Rigol's .wfm and others are "
            "not read: export them as CSV."
        )
    order, at = "<" if head[0] == 0x0F else ">", _VERSIONS[signature[2]]
    require_bytes(blob, at.end)

    def field(offset: int, kind: str) -> Any:
        return struct.unpack_from(order + kind, head, offset)[0]

    if field(122, "I") > _VECTOR or field(at.vertical + 76, "I") != _PLAIN_SAMPLES:
        raise no_samples_over_time(path, "digital lines, a pixel map, or pairs of values")
    code = _CODES.get(field(at.vertical + 72, "I"))
    if code is None or (dtype := np.dtype(order + code)).itemsize != field(15, "B"):
        raise damaged(path, "its type of sample is unknown")
    # Each frame has further samples before and after, for the scope to interpolate with.
    start, stop, stride = struct.unpack_from(order + "3I", head, at.frame)
    first, frames = field(16, "I"), field(72, "I") + 1
    if not start <= stop <= stride or (stop - start) % dtype.itemsize or first < at.end:
        raise damaged(path, "its offsets contradict each other")
    require_bytes(blob, first + frames * stride)
    has_summary = frames > 1 and signature[2] != b"1" and field(154, "H") != 0
    traces = min(frames - has_summary, field(150, "I") or frames)
    contents = scaled(
        Strided(blob, first + start, stride, (traces, (stop - start) // dtype.itemsize), dtype),
        field(at.vertical, "d"),
        field(at.vertical + 8, "d"),
        scope="Tektronix",
        unit=text_of(field(at.vertical + 20, "20s")).replace("Volts", "V"),
        x_scale=field(at.horizontal, "d"),
    )
    if has_summary:
        contents.notes.append(f"{path}: the last frame sums up the others, so it is left out.")
    if missing := frames - has_summary - traces:
        contents.notes.append(f"{path}: {missing:,} frames were never acquired, and are left out.")
    return contents


FORMAT = Format(
    name="wfm", suffixes=(".wfm",), read=_read, signature=_SIGNATURE, holds_nothing=True
)
