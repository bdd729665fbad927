"""The base multiplication of ML-KEM, on the first 16 coefficients of the key and of a known u.

Each pair of coefficients gives h0 = f0 u0 + f1 u1 gamma and h1 = f0 u1 + f1 u0 modulo q. Single
products need only q guesses, but cannot tell f0 from f1, nor, before their reduction, f from 2 f.
So they make a short list for each pair, and h0 and h1 then choose two of its entries.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import unknown_name
from leaklab.analysis.aes import Bytes
from leaklab.analysis.standing import Attacks, Standing
from leaklab.analysis.targets.base import AttackTarget, Values, model_tables

MODULUS, COEFFICIENTS = 3329, 16
_PAIRS = COEFFICIENTS // 2
_GAMMAS = np.array(
    [pow(17, 2 * int(f"{i:07b}"[::-1], 2) + 1, MODULUS) for i in range(_PAIRS)], np.uint32
)
_GUESSES = np.arange(MODULUS, dtype=np.uint32)
_WEIGHTS = model_tables("hw", values=1 << 12)[0]
_SHIFTS = 1 << np.arange(12)
"""Their products cannot be told from u, so they are always listed."""
# Beside those, each of two coefficients may tie with 10 of its doubles and halves.
_SHORT_LIST = 48
_MODELS = {"products": 3, "reduced": 2}

_Numbers = NDArray[Any]


def coefficients(rows: Bytes) -> _Numbers:
    """(traces, coefficients), from two bytes each."""
    return np.atleast_2d(np.ascontiguousarray(rows)).view("<u2").astype(np.uint32) % MODULUS


def _results(
    f0: _Numbers, f1: _Numbers, u0: _Numbers, u1: _Numbers, gamma: _Numbers
) -> tuple[_Numbers, _Numbers]:
    """h0 and h1."""
    return (f0 * u0 + f1 * (u1 * gamma % MODULUS)) % MODULUS, (f0 * u1 + f1 * u0) % MODULUS


class BaseMultiplication(AttackTarget):
    """A template is of one coefficient's product with the same one of u, modulo q."""

    name = "mlkem-basemul"
    data: str = "u"
    data_bytes = 2 * COEFFICIENTS
    key_sizes = (2 * COEFFICIENTS,)
    classes, shares_add = MODULUS, True

    def __init__(self, model: str | None) -> None:
        self.model = model or next(iter(_MODELS))
        if self.model not in _MODELS:
            raise unknown_name(f"model for {self.name},", self.model, _MODELS)
        self.shape = (COEFFICIENTS, _MODELS[self.model], MODULUS)

    def hypotheses(self, values: Values) -> _Numbers:
        """The two parts of a pair have the same."""
        return np.repeat(_Products(self).hypotheses(values), 2, axis=1)

    def intermediates(self, values: Values) -> _Numbers:
        return (coefficients(values[self.data])[:, :, None] * _GUESSES % MODULUS).astype(np.uint16)

    def true_intermediates(self, values: Values, keys: Bytes) -> _Numbers:
        return np.asarray(
            (coefficients(values[self.data]) * coefficients(keys) % MODULUS).astype(np.uint16)
        )

    def results(self, values: Values, keys: Bytes) -> _Numbers:
        """(traces, coefficients): h."""
        f, u = coefficients(keys), coefficients(values[self.data])
        h = _results(f[:, ::2], f[:, 1::2], u[:, ::2], u[:, 1::2], _GAMMAS)
        return np.stack(h, axis=2).reshape(-1, COEFFICIENTS).astype(np.uint16)

    def correlate(self, attack: Callable[[AttackTarget], Attacks]) -> Attacks:
        by_products = attack(_Products(self))
        listed = _short_lists(by_products[0][-1])
        runs = zip(by_products, attack(_Pairs(self, listed)), strict=True)
        return [[_joined(*both, listed) for both in zip(*run, strict=True)] for run in runs]


class _Products(AttackTarget):
    """A part is a pair, and a guess is either of its coefficients.

    u is public and leaks by itself, which would favour guesses of few bits. So a hypothesis is only
    what the bits of u0, u1 and their XOR do not explain.
    """

    def __init__(self, whole: BaseMultiplication) -> None:
        self.name, self.model, self.data = whole.name, whole.model, whole.data
        self.shape = (_PAIRS, *whole.shape[1:])

    def hypotheses(self, values: Values) -> _Numbers:
        u = coefficients(values[self.data or ""]).reshape(-1, 2)
        found = _bits(u) @ _explained(self.model)
        found = np.subtract(_weights(u, self.model), found, out=found).reshape(-1, *self.shape)
        found[..., _SHIFTS] = 0
        return np.asarray(found)


def _weights(u: _Numbers, model: str) -> _Numbers:
    """From (rows, 2), for each model and guess."""
    products = u[:, :, None] * _GUESSES
    if model == "reduced":
        return np.asarray(_WEIGHTS.take(products % MODULUS).reshape(len(u), -1))
    # One takes the other's place in the multiplier.
    words = np.concatenate([products, products[:, :1] ^ products[:, 1:]], axis=1)
    return np.asarray(_WEIGHTS.take(words >> 12) + _WEIGHTS.take(words & 0xFFF)).reshape(len(u), -1)


