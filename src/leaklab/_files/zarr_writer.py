"""Writes the lab's own format, which docs/trace-files.md specifies."""

import json
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch
from leaklab._files.layout import data_of

FORMAT_NAME = "leaklab-traces"
VERSION = 1

_CHUNK_BYTES = 8 << 20
_MAX_CHUNK_TRACES = 1 << 16
# A board takes hours to fill a chunk, so a slow source also commits by the clock.
_SECONDS_BETWEEN_COMMITS = 2.0


def attributes_of(path: Path) -> dict[str, Any] | None:
    """None unless the folder is one of our sets."""
    try:
        attributes = json.loads((path / "zarr.json").read_bytes())["attributes"]
        return dict(attributes) if attributes["format"] == FORMAT_NAME else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def is_our_set(path: Path) -> bool:
    return attributes_of(path) is not None


class ZarrWriter:
    """Writes a chunk of every array, and only then counts its traces in the attributes.

    Zarr replaces each file in one step, so a reader, or a crash, sees only whole commits.
    """

    def __init__(self, path: Path, provenance: Mapping[str, Any], kept: int | None = None) -> None:
        """Each commit stores `provenance` as it then is.

        With `kept`, the folder exists. A set in it is continued, or if `kept` is 0, emptied.
        """
        import zarr

        self._provenance = provenance
        attributes: dict[str, Any] = {
            "format": FORMAT_NAME,
            "version": VERSION,
            "traces": 0,
            "complete": False,
            "provenance": dict(provenance),
        }
        self._arrays: dict[str, Any] = {}
        self._chunk: dict[str, NDArray[Any]] = {}
        self._chunk_start = self._filled = self._committed = 0
        self._widths: list[list[int]] = []
        self._committed_at = time.monotonic()
        self._committing = False
        self.notes: list[str] = []
        if kept is None or not is_our_set(path):
            path.mkdir(exist_ok=kept is not None)
            self._group = zarr.create_group(path, zarr_format=3, attributes=attributes)
            return
        self._group = zarr.open_group(path.absolute(), mode="r+", zarr_format=3)
        if kept:
            self._reopen(self._group.attrs.asdict())
            return
        self._group.attrs.put(attributes)
        for member in path.iterdir():
            if member.is_dir():
                shutil.rmtree(member)

    def append(self, batch: TraceBatch) -> None:
        columns = {"samples": batch.samples, **data_of(batch)}
        if not self._chunk:
            self._start(batch, columns)
        if (extra := batch.samples.shape[1] - self._chunk["samples"].shape[1]) > 0:
            self._chunk["samples"] = np.pad(self._chunk["samples"], ((0, 0), (0, extra)))
        size, traces, taken = len(self._chunk["samples"]), len(batch), 0
        while taken < traces:
            count = min(traces - taken, size - self._filled)
            for name, values in columns.items():
                rows = self._chunk[name][self._filled : self._filled + count]
                if name == "samples" and extra < 0:
                    rows = rows[:, :extra]
                rows[:] = values[taken : taken + count]
            self._filled += count
            taken += count
            if self._filled == size:
                self._commit()
        if time.monotonic() - self._committed_at > _SECONDS_BETWEEN_COMMITS:
            self._commit()

    def close(self, *, complete: bool) -> None:
        # After an interrupted commit, zarr's own thread may still be writing the same files.
        if not self._committing:
            self._commit()
            if complete:
                self._describe(complete=True)

    def _describe(self, **attributes: Any) -> None:
        self._group.update_attributes({**attributes, "provenance": dict(self._provenance)})

    def _reopen(self, stored: Mapping[str, Any]) -> None:
        """Goes on after the last commit. Rows past it are written over."""
        import zarr

        self._names = {key: stored[key] for key in ("inputs", "outputs", "classes")}
        members = [f"{group}/{name}" for group in ("inputs", "outputs") for name in stored[group]]
        if stored["classes"]:
            members.append("classes")
        with zarr.config.set({"array.write_empty_chunks": True}):  # an array does not store it
            for name in ("samples", *members):
                self._arrays[name] = self._group[name]
        self._widths, self._committed = stored["widths"], stored["traces"]
        size = self._arrays["samples"].chunks[0]
        self._filled = self._committed % size
        self._chunk_start = self._committed - self._filled
        for name, array in self._arrays.items():
            self._chunk[name] = np.zeros((size, *array.shape[1:]), array.dtype)
            self._chunk[name][: self._filled] = array[self._chunk_start : self._committed]

    def _start(self, batch: TraceBatch, columns: Mapping[str, NDArray[Any]]) -> None:
        from zarr.codecs import BloscCodec, Crc32cCodec

        # A power of two, so that batches fill chunks evenly.
        fitting = _CHUNK_BYTES // max(1, *(values[0].nbytes for values in columns.values()))
        size = min(_MAX_CHUNK_TRACES, 1 << (max(1, fitting).bit_length() - 1))
        for name, values in columns.items():
            self._arrays[name] = self._group.create_array(
                name,
                shape=(0, *values.shape[1:]),
                chunks=(size, *(max(1, width) for width in values.shape[1:])),
                dtype=values.dtype,
                fill_value=0,
                compressors=[BloscCodec(cname="zstd", clevel=1, shuffle="shuffle"), Crc32cCodec()],
                # Otherwise a chunk of zeros could not be told from a lost one.
                config={"write_empty_chunks": True},
            )
        self._names = {
            "inputs": list(batch.inputs),
            "outputs": list(batch.outputs),
            "classes": batch.classes is not None,
        }
        self._chunk = {
            name: np.zeros((size, *values.shape[1:]), values.dtype)
            for name, values in columns.items()
        }

    def _commit(self) -> None:
        total = self._chunk_start + self._filled
        if total == self._committed:
            return
        self._committing = True
        for name, array in self._arrays.items():
            values = self._chunk[name][: self._filled]
            array.resize((total, *values.shape[1:]))
            array[self._chunk_start : total] = values
        size, width = self._chunk["samples"].shape
        if not self._widths or self._widths[-1][1] != width:
            self._widths.append([self._chunk_start, width])
        self._describe(traces=total, widths=self._widths, complete=False, **self._names)
        self._committed, self._committed_at = total, time.monotonic()
        if self._filled == size:
            self._chunk["samples"].fill(0)
            self._chunk_start, self._filled = total, 0
        self._committing = False
