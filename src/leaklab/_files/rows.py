"""Kinds of `Rows` that several formats share."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import split
from leaklab._errors import InputError
from leaklab._files.blobs import Blob, Spool
from leaklab._files.contents import Contents, Rows

_BLOCK_BYTES = 8 << 20
# Reading over a gap this small is cheaper than another system call.
_SMALL_GAP_BYTES = 8 << 10
_LONGEST_KEY_BYTES = 64


@dataclass(frozen=True)
class Computed:
    """Rows that a function gives."""

    name: str
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    function: Callable[[range], NDArray[Any]]

    def read(self, rows: range) -> NDArray[Any]:
        return self.function(rows)


@dataclass(frozen=True)
class Strided:
    """Rows that start `stride` bytes apart in a blob."""

    blob: Blob
    offset: int
    stride: int
    shape: tuple[int, int]
    dtype: np.dtype[Any]

    @property
    def name(self) -> str:
        return self.blob.name

    def read(self, rows: range) -> NDArray[Any]:
        size = self.shape[1] * self.dtype.itemsize
        raw = np.empty((len(rows), size), np.uint8)
        if raw.size == 0:
            return np.empty((len(rows), self.shape[1]), self.dtype)
        start = self.offset + rows.start * self.stride
        if size == self.stride:
            self.blob.fill([(start, raw.reshape(-1).data)])
        elif self.stride - size > _SMALL_GAP_BYTES:
            self.blob.fill((start + i * self.stride, row.data) for i, row in enumerate(raw))
        else:
            for part in split(range(len(rows)), max(1, _BLOCK_BYTES // self.stride)):
                block = np.empty((len(part), self.stride), np.uint8)
                wanted = block.reshape(-1)[: block.size - self.stride + size]
                self.blob.fill([(start + part.start * self.stride, wanted.data)])
                raw[part.start : part.stop] = block[:, :size]
        return raw.view(self.dtype)


def column_major(blob: Blob, offset: int, shape: tuple[int, int], dtype: np.dtype[Any]) -> Rows:
    def read(rows: range) -> NDArray[Any]:
        start, stride = offset + rows.start * dtype.itemsize, shape[0] * dtype.itemsize
        return Strided(blob, start, stride, (shape[1], len(rows)), dtype).read(range(shape[1])).T

    return Computed(blob.name, shape, dtype, read)


def transposed(source: Rows) -> Rows:
    """For a source that knows no better way: each read goes through all of it."""

    def read(rows: range) -> NDArray[Any]:
        parts = [source.read(part)[:, rows.start : rows.stop].copy() for part in _blocks(source)]
        return np.concatenate(parts).T

    return Computed(source.name, (source.shape[1], source.shape[0]), source.dtype, read)


def spooled(source: Rows, spool: Spool) -> Rows:
    """A copy, which lasts when the source is closed."""
    start = spool.size
    for part in _blocks(source):
        spool.append(source.read(part).astype(source.dtype, copy=False).tobytes())
    copy = Strided(spool, start, _row_bytes(source), source.shape, source.dtype)
    return Computed(source.name, source.shape, source.dtype, copy.read)


def _row_bytes(source: Rows) -> int:
    return source.shape[1] * source.dtype.itemsize


def _blocks(source: Rows) -> Iterator[range]:
    return split(range(source.shape[0]), max(1, _BLOCK_BYTES // max(1, _row_bytes(source))))


def first_rows(source: Rows, count: int) -> Rows:
    return Computed(source.name, (count, source.shape[1]), source.dtype, source.read)


def repeated(source: Rows, count: int) -> Rows:
    """One row, for every trace."""
    row = source.read(range(1))
    shape = (count, source.shape[1])
    return Computed(source.name, shape, row.dtype, lambda rows: row.repeat(len(rows), axis=0))


def spread_single_values(contents: Contents) -> None:
    """Files often hold one key for all traces, or one trace's data, as a row or as a vector."""
    traces = contents.samples.shape[0]
    for name, data in (contents.inputs | contents.outputs).items():
        if name == "key" or traces == 1:
            if data.shape[1] == 1 and traces != data.shape[0] <= _LONGEST_KEY_BYTES:
                data = as_one_row(data)
            if data.shape[0] == 1 != traces and data.shape[1] <= _LONGEST_KEY_BYTES:
                data = repeated(data, traces)
            (contents.outputs if name in contents.outputs else contents.inputs)[name] = data


def joined(name: str, parts: Sequence[Rows]) -> Rows:
    """The parts, one below the other."""
    width = parts[0].shape[1]
    for part in parts:
        if part.shape[1] != width:
            raise InputError(
                f"{part.name} has {part.shape[1]:,} values per trace, and {parts[0].name} has "
                f"{width:,}. Keep them in separate sets."
            )
        if part.dtype.kind not in "biuf":
            raise InputError(f"{part.name} holds values of type {part.dtype}. Save real numbers.")
    if len(parts) == 1:
        return parts[0]
    starts = [0, *accumulate(part.shape[0] for part in parts)]
    dtype = np.result_type(*{part.dtype for part in parts})

    def read(rows: range) -> NDArray[Any]:
        values = np.empty((len(rows), width), dtype)
        at = rows.start
        while at < rows.stop:
            index = bisect_right(starts, at) - 1
            stop = min(rows.stop, starts[index + 1])
            wanted = range(at - starts[index], stop - starts[index])
            values[at - rows.start : stop - rows.start] = parts[index].read(wanted)
            at = stop
        return values

    return Computed(name, (starts[-1], width), dtype, read)


def table_shape(name: str, shape: Sequence[int]) -> tuple[int, int]:
    """Rows by columns. A vector is one column, and further axes of length 1 are ignored."""
    if not shape or sum(size != 1 for size in shape[1:]) > 1:
        raise InputError(
            f"{name} has the shape {tuple(shape)}. Save it with two dimensions, one row per trace."
        )
    return shape[0], math.prod(shape[1:])


def as_one_row(column: Rows) -> Rows:
    """A vector that stands for a single trace or key."""

    def read(rows: range) -> NDArray[Any]:
        return column.read(range(column.shape[0])).reshape(1, -1)[: len(rows)]

    return Computed(column.name, (1, column.shape[0]), column.dtype, read)
