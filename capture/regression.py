"""Explains measured samples as a weighted sum of some groups' flips, seen through a supply.

A sample at phase p of cycle c is taken for

    sum over groups g and lags l of  weight[g] * response[p, l] * flips[g, c - l]

The response takes up the gain, its sign, the scope's delay and the supply's ringing.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

Floats = NDArray[np.float64]

FOLDS, _HELD_OUT = 16, 4
_MOST_STEPS, _SETTLED = 200, 1e-7
_RIDGE = 1e-9


@dataclass(frozen=True)
class Solution:
    weights: Floats
    """The largest is 1."""
    response: Floats
    """(lags, phases)."""


class Regression:
    """Keeps only sums of products, for each of some folds of the traces."""

    def __init__(self, groups: int, lags: int, phases: int) -> None:
        self._shape = groups, lags
        self._gram = np.zeros((FOLDS, groups * lags, groups * lags))
        self._cross = np.zeros((FOLDS, groups * lags, phases))
        self._squares, self._rows = np.zeros(FOLDS), np.zeros(FOLDS)

    def add(self, fold: int, flips: NDArray[np.float32], samples: NDArray[np.float32]) -> None:
        """(rows, groups * lags) and (rows, phases), both with a mean of zero."""
        self._gram[fold] += flips.T @ flips
        self._cross[fold] += flips.T @ samples
        self._squares[fold] += np.square(samples).sum(dtype=np.float64)
        self._rows[fold] += len(samples)

    def varies(self) -> NDArray[np.bool_]:
        """For each group: whether its flips differ between traces at all."""
        return np.asarray(self._gram.sum(axis=0).diagonal().reshape(self._shape).any(axis=1))

    def solve(self, *, without: int | None = None, weights: Floats | None = None) -> Solution:
        """By alternating least squares. Given the `weights`, it finds the response alone."""
        folds = [fold for fold in range(_HELD_OUT, FOLDS) if fold != without]
        gram = self._gram[folds].sum(axis=0).reshape(self._shape * 2)
        cross = self._cross[folds].sum(axis=0).reshape(*self._shape, -1)

        def with_response(weights: Floats) -> Solution:
            square = np.einsum("g,glhm,h->lm", weights, gram, weights)
            return Solution(
                weights, np.linalg.lstsq(square, weights @ cross.swapaxes(0, 1), None)[0]
            )

        if weights is not None:
            return with_response(weights)
        best = with_response(self.varies().astype(float))
        for _ in range(_MOST_STEPS):
            square = np.einsum("glhm,lm->gh", gram, best.response @ best.response.T)
            found = _non_negative(square, np.einsum("glp,lp->g", cross, best.response))
            last, best = best, with_response(found / (found.max() or 1))
            if np.abs(best.weights - last.weights).max() < _SETTLED:
                break
        return best

    def errors(self, solution: Solution) -> Floats:
        """The weights' standard errors, by leaving out one fold at a time."""
        others = np.array([self.solve(without=fold).weights for fold in range(_HELD_OUT, FOLDS)])
        # Each in the scale of the whole, or the largest would have no error.
        others *= solution.weights.sum() / others.sum(axis=1, keepdims=True).clip(_SETTLED)
        return np.asarray(others.std(axis=0) * np.sqrt(len(others) - 1))

    def explained(self, solution: Solution) -> float:
        """The share of the variance of the folds that `solve` never sees."""
        total = self._squares[:_HELD_OUT].sum()
        return float(1 - self._residue(solution) / total) if total else 0.0

    def noise(self, solution: Solution) -> float:
        """What is left of a held-out sample, as a standard deviation in flips of weight 1."""
        samples = self.held_out_rows * solution.response.shape[1]
        return float(np.sqrt(self._residue(solution) / samples) / np.linalg.norm(solution.response))

    @property
    def held_out_rows(self) -> int:
        return int(self._rows[:_HELD_OUT].sum())

    def _residue(self, solution: Solution) -> float:
        gram, cross = self._gram[:_HELD_OUT].sum(axis=0), self._cross[:_HELD_OUT].sum(axis=0)
        factors = np.kron(solution.weights[:, None], solution.response)
        removed = (factors * (2 * cross - gram @ factors)).sum()
        return max(0.0, float(self._squares[:_HELD_OUT].sum() - removed))


def is_held_out(fold: int) -> bool:
    return fold < _HELD_OUT


def _non_negative(square: Floats, cross: Floats) -> Floats:
    """Minimises w'Sw - 2w'c. No flip gives energy back."""
    if not (scale := square.trace()):
        return np.zeros(len(cross))
    root = np.linalg.cholesky(square / scale + _RIDGE * np.eye(len(cross)))
    return np.asarray(nnls(root.T, np.linalg.solve(root, cross / scale))[0])
