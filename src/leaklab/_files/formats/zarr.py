"""The lab's own format: a Zarr group, which docs/trace-files.md specifies."""

import math
from bisect import bisect_right
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from numpy.typing import NDArray
from pydantic import BaseModel, NonNegativeInt, StringConstraints, ValidationError

from leaklab._batch import split
from leaklab._errors import InputError
from leaklab._files import limits
from leaklab._files.contents import Contents, Format
from leaklab._files.errors import damaged, foreign, library_errors
from leaklab._files.rows import table_shape
from leaklab._files.zarr_writer import FORMAT_NAME, VERSION, ZarrWriter
from leaklab._read_options import ReadOptions

_Name = Annotated[str, StringConstraints(pattern=r"^[^/.][^/]*$")]
_Widths = list[tuple[NonNegativeInt, NonNegativeInt]]


class _Attributes(BaseModel):
    traces: NonNegativeInt
    complete: bool
    provenance: dict[str, Any]
    widths: _Widths = []
    inputs: list[_Name] = []
    outputs: list[_Name] = []
    classes: bool = False


class _Array:
    """The committed rows of one array. Zarr reads a lost chunk as zeros, so this checks first."""

    def __init__(self, group: Any, root: Path, member: str, traces: int, widths: _Widths) -> None:
        self.name = str(root / member)
        self._folder = (root / member).absolute()
        if not (self._folder / "zarr.json").is_file():
            raise damaged(root, f"its array '{member}' is missing")
        with library_errors(self.name):
            self._array = group[member]
            stored, width = table_shape(self.name, self._array.shape)
            self.dtype, self.chunks = self._array.dtype, self._array.shards or self._array.chunks
        if self._array.ndim > 2 or 0 in self.chunks:
            raise damaged(self.name, "its shape or its chunks are not those of a trace set")
        self._widths = widths or [(0, width)]
        self.shape = (traces, self._widths[-1][1])
        if stored < traces or width < self.shape[1]:
            raise damaged(self.name, f"it is smaller than the {traces:,} traces that are declared")
        limits.require_at_most(limits.MAX_SAMPLES, width, "values per trace", self.name)
        chunk_bytes = math.prod(self.chunks) * self.dtype.itemsize
        limits.require_at_most(limits.MAX_CHUNK_BYTES, chunk_bytes, "bytes per chunk", self.name)
        self._require_chunks(range(traces - 1, traces))

    def read(self, rows: range) -> NDArray[Any]:
        self._require_chunks(rows)
        with library_errors(f"{self.name}, in traces {rows.start:,} to {rows.stop - 1:,},"):
            if self._array.ndim == 1:
                values: NDArray[Any] = self._array[rows.start : rows.stop][:, None]
            else:
                values = self._array[rows.start : rows.stop, : self.shape[1]]
        return values

    def _require_chunks(self, rows: range) -> None:
        for part in split(rows, self.chunks[0]):
            step = bisect_right(self._widths, part.start, key=lambda pair: pair[0]) - 1
            for column in range(0, self._widths[step][1], self.chunks[-1]):
                index = (part.start // self.chunks[0], column // self.chunks[-1])
                key = self._array.metadata.encode_chunk_key(index[: self._array.ndim])
                if not (self._folder / key).is_file():
                    raise damaged(self.name, f"chunk {key}, with trace {part.start:,}, is missing")


def _read(path: Path, _options: ReadOptions, _stack: ExitStack) -> Contents:
    import zarr

    if not (path / "zarr.json").is_file():
        raise foreign(path, "a leaklab trace set, which is a folder with a zarr.json")
    size = (path / "zarr.json").stat().st_size
    limits.require_at_most(limits.MAX_HEADER_BYTES, size, "bytes of attributes", path)
    with library_errors(path):
        group = zarr.open(path.absolute(), mode="r", zarr_format=3)
    declared = _attributes(path, group.attrs.asdict())
    if declared.traces == 0:
        raise InputError(f"{path} holds no traces. If it is being written, try again later.")
    limits.require_at_most(limits.MAX_TRACES, declared.traces, "traces", path)

    def data(member: str) -> _Array:
        return _Array(group, path, member, declared.traces, [])

    samples = _Array(group, path, "samples", declared.traces, declared.widths)
    unfinished = (
        f"{path} is still being written, or was cut short. "
        f"Its {declared.traces:,} committed traces are read."
    )
    return Contents(
        samples=samples,
        classes=data("classes") if declared.classes else None,
        inputs={name: data(f"inputs/{name}") for name in declared.inputs},
        outputs={name: data(f"outputs/{name}") for name in declared.outputs},
        provenance=declared.provenance,
        notes=[] if declared.complete else [unfinished],
        chunk=samples.chunks[0],
    )


def _attributes(path: Path, stored: dict[str, Any]) -> _Attributes:
    if stored.get("format") != FORMAT_NAME:
        raise InputError(
            f"{path} is Zarr data but no leaklab trace set. Save its traces as .npy instead."
        )
    if stored.get("version") != VERSION:
        raise InputError(
            f"{path} has format version {stored.get('version')}, and this leaklab reads version "
            f"{VERSION}. Upgrade leaklab."
        )
    try:
        return _Attributes.model_validate(stored)
    except ValidationError as error:
        name = error.errors()[0]["loc"][0]
        raise damaged(path, f"its attribute '{name}' is missing or wrong") from None


FORMAT = Format(
    name="zarr", suffixes=(".zarr",), read=_read, create=ZarrWriter, grows_in_place=True
)