def _bits(u: _Numbers, *others: _Numbers) -> _Numbers:
    words = np.column_stack([u, u[:, 0] ^ u[:, 1], *others])
    bits = (words[:, :, None] >> np.arange(12) & 1).reshape(len(u), -1)
    return np.column_stack([bits, np.ones(len(u))]).astype(np.float32)


def _every_coefficient() -> _Numbers:
    """Pairs in which each of the two takes every value."""
    return np.column_stack([_GUESSES, np.random.default_rng(0).permutation(_GUESSES)])


@cache
def _explained(model: str) -> _Numbers:
    """The weights of a least-squares fit."""
    u = _every_coefficient()
    return np.asarray(np.linalg.pinv(_bits(u)) @ _weights(u, model), np.float32)


class _Pairs(AttackTarget):
    """A guess is two places in the pair's short list.

    Small coefficients would predict u0 + u1 or u0 - u1, which go with the public distance between
    the two. So here too a hypothesis is only what the public bits do not explain.
    """

    shape = (_PAIRS, 2, _SHORT_LIST**2)

    def __init__(self, whole: BaseMultiplication, listed: _Numbers) -> None:
        self.name, self.model, self.data = whole.name, whole.model, whole.data
        self._f0, self._f1 = _pairs_of(listed.astype(np.uint32))
        u = _every_coefficient()
        self._explained = [
            np.linalg.pinv(self._public(u, pair)) @ self._weights(u, pair) for pair in range(_PAIRS)
        ]

    def hypotheses(self, values: Values) -> _Numbers:
        pairs = coefficients(values[self.data or ""]).reshape(-1, _PAIRS, 2)
        found = np.empty((len(pairs), _PAIRS, 2 * _SHORT_LIST**2), np.float32)
        for pair, u in enumerate(pairs.swapaxes(0, 1)):
            found[:, pair] = self._weights(u, pair) - self._public(u, pair) @ self._explained[pair]
        return found.reshape(-1, *self.shape)

    def _weights(self, u: _Numbers, pair: int) -> _Numbers:
        h = _results(self._f0[pair], self._f1[pair], u[:, :1], u[:, 1:], _GAMMAS[pair])
        return np.asarray(_WEIGHTS.take(np.hstack(h)), np.float32)

    def _public(self, u: _Numbers, pair: int) -> _Numbers:
        twisted = u[:, 1] * _GAMMAS[pair] % MODULUS
        return _bits(u, twisted, twisted ^ u[:, 0])


def _short_lists(standing: Standing) -> _Numbers:
    """(pairs, entries). With a zero, h would be as public as a product with a power of two."""
    scores = standing.scores.copy()
    scores[:, _SHIFTS], scores[:, 0] = np.inf, -np.inf
    return np.argsort(-scores, axis=1, kind="stable")[:, :_SHORT_LIST]


def _pairs_of(listed: _Numbers) -> tuple[_Numbers, _Numbers]:
    return np.repeat(listed, _SHORT_LIST, axis=1), np.tile(listed, _SHORT_LIST)


def _joined(products: Standing, pairs: Standing, listed: _Numbers) -> Standing:
    """For each coefficient. Where no pair stands above the noise, the products' scores remain."""
    # The lists come from all traces, so an earlier attack counts only what it would have listed.
    is_listed = (listed[:, :, None] == _short_lists(products)[:, None, :]).any(axis=2)
    counts = np.logical_and(*_pairs_of(is_listed))
    scores = np.where(counts, pairs.scores, 0).reshape(_PAIRS, _SHORT_LIST, _SHORT_LIST)
    places = np.arange(_SHORT_LIST)
    with_best_partner = (
        places * _SHORT_LIST + scores.argmax(axis=2),
        scores.argmax(axis=1) * _SHORT_LIST + places,
    )
    is_confirmed = np.asarray((pairs.above_noise & counts).any(axis=1))

    def merged(first: _Numbers, second: _Numbers) -> _Numbers:
        rows = np.repeat(first[:, None], 2, axis=1)
        rows[is_confirmed] = 0
        for pair in np.flatnonzero(is_confirmed):
            for half, chosen in enumerate(with_best_partner):
                rows[pair, half, listed[pair]] = (second * counts)[pair, chosen[pair]]
        return rows.reshape(COEFFICIENTS, -1)

    curves = None
    if pairs.curves is not None and products.curves is not None:
        curves = np.repeat(
            np.where(is_confirmed[:, None, None], pairs.curves, products.curves), 2, 0
        )
    return Standing(
        products.traces,
        merged(products.scores, pairs.scores),
        merged(products.fits, pairs.fits),
        merged(np.zeros_like(products.above_noise), pairs.above_noise),
        merged(products.samples, pairs.samples),
        merged(products.lags, pairs.lags),
        curves,
    )


TARGETS = {BaseMultiplication.name: BaseMultiplication}
