"""A user's own way to split a value into shares and to join them, in Python."""

import hashlib
import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from leaklab._errors import InputError
from leaklab._random import BLOCK, derive_key, from_planes, random_bytes, random_planes, to_planes
from leaklab._ranges import Rows, WordRange, picked, random_values
from leaklab.kernels.affine import AffineMap, find_affine

_SEED_BYTES = 16
_MOST_RANDOM_BYTES = 1 << 24
_ROUND_TRIPS = 64


class _Randomness:
    """Gives `first`, and then a stream that depends on the seed."""

    def __init__(self, first: bytes = b"", seed: bytes = b"") -> None:
        self._first, self._seed, self.used = first, seed, 0

    def __call__(self, size: int) -> bytes:
        start, self.used = self.used, self.used + size
        if size < 0 or self.used > _MOST_RANDOM_BYTES:
            raise ValueError(f"it asks for {self.used:,} random bytes")
        given = self._first[start : self.used]
        if len(given) == size:
            return given
        return given + hashlib.shake_128(self._seed + b"%d" % start).digest(size - len(given))


class Encoding:
    """Where it is affine, its matrix stands in for it: in the engines as in the prover."""

    def __init__(
        self, code: Any, subject: str, size: int, shares: int, within: WordRange | None
    ) -> None:
        """`code` has the two functions, and `subject` names it in errors."""
        self._code, self._subject, self._within = code, subject, within
        self._size, self._shares = size, shares
        if not all(callable(getattr(code, name, None)) for name in ("split", "join")):
            raise InputError(
                f"{subject} must be a class with the functions split(value, shares, random) and "
                "join(shares)."
            )
        if inspect.isfunction(code.split) and "self" in inspect.signature(code.split).parameters:
            self._code = self._instance()
        random = _Randomness()
        self.share_bytes = len(self._listed(self._values[-1].tobytes(), random)[0])
        self.random_bytes = random.used
        self._digest = self._check_round_trips()

    def __repr__(self) -> str:
        return f"Encoding({self._digest})"

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(self._digest)

    def split(self, values: Rows, key: bytes | None, blocks: range) -> Rows:
        """As planes. Without a key, all traces get the same randomness: zeros, if those will do."""
        if self.affine:
            planes = np.pad(to_planes(values), ((0, 0), (0, 8 * self.random_bytes), (0, 0)))
            if key and self.random_bytes:
                planes[:, 8 * self._size :] = random_planes(key, blocks, self.random_bytes)
            return self.affine.of_planes(planes)
        seeds = random_bytes(key, blocks, _SEED_BYTES) if key else values[:, :0]
        first = b"" if key else bytes(self.random_bytes)
        shared = (
            self._split(value.tobytes(), _Randomness(first, seed.tobytes()))
            for value, seed in zip(values, seeds, strict=True)
        )
        return to_planes(_rows(list(shared)))

    def join(self, shared: Rows) -> Rows:
        if self._affine_join:
            return self._affine_join.of_rows(shared)
        return _rows([self._join(row.tobytes()) for row in shared]).reshape(-1, self._size)

    @cached_property
    def affine(self) -> AffineMap | None:
        """From the value and the random bytes to all shares."""

        def split(inputs: bytes) -> bytes:
            random = _Randomness(inputs[self._size :])
            shared = self._split(inputs[: self._size], random)
            if random.used != self.random_bytes:
                raise InputError("it rejects some randomness")
            return shared

        bits = list(range(8 * (self._size + self.random_bytes)))
        if within := self._within:
            word = 8 * within.word_bytes
            bits = [bit for bit in bits if bit >= 8 * self._size or bit % word < within.stored_bits]
        return _affine(split, bits, np.hstack([self._values, _telling_rows(self.random_bytes, 2)]))

    @cached_property
    def is_perfect(self) -> bool:
        """All shares but any one are known to be independent of the value."""
        shares = range(self._shares)
        return all(self._hides([other for other in shares if other != left]) for left in shares)

    def require_masking(self) -> None:
        """One share alone must say nothing of the value."""
        for share in range(self._shares if self._shares > 1 else 0):
            if not self._hides([share]) if self.affine else self._seems_to_show[share]:
                raise InputError(
                    f"{self._subject} is no masking: share {share} alone depends on the value. "
                    "Mask all of it with bytes from random()."
                )

    def _hides(self, shares: list[int]) -> bool:
        width = 8 * self.share_bytes
        bits = (share * width + bit for share in shares for bit in range(width))
        return self.affine is not None and self.affine.hides(bits, 8 * self._size)

    @cached_property
    def _seems_to_show(self) -> list[bool]:
        """By a chi-squared test of each byte, far beyond chance. Finer flaws show as leaks."""
        counts = []
        for number in (0, 1, -1):
            values = np.tile(self._values[number], (BLOCK, 1))
            shared = from_planes(self.split(values, derive_key(number, "masking"), range(1)))
            counts.append(np.array([np.bincount(column, minlength=256) for column in shared.T]))
        first, others = counts[0], np.array(counts[1:])
        spread = ((others - first) ** 2 / np.maximum(others + first, 1)).sum(axis=2)
        bins = (others + first > 0).sum(axis=2)
        shows = (spread > bins + 10 * np.sqrt(bins) + 50).any(axis=0)
        return list(shows.reshape(self._shares, -1).any(axis=1))

    @cached_property
    def _affine_join(self) -> AffineMap | None:
        size = self._shares * self.share_bytes
        return _affine(self._join, range(8 * size), _telling_rows(size, 1))

    @cached_property
    def _values(self) -> Rows:
        """The extremes first."""
        values = random_values(derive_key(0, "encoded"), range(1), self._size, self._within).copy()
        for row, bits in enumerate(_telling_rows(self._size, 1)[:8]):
            values[row] = np.frombuffer(picked(bits.tobytes(), self._within), np.uint8)
        return values

    def _check_round_trips(self) -> str:
        """Returns a digest of what it does."""
        digest = hashlib.sha256()
        for number, row in enumerate(self._values[:_ROUND_TRIPS]):
            value = row.tobytes()
            first, again = (self._split(value, _Randomness(seed=bytes([number]))) for _ in range(2))
            if first != again:
                raise InputError(
                    f"{self._subject} splits differently each time. Take all randomness from the "
                    "`random` that split() is given."
                )
            if (joined := self._join(first)) != value:
                raise InputError(
                    f"{self._subject} does not join what it splits: {value[:16].hex()} comes back "
                    f"as {joined[:16].hex()}. Correct it, or give the 'range' that it is for."
                )
            digest.update(first)
        return digest.hexdigest()

    def _listed(self, value: bytes, random: _Randomness) -> Sequence[bytes]:
        shares = self._call("split", value, self._shares, random)
        if (
            not isinstance(shares, list | tuple)
            or len(shares) != self._shares
            or not all(isinstance(share, bytes | bytearray) and share for share in shares)
        ):
            raise InputError(
                f"{self._subject}: split() must return {self._shares} shares as bytes."
            )
        return shares

    def _split(self, value: bytes, random: _Randomness) -> bytes:
        shares = self._listed(value, random)
        if any(len(share) != self.share_bytes for share in shares):
            raise InputError(f"{self._subject}: split() must return shares of one length.")
        return b"".join(shares)

    def _join(self, shared: bytes) -> bytes:
        starts = range(0, len(shared), self.share_bytes)
        value = self._call("join", [shared[start : start + self.share_bytes] for start in starts])
        if not isinstance(value, bytes | bytearray) or len(value) != self._size:
            raise InputError(f"{self._subject}: join() must return {self._size} bytes.")
        return bytes(value)

    def _instance(self) -> Any:
        try:
            return self._code()
        except (Exception, SystemExit) as error:
            raise InputError(f"{self._subject}: making one raised {error!r}.") from None

    def _call(self, name: str, *arguments: Any) -> Any:
        try:
            return getattr(self._code, name)(*arguments)
        except (Exception, SystemExit) as error:
            raise InputError(f"{self._subject}: {name}() raised {error!r}.") from None


def _affine(
    function: Callable[[bytes], bytes], bits: Sequence[int], trials: Rows
) -> AffineMap | None:
    with suppress(InputError):  # probing gives it inputs that it need not take
        return find_affine(function, bits, trials)
    return None


def _telling_rows(size: int, period: int) -> Rows:
    """Zeros and ones by turns, where special cases hide; then random rows."""
    rows = random_bytes(derive_key(period, "telling"), range(1), size).copy()
    for row in range(4):
        rows[row] = 0xFF * (row // period % 2)
    return rows


def _rows(strings: list[bytes]) -> Rows:
    return np.frombuffer(b"".join(strings), np.uint8).reshape(len(strings), -1)
