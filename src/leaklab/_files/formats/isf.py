"""Tektronix's internal save format: a preamble as text, and then a curve."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from leaklab._errors import InputError
from leaklab._files.blobs import Blob, FileBlob
from leaklab._files.contents import Contents, Format
from leaklab._files.errors import damaged, foreign
from leaklab._files.rows import Strided
from leaklab._files.waveforms import no_samples_over_time, require_bytes, scaled, text_of
from leaklab._read_options import ReadOptions

_LONGEST_PREAMBLE = 8192
_CURVE = re.compile(rb":?CURVE? +(?:#([1-9])([0-9]{1,9}))?", re.I)
# A keyword may be written out. These are the parts that must be there.
_SETTING = re.compile(
    r'(?:^|[:;])\s*(BYT_N|BYT_O|BN_F|PT_F|WFI|XIN|YUN|YMU|YOF|YZE)\w* +(?:"([^"]*)"|([^;]*))', re.I
)
_KINDS = {"RI": "i", "RP": "u", "FP": "f"}
_ORDERS = {"MSB": ">", "LSB": "<"}


class _Curve(NamedTuple):
    settings: dict[str, str]
    offset: int
    size: int


def _read(path: Path, _options: ReadOptions, _stack: ExitStack) -> Contents:
    blob = FileBlob(path)
    curves, envelopes = [], 0
    for curve in _curves(blob):
        if curve.settings.get("PT_F", "Y").upper() == "Y":
            curves.append(curve)
        else:
            envelopes += 1
        if len(curves) > 1:
            raise InputError(f"{path} holds several waveforms. Save each in a file of its own.")
    if not curves:
        raise no_samples_over_time(path, "an envelope")
    settings, offset, size = curves[0]
    try:
        order, kind = _ORDERS[settings["BYT_O"].upper()], _KINDS[settings["BN_F"].upper()]
        dtype = np.dtype(f"{order}{kind}{int(settings['BYT_N'])}")
        gain, level, zero = (float(settings[name]) for name in ("YMU", "YOF", "YZE"))
        interval = float(settings.get("XIN", 0))
    except (KeyError, TypeError, ValueError):
        raise damaged(path, "its preamble does not say how samples are coded") from None
    if size % dtype.itemsize:
        raise damaged(path, f"its {size:,} bytes are no whole number of samples")
    channel = re.match(r"ch([0-9]+)", settings.get("WFI", ""), re.I)
    contents = scaled(
        Strided(blob, offset, size, (1, size // dtype.itemsize), dtype),
        gain,
        zero - level * gain,
        scope="Tektronix",
        unit=settings.get("YUN", "").replace("Volts", "V"),
        x_scale=interval,
        channel=channel and channel[1],
    )
    if envelopes:
        contents.unread.append("the envelope")
    return contents


def _curves(blob: Blob) -> Iterator[_Curve]:
    """Some scopes save an envelope after the samples."""
    start = 0
    while True:
        head = bytearray(min(_LONGEST_PREAMBLE, blob.size - start))
        blob.fill([(start, memoryview(head))])
        if start and not head.strip(b"\0\r\n; "):
            return
        if not (found := _CURVE.search(head)):
            if start:
                raise damaged(blob.name, f"{blob.size - start:,} bytes follow its curve")
            raise foreign(blob.name, "a whole Tektronix .isf waveform")
        if not found[1]:
            raise InputError(f"{blob.name} has no binary curve. Save it in binary, or as CSV.")
        digits = int(found[1])
        offset, size = start + found.start(2) + digits, int(found[2][:digits])
        require_bytes(blob, start := offset + size)
        pairs = _SETTING.findall(text_of(bytes(head[: found.start()])))
        yield _Curve({key.upper(): (a or b).strip() for key, a, b in pairs}, offset, size)


FORMAT = Format(name="isf", suffixes=(".isf",), read=_read, signature=rb":WFM", holds_nothing=True)
