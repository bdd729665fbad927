"""Inspector's trace set: a header, and then one record for each trace."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch
from leaklab._errors import InputError
from leaklab._files import sample_types
from leaklab._files.blobs import FileBlob
from leaklab._files.contents import Contents, Format
from leaklab._files.errors import damaged, truncated
from leaklab._files.layout import Layout, data_of
from leaklab._files.naming import add_fields, label_text, make_label, standard_name
from leaklab._files.rows import Strided
from leaklab._read_options import ReadOptions

_CUSTOMARY = {"inputs/plaintext": "INPUT", "outputs/ciphertext": "OUTPUT", "inputs/key": "KEY"}
_EXAMPLE = "--trs-data plaintext:16,ciphertext:16"
_LIKELY_LAYOUTS = {16: "--trs-data plaintext:16", 48: f"{_EXAMPLE},key:16"}


def _read(path: Path, options: ReadOptions, _stack: ExitStack) -> Contents:
    from leaklab._files.trs_header import read_header

    blob = FileBlob(path)
    header = read_header(blob)
    data_at = header.size + header.title_bytes
    record = header.title_bytes + header.data_bytes + header.samples * header.dtype.itemsize
    declared = header.size + header.traces * record
    if declared > blob.size:
        raise truncated(path, declared, blob.size)
    if declared < blob.size:
        raise damaged(
            path, f"{blob.size - declared:,} bytes follow the {header.traces:,} traces it declares"
        )
    shape = (header.traces, header.samples)
    samples = Strided(blob, data_at + header.data_bytes, record, shape, header.dtype)
    contents = Contents(
        samples=samples,
        provenance=header.provenance,
    )
    if options.sample_type is not None:
        contents.samples = replace(samples, dtype=_stated_type(options.sample_type, samples))
    elif header.label is None and header.dtype.kind == "i":
        _mend_wrapping(samples, contents)
    spans: Mapping[str, range | None] = header.fields
    if options.trs_data is not None:
        spans = _parse_layout(options.trs_data, header.data_bytes, path)
    elif not spans and header.data_bytes:
        spans = _old_layout(header.data_bytes, path, contents.guesses)
    fields = {}
    for name, span in spans.items():
        if not span:
            contents.unread.append(name)
        elif span.stop > header.data_bytes:
            raise damaged(path, f"its field {name} lies outside a trace's data")
        else:
            size = (header.traces, len(span))
            fields[name] = Strided(blob, data_at + span.start, record, size, np.dtype(np.uint8))
    add_fields(contents, fields, path, header.label)
    return contents


def _stated_type(name: str, samples: Strided) -> np.dtype[Any]:
    dtype, stored = sample_types.named_type(name), samples.dtype
    if dtype != stored and (stored.kind == "f" or dtype != sample_types.other_sign(stored)):
        raise InputError(
            f"{samples.name} holds {stored.name} samples, which cannot be read as {name}. "
            "--sample-type can only change their sign."
        )
    return dtype


def _mend_wrapping(samples: Strided, contents: Contents) -> None:
    """Inspector's integers are signed. Jlsca and others write unsigned ones in the same coding."""
    codes = sample_types.first_traces(samples)
    if not sample_types.crowds_at_both_ends(codes):
        return
    bounds, unsigned = np.iinfo(samples.dtype), sample_types.other_sign(samples.dtype)
    seen = f"The samples of {samples.name} crowd at both {bounds.min} and {bounds.max}"
    if sample_types.plainly_wraps(codes):
        contents.samples = replace(samples, dtype=unsigned)
        contents.guesses.append(
            f"{seen} and wrap around, so they are read as unsigned. If that is wrong, pass "
            f"--sample-type {samples.dtype.name}."
        )
    else:
        contents.guesses.append(
            f"{seen}. If they are unsigned, and wrap around, pass --sample-type {unsigned.name}."
        )


