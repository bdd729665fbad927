"""The lab's own format: a Zarr group, described in docs/trace-files.md."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch

FORMAT = "leaklab-traces"
VERSION = 1

_CHUNK_BYTES = 8 << 20
_MAX_CHUNK_TRACES = 1 << 16


def is_zarr(path: Path) -> bool:
    return (path / "zarr.json").is_file()


class ZarrWriter:
    """Writes a chunk of traces to every array, and only then counts them in `traces`."""

    def __init__(self, path: Path, provenance: Mapping[str, Any]) -> None:
        import zarr

        attributes = {"format": FORMAT, "version": VERSION, "traces": 0, "provenance": provenance}
        self._group = zarr.create_group(path, zarr_format=3, attributes=attributes)
        self._arrays: dict[str, Any] = {}
        self._committed = 0
        self._chunk = 0
        self._waiting: list[dict[str, NDArray[Any]]] = []

    def append(self, batch: TraceBatch) -> None:
        columns = {
            "samples": batch.samples,
            **({} if batch.classes is None else {"classes": batch.classes}),
            **{f"inputs/{name}": values for name, values in batch.inputs.items()},
            **{f"outputs/{name}": values for name, values in batch.outputs.items()},
        }
        if not self._arrays:
            self._create(columns)
        self._waiting.append(columns)
        self._commit(whole_chunks=True)

    def close(self) -> None:
        self._commit(whole_chunks=False)

    def _create(self, columns: Mapping[str, NDArray[Any]]) -> None:
        from zarr.codecs import BloscCodec

        # A power of two, so that batches fill chunks evenly.
        fitting = max(1, _CHUNK_BYTES // max(1, columns["samples"][0].nbytes))
        self._chunk = min(_MAX_CHUNK_TRACES, 1 << (fitting.bit_length() - 1))
        for name, values in columns.items():
            self._arrays[name] = self._group.create_array(
                name,
                shape=(0, *values.shape[1:]),
                chunks=(self._chunk, *(max(1, size) for size in values.shape[1:])),
                dtype=values.dtype,
                fill_value=0,
                compressors=BloscCodec(cname="zstd", clevel=1, shuffle="shuffle"),
            )

    def _commit(self, *, whole_chunks: bool) -> None:
        waiting = sum(len(columns["samples"]) for columns in self._waiting)
        count = waiting - waiting % self._chunk if whole_chunks else waiting
        if count == 0:
            return
        total, rest = self._committed + count, {}
        for name, array in self._arrays.items():
            values = _stack([columns[name] for columns in self._waiting], array.shape[1:])
            array.resize((total, *values.shape[1:]))
            array[self._committed : total] = values[:count]
            rest[name] = values[count:]
        self._committed, self._waiting = total, [rest]
        self._group.attrs["traces"] = total


def _stack(parts: list[NDArray[Any]], at_least: tuple[int, ...]) -> NDArray[Any]:
    """Joins rows, and ends the shorter ones in zeros."""
    if parts[0].ndim == 1:
        return np.concatenate(parts)
    width = max(*at_least, *(part.shape[1] for part in parts))
    padded = [
        part if part.shape[1] == width else np.pad(part, ((0, 0), (0, width - part.shape[1])))
        for part in parts
    ]
    return np.concatenate(padded)
