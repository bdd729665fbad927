"""Which steps the traces of each class passed through."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leaklab.sim.probe_tests.steps import Steps


@dataclass(frozen=True)
class Visits:
    """A row for each step, in the order of their names."""

    steps: Steps
    counts: NDArray[np.int64]
    """(steps, classes)"""
    first: NDArray[np.int64]
    """The class and number of a trace that has it."""

    @staticmethod
    def of(steps: Steps, classes: int, trace_class: int, trace: int, times: int) -> "Visits":
        counts = np.zeros((len(steps.names), classes), np.int64)
        counts[:, trace_class] = times
        return Visits(steps, counts, np.tile([trace_class, trace], (len(counts), 1)))

    @staticmethod
    def joined(parts: Sequence["Visits"]) -> "Visits":
        columns = [np.concatenate(column) for column in zip(*(p.steps for p in parts), strict=True)]
        _, firsts, rows = np.unique(columns[0], return_index=True, return_inverse=True)
        all_counts = np.concatenate([part.counts for part in parts])
        counts = np.column_stack([np.bincount(rows, column) for column in all_counts.T])
        first = np.concatenate([part.first for part in parts])[firsts]
        return Visits(
            Steps(*(column[firsts] for column in columns)), counts.astype(np.int64), first
        )

    def rows_of(self, names: NDArray[np.uint64]) -> NDArray[np.intp]:
        return np.searchsorted(self.steps.names, names)
