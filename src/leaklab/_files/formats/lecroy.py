"""A Teledyne LeCroy waveform or sequence, by the template LECROY_2_3."""

import struct
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from leaklab._files.blobs import FileBlob
from leaklab._files.contents import Contents, Format
from leaklab._files.errors import damaged, foreign
from leaklab._files.rows import Strided
from leaklab._files.waveforms import no_samples_over_time, require_bytes, scaled, text_of
from leaklab._read_options import ReadOptions

# A reply to a remote command starts with the command and a length.
_LONGEST_PREFIX = 64
_DESCRIPTOR_BYTES = 346
_OTHER_RECORDS = {2: "a histogram", 3: "a graph", 4: "a filter", 5: "a spectrum", 6: "extrema"}


def _read(path: Path, _options: ReadOptions, _stack: ExitStack) -> Contents:
    blob = FileBlob(path)
    head = blob.head(_LONGEST_PREFIX + _DESCRIPTOR_BYTES)
    if (start := head.find(b"WAVEDESC", 0, _LONGEST_PREFIX)) < 0:
        raise foreign(path, "a LeCroy waveform, nor a list of numbers")
    require_bytes(blob, start + _DESCRIPTOR_BYTES)
    order = "<" if head[start + 34] else ">"

    def field(offset: int, kind: str) -> Any:
        return struct.unpack_from(order + kind, head, start + offset)[0]

    if not field(16, "16s").startswith(b"LECROY_2_"):
        raise foreign(path, "a LeCroy waveform of template 2")
    if record := _OTHER_RECORDS.get(field(316, "H")):
        raise no_samples_over_time(path, record)
    # The descriptor, the user's text, trigger times and reserved blocks come before the samples.
    *before, first_bytes, second_bytes = struct.unpack_from(order + "8I", head, start + 36)
    code_bytes, count, segments = field(32, "H") + 1, field(116, "I"), field(144, "I") or 1
    fits = code_bytes <= 2 and count * code_bytes == first_bytes and count % segments == 0
    if not fits or before[0] < _DESCRIPTOR_BYTES:
        raise damaged(path, f"{count:,} samples in {segments:,} segments do not fit its lengths")
    offset = start + sum(before)
    require_bytes(blob, end := offset + first_bytes + second_bytes)
    if blob.size - end > _LONGEST_PREFIX:
        raise damaged(path, f"{blob.size - end:,} bytes follow the waveform that it declares")
    shape, dtype = (segments, count // segments), np.dtype(f"{order}i{code_bytes}")
    contents = scaled(
        Strided(blob, offset, first_bytes // segments, shape, dtype),
        field(156, "f"),
        -field(160, "f"),
        scope=text_of(field(76, "16s")),
        unit=text_of(field(196, "48s")),
        x_scale=float(str(np.float32(field(176, "f")))),
        channel=str(source + 1) if (source := field(344, "H")) < 8 else None,
    )
    if second_bytes:
        contents.unread.append("the second array")
    return contents


FORMAT = Format(
    name="lecroy", suffixes=(".trc",), read=_read, signature=rb".{,56}WAVEDESC", holds_nothing=True
)
