"""The bare traces-by-samples array, as numpy stores it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from leaklab._batch import TraceBatch
from leaklab._errors import InputError


class NpyWriter:
    def __init__(self, path: Path, _provenance: Mapping[str, Any]) -> None:
        self._file = path.open("xb")
        self._traces = 0
        self._samples: int | None = None

    def append(self, batch: TraceBatch) -> None:
        if self._samples is None:
            self._samples = batch.samples.shape[1]
            self._write_header(batch)
        if batch.samples.shape[1] > self._samples:
            raise InputError("The traces differ in length, which .npy cannot hold. Use .zarr.")
        padding = self._samples - batch.samples.shape[1]
        rows = np.pad(batch.samples, ((0, 0), (0, padding))) if padding else batch.samples
        self._file.write(np.ascontiguousarray(rows).data)
        self._traces += len(batch)
        self._write_header(batch)

    def _write_header(self, batch: TraceBatch) -> None:
        """Numpy pads its header so that the first dimension can grow in place."""
        end = self._file.tell()
        self._file.seek(0)
        shape = (self._traces, self._samples)
        header = {"descr": batch.samples.dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(self._file, header)
        self._file.seek(max(end, self._file.tell()))

    def close(self) -> None:
        self._file.close()