def _old_layout(size: int, path: Path, notes: list[str]) -> dict[str, range]:
    if size % 2:
        notes.append(
            f"{path} has {size} bytes of unnamed data per trace, which are not read. "
            f"Name them as in {_EXAMPLE}."
        )
        return {}
    half = size // 2
    other = _LIKELY_LAYOUTS.get(size, _EXAMPLE)
    notes.append(
        f"{path} does not name its data, so the split is guessed: {half} bytes of plaintext and "
        f"then {half} of ciphertext. If that is wrong, name it as in {other}."
    )
    return {"plaintext": range(half), "ciphertext": range(half, size)}


def _parse_layout(text: str, size: int, path: Path) -> dict[str, range]:
    spans, offset = {}, 0
    for part in text.strip(" ,").split(","):
        found = re.fullmatch(r"\s*([A-Za-z]\w*)\s*[:=]\s*([0-9]{1,9})\s*", part)
        if not found or int(found[2]) == 0:
            raise InputError(f"--trs-data takes NAME:BYTES, not '{part}'. Write it as {_EXAMPLE}.")
        name = standard_name(found[1]) or found[1]
        if name in spans:
            raise InputError(f"--trs-data gives '{name}' twice. Remove one.")
        if name.lower() != "skip":
            spans[name] = range(offset, offset + int(found[2]))
        offset += int(found[2])
    if offset > size:
        raise InputError(
            f"--trs-data names {offset} bytes, and {path} has {size} per trace. Correct the sizes."
        )
    return spans


class _Writer:
    def __init__(self, path: Path, provenance: Mapping[str, Any]) -> None:
        self._file = path.open("xb")
        self._provenance = provenance
        self._layout: Layout | None = None
        self._traces = 0
        self._rounding = 0.0
        self.notes: list[str] = []

    def append(self, batch: TraceBatch) -> None:
        data = [values.reshape(len(batch), -1) for values in data_of(batch).values()]
        if self._layout is None:
            self._layout = Layout.of(batch)
            self._label = make_label(batch, self._provenance, _CUSTOMARY)
            self._fields = {k: v.shape[1] for k, v in zip(self._label.names, data, strict=True)}
            self._write_header(self._layout)
        samples = self._coded(self._layout.padded(batch, ".trs"))
        self._file.write(np.hstack([*data, samples.view(np.uint8)]).tobytes())
        self._traces += len(batch)

    def close(self, *, complete: bool) -> None:
        with self._file:
            if complete and self._layout:
                self._file.seek(0)
                self._write_header(self._layout)
        if self._rounding:
            self.notes.append(
                f".trs holds float32, so samples were rounded, by at most {self._rounding:.3g}. "
                ".zarr and .ets keep them exactly."
            )

    def _coded(self, samples: NDArray[Any]) -> NDArray[Any]:
        with np.errstate(over="ignore"):
            coded = np.ascontiguousarray(samples, _coding(samples.dtype))
        if not np.can_cast(samples.dtype, coded.dtype):
            error = np.abs(coded - samples) if samples.dtype.kind == "f" else coded != samples
            worst = error.max()
            if worst and (samples.dtype.kind != "f" or not np.isfinite(worst)):
                trace, sample = np.unravel_index(error.argmax(), error.shape)
                raise InputError(
                    f"Trace {self._traces + trace} has {samples[trace, sample]} at sample "
                    f"{sample}, which does not fit the {coded.dtype} of .trs. Use .zarr or .ets."
                )
            self._rounding = max(self._rounding, float(worst))
        return coded

    def _write_header(self, layout: Layout) -> None:
        from leaklab._files.trs_header import encode_header

        text = f"Written by leaklab. Origin: {self._provenance.get('origin', 'unknown')}."
        coding, label = _coding(layout.dtype), label_text(self._label)
        self._file.write(
            encode_header(self._traces, layout.samples, coding, self._fields, label, text)
        )


def _coding(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The format has no unsigned type, and nothing wider than 32 bits."""
    if dtype.kind == "f":
        return np.dtype("<f4")
    return np.dtype(next((name for name in ("<i1", "<i2") if np.can_cast(dtype, name)), "<i4"))


FORMAT = Format(
    name="trs",
    suffixes=(".trs",),
    read=_read,
    holds_nothing=True,
    options=("trs_data", "sample_type"),
    create=_Writer,
)
