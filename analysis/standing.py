"""Where an attack of any kind stands after some traces."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab.analysis.arrays import Doubles

# Guesses that are equivalent differ by the rounding of single precision alone.
_ROUNDING = 1e-5
_DECISIVE_LEAD = np.log(1000)


@dataclass(frozen=True)
class Standing:
    """The arrays are (parts, guesses)."""

    traces: int
    scores: Doubles
    """What the user is shown."""
    fits: Doubles
    """Log-likelihoods, in the order of the scores."""
    above_noise: NDArray[np.bool_]
    samples: NDArray[np.int64]
    lags: NDArray[np.int64]
    curves: NDArray[np.float32] | None = None
    """(parts, 2, points): of each best guess, and the envelope of the others."""

    @property
    def best(self) -> NDArray[np.intp]:
        return np.asarray(self.fits.argmax(axis=1))

    @property
    def undetermined(self) -> NDArray[np.bool_]:
        """The parts whose best guesses tie."""
        return np.asarray(self._ties(self.best).sum(axis=1) > 1)

    @property
    def clear(self) -> NDArray[np.bool_]:
        """The parts with one best guess, which noise does not explain."""
        return np.asarray(self._of(self.best, self.above_noise)[:, 0] & ~self.undetermined)

    @property
    def ruled_out(self) -> NDArray[np.bool_]:
        """The guesses that are far less likely than a best one which noise does not explain."""
        is_behind = self.fits < self._of(self.best, self.fits) - _DECISIVE_LEAD
        return np.asarray(
            is_behind & ~self._ties(self.best) & self._of(self.best, self.above_noise)
        )

    def ranks(self, right: NDArray[Any]) -> NDArray[np.int64]:
        """1 is best. A tie counts against the right guess, so knowing nothing never ranks well."""
        is_better = self.scores > self._of(right, self.scores)
        return np.asarray((is_better | self._ties(right)).sum(axis=1))

    def level_fits(self, guesses: NDArray[Any]) -> Doubles:
        """The fits, with those of the guesses that tie with these made equal."""
        return np.where(self._ties(guesses), self._of(guesses, self.fits), self.fits)

    def extended(self, inner: "Standing", parts: slice) -> "Standing":
        arrays: dict[str, Any] = {
            name: np.concatenate([ours, getattr(inner, name)[parts]])
            for name in (field.name for field in fields(self))
            if isinstance(ours := getattr(self, name), np.ndarray)
        }
        return replace(self, **arrays)

    def knowing_nothing(self) -> "Standing":
        flat = np.zeros_like(self.scores)
        return replace(self, scores=flat, fits=flat, above_noise=flat > 0)

    def _ties(self, guesses: NDArray[Any]) -> NDArray[np.bool_]:
        own = self._of(guesses, self.scores)
        return np.asarray(np.abs(self.scores - own) <= _ROUNDING * np.abs(own) + _ROUNDING**2)

    @staticmethod
    def _of(guesses: NDArray[Any], array: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(array[np.arange(len(array)), guesses][:, None])


Attacks = list[list[Standing]]
"""For the attack on all traces, and then each repeat: how it stood on the way, and at its end."""
