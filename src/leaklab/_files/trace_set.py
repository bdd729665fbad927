"""An open set of any format. Whatever it gives out has been checked here."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch, split
from leaklab._cache import digest
from leaklab._errors import InputError
from leaklab._files import limits
from leaklab._files.contents import ORIGINS, Contents, Rows
from leaklab._files.errors import not_finite, system_errors
from leaklab._files.scales import require_alike

_BATCH_BYTES = 8 << 20
_MAX_BATCH_BYTES = 32 << 20
_MAX_BATCH_TRACES = 1 << 16
_FLAGS = {"plaintext": "--plaintexts", "ciphertext": "--ciphertexts", "key": "--keys"}


class TraceSet:
    """A `TraceSource` that streams from disk. It is a context manager.

    Attributes:
        format: The format's name, such as "zarr".
        samples: How many each trace has.
        dtype: The samples' stored type, in native byte order.
        provenance: Its "origin" is "simulated", "measured" or "unknown".
        notes: What the user must be told with any result, such as segments left out.
        unread: The names of further data in the file, which a batch has no place for.
        inputs: Name to bytes per trace.
        outputs: Likewise.
    """

    reopen: "Callable[[], TraceSet]"

    def __init__(self, path: Path, format_name: str, contents: Contents, stack: ExitStack) -> None:
        self._traces, self.samples = contents.samples.shape
        _check_samples(contents.samples)
        for name, rows in (*contents.inputs.items(), *contents.outputs.items()):
            _check_data(rows, f"'{name}'", path, contents.samples.shape)
        if contents.classes is not None:
            _check_classes(contents.classes, path, contents.samples.shape)
        self.path, self.format, self._contents = path, format_name, contents
        stored = contents.samples.dtype
        self.dtype = np.dtype(np.uint8) if stored.kind == "b" else stored.newbyteorder("=")
        origin = contents.provenance.get("origin")
        self.provenance: Mapping[str, Any] = {
            # A file may hold NaN where JSON may not.
            **json.loads(json.dumps(contents.provenance), parse_constant=str),
            "origin": origin if origin in ORIGINS else "unknown",
        }
        self.notes = (*contents.notes, *contents.guesses, *_cautions(self.provenance))
        self.unread = tuple(contents.unread)
        self.has_classes = contents.classes is not None
        self.inputs = {name: rows.shape[1] for name, rows in contents.inputs.items()}
        self.outputs = {name: rows.shape[1] for name, rows in contents.outputs.items()}
        trace_bytes = self.samples * self.dtype.itemsize + sum(
            (*self.inputs.values(), *self.outputs.values())
        )
        fitting = min(_MAX_BATCH_TRACES, _BATCH_BYTES // trace_bytes)
        step = contents.chunk if contents.chunk * trace_bytes <= _MAX_BATCH_BYTES else 1
        self.batch_size = max(1, fitting // step) * step
        self._closed = False
        self._stack = stack.pop_all()

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker opens the same files for itself."""
        return _reopened, (self.reopen, self._fingerprint())

    def _fingerprint(self) -> str:
        """Its size, and its first, middle and last trace."""
        parts: list[str | bytes] = [repr((len(self), self.dtype, self.inputs, self.outputs))]
        for number in (0, len(self) // 2, len(self) - 1):
            batch = self.batch(range(number, number + 1))
            columns = (
                batch.samples,
                batch.classes,
                *batch.inputs.values(),
                *batch.outputs.values(),
            )
            parts += [column.tobytes() for column in columns if column is not None]
        return digest(parts)

    def __len__(self) -> int:
        return self._traces

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._contents.explain(error)
        self.close()

    def close(self) -> None:
        self._closed = True
        self._stack.close()

    def require_same_unit(self, other: "TraceSet") -> None:
        """Before their samples are compared."""
        require_alike(self.path, self.provenance, other.path, other.provenance)

    def batch(self, traces: range) -> TraceBatch:
        contents = self._contents
        return TraceBatch(
            traces.start,
            self.samples_of(traces),
            self.classes(traces) if self.has_classes else None,
            {name: self._bytes(rows, traces) for name, rows in contents.inputs.items()},
            {name: self._bytes(rows, traces) for name, rows in contents.outputs.items()},
        )

    def batches(self) -> Iterator[TraceBatch]:
        return map(self.batch, split(range(len(self)), self.batch_size))

    def samples_of(self, traces: range) -> NDArray[Any]:
        samples = self._read(self._contents.samples, traces).astype(self.dtype, copy=False)
        self._require_finite(samples, traces.start)
        return samples

    def classes(self, traces: range) -> NDArray[np.uint8]:
        """Without reading the samples."""
        if self._contents.classes is None:
            raise InputError(f"{self.path} has no classes. Pass them with --classes FILE.")
        return self._bytes(self._contents.classes, traces, signed=False)[:, 0]

    def data(self, name: str, traces: range) -> NDArray[np.uint8]:
        """One input, or else one output, without reading the samples."""
        self.require(name)
        return self._bytes({**self._contents.outputs, **self._contents.inputs}[name], traces)

    def require(self, name: str) -> None:
        """Raises unless the set has this input or output."""
        present = [*self.inputs, *self.outputs]
        if name not in present:
            has = f" It has: {', '.join(present)}." if present else ""
            remedy = f" Pass them with {_FLAGS[name]} FILE." if name in _FLAGS else ""
            wanted = f"{name}s" if name in _FLAGS else f"'{name}'"
            raise InputError(f"{self.path} has no {wanted}.{has}{remedy}")

    def _read(self, rows: Rows, traces: range) -> NDArray[Any]:
        if self._closed:
            raise ValueError(f"{self.path} is closed")
        if traces.step != 1 or not 0 <= traces.start <= traces.stop <= len(self):
            raise IndexError(f"{traces} is not within the {len(self)} traces of {self.path}")
        with system_errors(rows.name):
            return rows.read(traces)

    def _bytes(self, rows: Rows, traces: range, *, signed: bool = True) -> NDArray[np.uint8]:
        """With `signed`, int8 counts as bytes, as it does in Java."""
        values = self._read(rows, traces)
        if values.dtype.itemsize > 1 or not signed:
            wrong = ~((values >= 0) & (values <= 255) & (values == np.floor(values)))
            if wrong.any():
                trace, index = np.argwhere(wrong)[0]
                raise InputError(
                    f"{rows.name} has {values[trace, index]} for trace {traces.start + trace}, "
                    "which is no byte. Store whole numbers from 0 to 255."
                )
        return np.ascontiguousarray(values, np.uint8)

    def _require_finite(self, samples: NDArray[Any], first: int) -> None:
        if samples.dtype.kind == "f" and not (finite := np.isfinite(samples)).all():
            trace, sample = np.unravel_index(np.argmin(finite), finite.shape)
            what, remedy = not_finite(samples[trace, sample])
            raise InputError(
                f"{self.path} has {what} in trace {first + trace}, sample {sample} (counted from "
                f"0), which would hide a leak there. {remedy}"
            )


def _reopened(reopen: Callable[[], TraceSet], fingerprint: str) -> TraceSet:
    traces = reopen()
    if traces._fingerprint() != fingerprint:
        traces.close()
        raise InputError(
            f"{traces.path} holds other traces than on the machine that runs the test. Copy it "
            "again, with its side files."
        )
    return traces


def _cautions(provenance: Mapping[str, Any]) -> list[str]:
    """What a capture left to be said with any result. A file must not steer the terminal."""
    stored = provenance.get("cautions")
    texts = map(str, stored if isinstance(stored, list) else ())
    return ["".join(filter(str.isprintable, text)) for text in texts]


def _check_samples(rows: Rows) -> None:
    _require_real(rows)
    traces, samples = rows.shape
    if traces == 0 or samples == 0:
        raise InputError(
            f"{rows.name} is empty: it has {traces:,} traces of {samples:,} samples. "
            "Check how it was saved."
        )
    limits.require_at_most(limits.MAX_TRACES, traces, "traces", rows.name)
    limits.require_at_most(limits.MAX_SAMPLES, samples, "samples per trace", rows.name)


def _check_data(rows: Rows, what: str, path: Path, shape: tuple[int, int]) -> None:
    traces, samples = shape
    _require_real(rows)
    if rows.shape[0] != traces:
        turned = " It may be transposed." if rows.shape[1] == traces else ""
        if samples in rows.shape and not turned:
            turned = " The traces may lie in columns: see --array-traces and --csv-traces."
        raise InputError(
            f"{rows.name} has {rows.shape[0]:,} rows of {what}, and {path} has {traces:,} traces."
            f"{turned} Give one row for each trace."
        )
    limits.require_at_most(limits.MAX_DATA_BYTES, rows.shape[1], "bytes per trace", rows.name)


def _check_classes(rows: Rows, path: Path, shape: tuple[int, int]) -> None:
    _check_data(rows, "classes", path, shape)
    if rows.shape[1] != 1:
        raise InputError(
            f"{rows.name} has {rows.shape[1]:,} values per trace. Give one class for each trace: "
            "0 for random, 1 and up for fixed."
        )


def _require_real(rows: Rows) -> None:
    if rows.dtype.kind not in "biuf":
        kinds = {"c": "complex numbers", "S": "text", "U": "text", "V": "records"}
        raise InputError(
            f"{rows.name} holds {kinds.get(rows.dtype.kind, 'values')} of type {rows.dtype}. "
            "Save them as integers or real numbers."
        )
