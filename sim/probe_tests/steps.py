"""Names each cycle by its instruction and occurrence, so that traces of any timing line up."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab.core.timeline import Timeline


class Steps(NamedTuple):
    """A row for each triggered cycle."""

    names: NDArray[np.uint64]
    pcs: NDArray[np.uint32]
    is_repeat: NDArray[np.bool_]
    """Its instruction has already run since the last anchor: it is in a loop that varies."""
    is_last: NDArray[np.bool_]
    """Of its instruction's cycles."""


def anchors_of(timelines: Sequence[Timeline]) -> NDArray[np.uint32]:
    """The instructions that run equally often in each of these."""
    counted = [
        np.unique(triggered.pc[triggered.retires], return_counts=True) for triggered in timelines
    ]
    common = set.intersection(*({*zip(pcs, counts, strict=True)} for pcs, counts in counted))
    return np.array([pc for pc, _ in common], np.uint32)


def steps_in(
    triggered: Timeline, anchors: NDArray[np.uint32], histories: NDArray[np.uint64]
) -> Steps:
    """Occurrences count from the last anchor, so a delay shifts nothing beyond the next one.

    A stall counts to the instruction that waits, and cycles count back from its last. Unlike
    `histories` make unlike steps, so that common paths do not dilute what a rare one leaks.
    """
    retired = np.flatnonzero(triggered.retires)
    pcs = triggered.pc[retired]
    is_anchor = np.isin(pcs, anchors, kind="table")
    last_anchor = np.maximum.accumulate(np.where(is_anchor, np.arange(len(pcs)), 0))
    places = mixed(mixed(pcs, _occurrences(pcs))[last_anchor], pcs)
    occurrences = _occurrences(places)
    cycles = np.arange(len(triggered))
    owner = np.minimum(np.searchsorted(retired, cycles), len(retired) - 1)
    names = mixed(mixed(mixed(places, occurrences), histories)[owner], retired[owner] - cycles)
    return Steps(names, pcs[owner], occurrences[owner] > 0, triggered.retires)


def mixed(first: NDArray[Any], second: NDArray[Any] | int) -> NDArray[np.uint64]:
    """A hash of each pair, by two rounds of multiplying and shifting."""
    value = first.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    value += np.asarray(second).astype(np.uint64) + np.uint64(1)
    for _ in range(2):
        value = (value ^ value >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return value


def _occurrences(values: NDArray[Any]) -> NDArray[np.intp]:
    """How many equal ones come before each."""
    order = np.argsort(values, kind="stable")
    counts = np.empty(len(values), np.intp)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts
