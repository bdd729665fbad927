"""HDF5 in any layout. It is written as eShard's: the array `traces` and the group `metadata`."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from leaklab._batch import TraceBatch
from leaklab._files.arrays import Array
from leaklab._files.contents import Contents, Format
from leaklab._files.errors import library_errors
from leaklab._files.hdf5_arrays import arrays_in, open_file
from leaklab._files.layout import Layout, data_of
from leaklab._files.named_arrays import OPTIONS, contents_of
from leaklab._files.naming import label_text, make_label
from leaklab._interrupts import interrupts_held
from leaklab._read_options import ReadOptions

_LABEL = "leaklab"
_CHUNK_BYTES = 256 << 10


def _arrays(path: Path, stack: ExitStack) -> dict[str, Array]:
    return arrays_in(open_file(path, stack), path)


def _read(path: Path, options: ReadOptions, stack: ExitStack) -> Contents:
    file = open_file(path, stack)
    with library_errors(path):
        label = file["metadata"].attrs.get(_LABEL) if "metadata" in file else None
    return contents_of(arrays_in(file, path), options, path, label)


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
        with interrupts_held(), _as_system_errors():
            if not self._datasets:
                self._start(batch, columns)
            for name, dataset in self._datasets.items():
                dataset.resize(len(dataset) + len(batch), axis=0)
                dataset[-len(batch) :] = columns[name]

    def close(self, *, complete: bool) -> None:
        with interrupts_held(), _as_system_errors():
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
def _as_system_errors() -> Iterator[None]:
    """h5py reports some failed writes as RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        raise OSError(str(error)) from None


FORMAT = Format(
    name="ets",
    suffixes=(".ets", ".h5", ".hdf5", ".hdf"),
    read=_read,
    arrays=_arrays,
    signature=rb"\x89HDF",
    options=OPTIONS,
    create=_Writer,
)
