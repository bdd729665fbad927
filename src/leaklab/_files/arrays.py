"""An array whose role and direction are not known yet, as containers of named arrays hold them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from leaklab._files.contents import Rows
from leaklab._files.rows import Computed, as_one_row, joined, table_shape, transposed
from leaklab._files.scales import require_alike


@dataclass(frozen=True, kw_only=True)
class Array:
    """Nothing is read or checked until `rows` or `columns` is called.

    Attributes:
        columns: Its columns, as rows.
        any_way: Its format has no custom for which way traces run.
        chunks: How many rows, and how many columns, are stored together.
    """

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    rows: Callable[[], Rows]
    columns: Callable[[], Rows]
    any_way: bool = False
    chunks: tuple[int, ...] = (1, 1)
    provenance: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of_rows(cls, rows: Rows) -> Self:
        return cls(
            name=rows.name,
            shape=rows.shape,
            dtype=rows.dtype,
            rows=lambda: rows,
            columns=lambda: transposed(rows),
        )

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_vector(self) -> bool:
        return self.size in self.shape

    @property
    def is_numeric(self) -> bool:
        return self.dtype.kind in "biuf"

    def turned(self) -> Self:
        shape, chunks = self.shape[::-1], self.chunks[::-1]
        return replace(self, shape=shape, chunks=chunks, rows=self.columns, columns=self.rows)

    def as_one_row(self) -> Rows:
        """Of a vector."""
        return as_one_row(self.rows()) if self.shape[0] > 1 else self.rows()

    def per_trace(self, traces: int, *, in_columns: bool) -> Rows:
        """As data that go with traces, which lie in columns or in rows."""
        may_turn = in_columns or (self.any_way and self.shape[:1] != (traces,))
        return self.columns() if may_turn and self.shape[1:] == (traces,) else self.rows()


def sliced(
    name: str,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    take: Callable[[tuple[slice, ...]], NDArray[Any]],
) -> Array:
    """An array of a library that takes numpy's slices."""

    def rows() -> Rows:
        table = table_shape(name, shape)

        def read(part: range) -> NDArray[Any]:
            return take((slice(part.start, part.stop),)).reshape(len(part), table[1])

        return Computed(name, table, dtype, read)

    def columns() -> Rows:
        if len(shape) != 2:
            return transposed(rows())

        def read(part: range) -> NDArray[Any]:
            return take((slice(None), slice(part.start, part.stop))).T

        return Computed(name, (shape[1], shape[0]), dtype, read)

    return Array(name=name, shape=shape, dtype=dtype, rows=rows, columns=columns)


def stacked(name: str, vectors: Sequence[Array]) -> Array:
    """With one of the vectors in each row."""

    def rows() -> Rows:
        for vector in vectors:
            require_alike(vectors[0].name, vectors[0].provenance, vector.name, vector.provenance)
        return joined(name, [vector.as_one_row() for vector in vectors])

    return Array(
        name=name,
        shape=(len(vectors), vectors[0].size),
        dtype=vectors[0].dtype,
        rows=rows,
        columns=lambda: transposed(rows()),
        provenance=vectors[0].provenance,
    )
