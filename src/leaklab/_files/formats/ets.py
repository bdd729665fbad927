"""eShard's trace set: HDF5 with the array `traces` and the group `metadata`."""

import math
import posixpath
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch
from leaklab._errors import InputError
from leaklab._files import limits
from leaklab._files.blobs import FileBlob
from leaklab._files.contents import Contents, Format, Rows
from leaklab._files.errors import damaged, foreign, library_errors
from leaklab._files.layout import Layout, data_of
from leaklab._files.naming import add_fields, choose_array, label_text, make_label, standard_name
from leaklab._files.rows import Computed, table_shape
from leaklab._read_options import ReadOptions

_LABEL = "leaklab"
_CHUNK_BYTES = 256 << 10


def _read(path: Path, options: ReadOptions, stack: ExitStack) -> Contents:
    import h5py

    FileBlob(path).head(1)  # the system's reason for a refusal is clearer than HDF5's
    if not h5py.is_hdf5(path):
        raise foreign(path, "an HDF5 file, as an .ets set must be")
    with library_errors(path):
        file = stack.enter_context(_open(path))
        dataset = file[_find_samples(file, options.array, path)]
        if dataset.ndim < 2:
            raise InputError(f"{dataset.name} in {path} is no table. Name one with --array NAME.")
        contents = Contents(samples=_rows(dataset, path), chunk=(dataset.chunks or (1,))[0])
        metadata = file.get(posixpath.join(dataset.parent.name, "metadata"))
        fields = {}
        for name, source, field in _members(metadata):
            kind = source.dtype[field].base if field else source.dtype
            wanted = standard_name(name) or (kind == np.uint8 and source.ndim in (1, 2))
            if wanted and kind.kind in "biuf":
                fields[name] = _rows(source, path, field)
            else:
                contents.unread.append(name)
        label = None if metadata is None else metadata.attrs.get(_LABEL)
    add_fields(contents, fields, path, label)
    return contents


def _open(path: Path) -> Any:
    import h5py

    try:
        return h5py.File(path, "r", locking="best-effort")
    except OSError as error:
        if isinstance(error, BlockingIOError) or "already open" in str(error):
            raise InputError(
                f"{path} is open in another program, or that program crashed. "
                "Close it there, or repair it with `h5clear -s`."
            ) from None
        if "truncated" in str(error):
            raise damaged(path, "it is truncated") from None
        raise


def _find_samples(file: Any, wanted: str | None, path: Path) -> str:
    import h5py

    name = wanted or "traces"
    if isinstance(file.get(name), h5py.Dataset):
        return name
    names: list[str] = []
    file.visit(names.append)
    tables = [name for name in names if getattr(file.get(name), "ndim", 0) >= 2]
    return choose_array([name for name in tables if "metadata/" not in name], wanted, path)


def _members(metadata: Any) -> Iterator[tuple[str, Any, str | None]]:
    """Each name, its array, and its field if the array is one of records."""
    import h5py

    if isinstance(metadata, h5py.Group):
        for name, member in metadata.items():
            if isinstance(member, h5py.Dataset):
                yield name, member, None
    elif metadata is not None:
        for name in metadata.dtype.names or ():
            yield name, metadata, name


def _rows(dataset: Any, path: Path, field: str | None = None) -> Rows:
    name = f"{dataset.name.lstrip('/')} in {path}"
    _require_stored(dataset, name)
    dtype = dataset.dtype[field] if field else dataset.dtype
    shape = table_shape(name, (*dataset.shape, *dtype.shape))
    source = dataset.fields(field) if field else dataset

    def read(rows: range) -> NDArray[Any]:
        with _interrupts_held(), library_errors(name):
            values: NDArray[Any] = source[rows.start : rows.stop]
        return values.reshape(len(rows), shape[1])

    return Computed(name, shape, dtype.base, read)


def _require_stored(dataset: Any, name: str) -> None:
    """HDF5 reads whatever was never written as zeros, which would pass for quiet traces."""
    if dataset.is_virtual or dataset.external:
        raise InputError(f"{name} refers to other files. Copy the data in with `h5repack`.")
    if dataset.chunks:
        chunk_bytes = math.prod(dataset.chunks) * dataset.dtype.itemsize
        limits.require_at_most(limits.MAX_CHUNK_BYTES, chunk_bytes, "bytes per chunk", name)
        counts = (
            -(-size // step) for size, step in zip(dataset.shape, dataset.chunks, strict=True)
        )
        whole = dataset.id.get_num_chunks() >= math.prod(counts)
    else:
        whole = dataset.id.get_storage_size() >= math.prod(dataset.shape)
    if not whole:
        raise InputError(
            f"{name} declares the shape {dataset.shape}, but not all of it was ever written. "
            "Resize it to the traces that were."
        )


class _Writer:
    def __init__(self, path: Path, provenance: Mapping[str, Any]) -> None:
        import h5py

        # Without a chunk cache, a full disk fails the write itself and not the closing.
        self._file = h5py.File(path, "x", rdcc_nbytes=0, locking="best-effort")
        self._provenance = provenance
        self._layout: Layout | None = None
        self._datasets: dict[str, Any] = {}
        self.notes: list[str] = []

    def append(self, batch: TraceBatch) -> None:
        self._layout = self._layout or Layout.of(batch)
        columns = {"traces": self._layout.padded(batch, ".ets"), **data_of(batch)}
        with _interrupts_held(), _as_system_errors():
            if not self._datasets:
                self._start(batch, columns)
            for name, dataset in self._datasets.items():
                dataset.resize(len(dataset) + len(batch), axis=0)
                dataset[-len(batch) :] = columns[name]

    def close(self, *, complete: bool) -> None:
        with _interrupts_held(), _as_system_errors():
            self._file.close()

    def _start(self, batch: TraceBatch, columns: Mapping[str, NDArray[Any]]) -> None:
        label = make_label(batch, self._provenance, {})
        metadata = self._file.create_group("metadata")
        metadata.attrs[_LABEL] = label_text(label)
        metadata.attrs["origin"] = self._provenance.get("origin", "unknown")
        places = {"traces": "traces", **{f"metadata/{k}": v for k, v in label.names.items()}}
        for stored, ours in places.items():
            row = columns[ours][0]
            self._datasets[ours] = self._file.create_dataset(
                stored,
                shape=(0, *row.shape),
                maxshape=(None, *row.shape),
                chunks=(min(4096, max(1, _CHUNK_BYTES // row.nbytes)), *row.shape),
                dtype=row.dtype,
            )


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Ctrl-C waits for the block's end. In h5py's weakref callbacks, Python would discard it."""
    on_main = threading.current_thread() is threading.main_thread()
    if not (on_main and callable(signal.getsignal(signal.SIGINT))):
        yield
        return
    arrived: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _frame: arrived.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if arrived:
            signal.raise_signal(signal.SIGINT)


@contextmanager
def _as_system_errors() -> Iterator[None]:
    """h5py reports some failed writes as RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        raise OSError(str(error)) from None


FORMAT = Format(
    name="ets", suffixes=(".ets", ".h5", ".hdf5"), read=_read, options=("array",), create=_Writer
)
