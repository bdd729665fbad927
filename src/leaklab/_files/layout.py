"""The per-trace arrays of a batch, as writers see them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch
from leaklab._errors import InputError


def data_of(batch: TraceBatch) -> dict[str, NDArray[np.uint8]]:
    """Everything but the samples, named as in the lab's own format."""
    data = {}
    for group, arrays in (("inputs", batch.inputs), ("outputs", batch.outputs)):
        for name, values in arrays.items():
            data[f"{group}/{name}"] = values
    if batch.classes is not None:
        data["classes"] = batch.classes
    return data


@dataclass(frozen=True)
class Layout:
    """What the first batch of a set fixes for all others."""

    samples: int
    dtype: np.dtype[Any]
    data: dict[str, tuple[int, ...]]

    @classmethod
    def of(cls, batch: TraceBatch) -> Self:
        data = {name: values.shape[1:] for name, values in data_of(batch).items()}
        return cls(batch.samples.shape[1], batch.samples.dtype, data)

    def require_same(self, batch: TraceBatch) -> None:
        """But for the number of samples. A silent cast or a missing array would spoil the set."""
        count = len(batch.samples)
        shapes = {name: values.shape for name, values in data_of(batch).items()}
        expected = {name: (count, *row) for name, row in self.data.items()}
        if batch.samples.dtype != self.dtype or shapes != expected:
            raise ValueError(f"a batch has {batch.samples.dtype} and {shapes}; the set has {self}")

    def padded(self, batch: TraceBatch, suffix: str) -> NDArray[Any]:
        """The samples, for a format whose traces cannot grow."""
        missing = self.samples - batch.samples.shape[1]
        if missing < 0:
            raise InputError(f"The traces differ in length, which {suffix} cannot hold. Use .zarr.")
        return np.pad(batch.samples, ((0, 0), (0, missing))) if missing else batch.samples
