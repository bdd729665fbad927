"""Gaussian templates with a pooled covariance, in the subspace of linear discriminant analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from leaklab._batch import map_in_order
from leaklab.analysis.arrays import Doubles, ratio, require_single_precision
from leaklab.analysis.wide_sums import gathered

# A simulation without noise has samples that the class, or other samples, decide exactly.
_SMALLEST_NOISE = 1e-4
_ROWS_AT_ONCE, _ROWS_FOR_ORIGIN = 1024, 15


@dataclass(frozen=True)
class Template:
    """Of one variable. After the projection, the noise is white and of unit variance."""

    points: NDArray[np.intp]
    centre: Doubles
    projection: Doubles
    """(points, dimensions)"""
    means: Doubles
    """(classes, dimensions)"""

    def log_likelihoods(self, samples: NDArray[Any]) -> Doubles:
        """(traces, classes), each row up to a constant."""
        projected = (samples[:, self.points] - self.centre) @ self.projection
        found = projected @ self.means.T
        found -= np.square(self.means).sum(axis=1) / 2
        return np.asarray(found)

    def probabilities(self, samples: NDArray[Any]) -> Doubles:
        found = self.log_likelihoods(samples)
        found -= found.max(axis=1, keepdims=True)
        np.exp(found, out=found)
        found /= found.sum(axis=1, keepdims=True)
        return found


class Scatter:
    """The sums that the templates of some variables are made from."""

    def __init__(self, points: Sequence[NDArray[np.intp]], classes: int, jobs: int = 1) -> None:
        self._points, self._jobs = points, jobs
        self._in_turn, ends = np.concatenate(points), np.cumsum([len(own) for own in points])
        self._turns = np.split(np.arange(ends[-1]), ends[:-1])
        self._union = np.unique(self._in_turn)
        self._places = [np.searchsorted(self._union, own) for own in points]
        self._origin = np.zeros(len(self._union))
        self._counts = np.zeros((len(points), classes))
        self._sums = [np.zeros((classes, len(own))) for own in points]
        # Where the variables share most of their points, one matrix serves them all.
        self._has_one_matrix = len(self._union) ** 2 <= sum(len(own) ** 2 for own in points)
        sizes = [len(self._union)] if self._has_one_matrix else map(len, points)
        self._products = [np.zeros((size, size)) for size in sizes]

    def add(self, samples: NDArray[Any], labels: NDArray[Any]) -> None:
        """(traces, samples) and (traces, variables)."""
        if len(samples) and not self._counts.any():
            first = np.sort(samples[:_ROWS_FOR_ORIGIN, self._union], axis=0)
            self._origin = first[len(first) // 2].astype(np.float64)
        for start in range(0, len(samples), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            self._add(samples[rows], labels[rows])

    def templates(self, dimensions: int | None = None) -> list[Template]:
        def of_variable(number: int) -> Template:
            places = self._places[number]
            products = self._products[0 if self._has_one_matrix else number]
            products = products[np.ix_(places, places)] if self._has_one_matrix else products
            mean, *rest = _fitted(self._counts[number], self._sums[number], products, dimensions)
            return Template(self._points[number], self._origin[places] + mean, *rest)

        return list(map_in_order(of_variable, range(len(self._points)), self._jobs))

    def _add(self, samples: NDArray[Any], labels: NDArray[Any]) -> None:
        """Single precision serves for these few rows, because they are measured from the origin."""
        if self._has_one_matrix:
            unused = np.zeros((1, len(self._union)))
            centred = gathered(samples, self._union, self._origin, 0 * labels[:, 0], unused)
            self._products[0] += centred.T @ centred

        points = self._points
        if len(self._in_turn) < samples.shape[1]:  # or each of a few points misses the cache
            samples, points = samples.take(self._in_turn, axis=1), self._turns

        def add_variable(number: int) -> None:
            origin, own = self._origin[self._places[number]], labels[:, number]
            centred = gathered(samples, points[number], origin, own, self._sums[number])
            self._counts[number] += np.bincount(own, minlength=self._counts.shape[1])
            if not self._has_one_matrix:
                self._products[number] += centred.T @ centred

        list(map_in_order(add_variable, range(len(self._points)), self._jobs))


def _fitted(
    counts: Doubles, sums: Doubles, products: Doubles, dimensions: int | None
) -> tuple[Doubles, Doubles, Doubles]:
    """The mean, the projection and the classes' projected means.

    With `dimensions`, they are the textbook's. Without, it keeps the directions in which the
    classes lie further apart than the errors of their means would put them, and shrinks those by
    that error (Gavish and Donoho, "Optimal Shrinkage of Singular Values", 2017).
    """
    counts, traces = counts[:, None], counts.sum()
    classes, points, mean = np.count_nonzero(counts), sums.shape[1], sums.sum(axis=0) / traces
    means = ratio(sums - counts * mean, counts)  # a class never seen is the average
    if not points:
        return mean, np.zeros((0, 0)), means
    require_single_precision(products.diagonal())
    total = products - traces * np.outer(mean, mean)
    weighted = means * np.sqrt(counts)
    between = weighted.T @ weighted
    floor = np.diag(_SMALLEST_NOISE * total.diagonal() / traces)
    within = (total - between) / (traces - classes) + floor
    if dimensions is None:
        edge = (np.sqrt(classes) + np.sqrt(points)) ** 2
        strengths, projection = linalg.eigh(between, within, subset_by_value=(edge, np.inf))
        scale = np.sqrt((strengths - classes - points) ** 2 - 4 * classes * points) / strengths
    else:
        strongest = (max(0, points - min(dimensions, classes - 1)), points - 1)
        projection, scale = linalg.eigh(between, within, subset_by_index=strongest)[1], np.ones(1)
    return mean, np.ascontiguousarray(projection), means @ projection * scale
