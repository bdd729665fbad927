"""How much likelier a guess's highest correlation is if the guess is right than if it is wrong.

A wrong guess shows the highest of many samples of noise. The right one shows that, or its leak.
How strong the leaks are is unknown, so a mixture of strengths is fitted to all parts together.
"""

import numpy as np
from scipy import special

from leaklab.analysis.arrays import Doubles

_STRENGTHS = np.array([0, 1.5, 2.5, 3.25, 4, 4.75, 5.5, 7, 10])
"""In standard errors of a correlation."""
_SPREADS = np.hypot(1, _STRENGTHS / 10)
_STEPS = 50
# Each strength counts as seen in this share of a part, so that none is ruled out.
_PRIOR_PARTS = 0.2


def log_odds(correlations: Doubles, traces: int, columns: int) -> Doubles:
    """From |correlations| below 1, as (parts, models, guesses), to (parts, guesses)."""
    sigmas = np.sqrt(max(traces - 3, 0)) * np.arctanh(correlations)  # Fisher's transformation
    of_noise = np.log(2 * columns) - sigmas**2 / 2

    def given(strength: float, spread: float) -> Doubles:
        distance = (sigmas - strength) / spread
        is_the_peak = -(distance**2) / 2 - np.log(spread) - of_noise
        return np.asarray(np.logaddexp(special.log_ndtr(distance), is_the_peak).sum(axis=1))

    odds = np.array(list(map(given, _STRENGTHS, _SPREADS)))
    of_parts = special.logsumexp(odds, axis=2)
    weights = np.ones((len(odds), 1))
    for _ in range(_STEPS):  # expectation and maximisation
        shares = special.softmax(of_parts + np.log(weights), axis=0)
        weights = shares.sum(axis=1, keepdims=True) + _PRIOR_PARTS
    return np.asarray(special.logsumexp(odds + np.log(weights)[:, :, None], axis=0))
