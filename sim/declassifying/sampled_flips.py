"""Finds on Verilator, which has no circuit to look at, the flips that are a declassified bit.

That bit is then taken out of the flip. A flip that only seemed to be the same shows all the more.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leaklab.sim.graph import Words

TRACES = 128
_FEWEST_EACH_WAY = 8


@dataclass(frozen=True)
class SampledFlips:
    keys: NDArray[np.int64]
    """Each flip's cycle, and in the low half its word."""
    places: NDArray[np.int64]
    recorded: NDArray[np.int64]
    """Its bit of the record."""
    inverted: NDArray[np.int64]

    @staticmethod
    def of(traces: list[tuple[Words, NDArray[np.uint8]]]) -> "SampledFlips":
        """From each trace's changes and record."""
        known: dict[bytes, tuple[int, int]] = {}
        for number, column in enumerate(_bits(np.array([record for _, record in traces])).T):
            if _FEWEST_EACH_WAY <= column.sum() <= len(column) - _FEWEST_EACH_WAY:
                known |= {np.packbits(column ^ way).tobytes(): (number, way) for way in (0, 1)}
        keys = np.unique(np.concatenate([_keys(changes) for changes, _ in traces]))
        flips = np.zeros((len(keys), len(traces)), np.uint32)
        for column, (changes, _) in zip(flips.T, traces, strict=True):
            column[np.searchsorted(keys, _keys(changes))] = changes[:, 2] ^ changes[:, 3]
        varies = (flips != flips[:, :1]).any(axis=1)
        keys, flips, rows = keys[varies], flips[varies], []
        for place in range(32 if known else 0):
            signatures = np.packbits((flips >> np.uint32(place) & 1).astype(np.uint8), axis=1)
            whole = np.ascontiguousarray(signatures).view(f"V{signatures.shape[1]}").ravel()
            for at in np.flatnonzero(np.isin(whole, np.array(list(known), whole.dtype))):
                rows.append((keys[at], place, *known[whole[at].tobytes()]))
        return SampledFlips(*np.array(rows, np.int64).reshape(-1, 4).T)

    def take_from(self, changes: Words, record: NDArray[np.uint8]) -> list[list[int]]:
        """In place. Returns the cycle and the word of each bit that flips no more."""
        keys, flipped = _keys(changes), _bits(record)[self.recorded] != self.inverted
        rows = np.searchsorted(keys, self.keys).clip(max=len(keys) - 1)
        flipped &= keys[rows] == self.keys
        rows, bits = rows[flipped], (1 << self.places[flipped]).astype(np.uint32)
        gone: list[list[int]] = changes[
            rows[(changes[rows, 2] ^ changes[rows, 3]) & bits != 0], :2
        ].tolist()
        np.bitwise_xor.at(changes[:, 3], rows, bits)
        return gone


def _keys(changes: Words) -> NDArray[np.int64]:
    return changes[:, 0].astype(np.int64) << 32 | changes[:, 1]


def _bits(records: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.unpackbits(records, axis=-1, bitorder="little")
