"""Specific tests: random inputs, split into two classes by an intermediate value."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from leaklab._batch import TraceBatch, TraceSource
from leaklab._errors import InputError
from leaklab.analysis.intermediates import Intermediate, values_of
from leaklab.analysis.known_answers import are_swapped
from leaklab.analysis.sources import Mapped
from leaklab.analysis.targets.base import Values


@dataclass(frozen=True)
class Specific:
    """Class 1 holds the traces in which one byte, under a mask, has one value."""

    text: str
    intermediate: Intermediate
    byte: int
    mask: int
    value: int
    unchecked: str | None = field(repr=False)
    """The kernel, if its texts are known only once it runs."""

    @staticmethod
    def parse(
        text: str,
        sizes: Mapping[str, int],
        where: str,
        key: bytes | None = None,
        rows: Callable[[], Values] | None = None,
    ) -> "Specific":
        """`rows` gives known texts that the key must fit. Without it, the first traces serve."""
        found = re.fullmatch(r"([\w-]+):(\d{1,9})(?::([0-7])|=(?:0x)?([0-9a-fA-F]{2}))", text)
        if not found:
            raise InputError(
                f"--specific takes VALUE:BYTE:BIT or VALUE:BYTE=HEX, such as aes-sbox:0:7 or "
                f"aes-sbox:15=00, not '{text}'."
            )
        intermediate, byte = (
            Intermediate.find(found[1], sizes, where, key, rows or dict),
            int(found[2]),
        )
        if byte >= intermediate.size:
            raise InputError(f"{found[1]} has bytes 0 to {intermediate.size - 1}, not {byte}.")
        mask, value = (1 << int(found[3]),) * 2 if found[3] else (0xFF, int(found[4], 16))
        return Specific(text, intermediate, byte, mask, value, None if rows else where)

    def classifying(self, source: TraceSource) -> TraceSource:
        return Mapped(source, self.classify)

    def classify(self, batch: TraceBatch) -> TraceBatch:
        if self.unchecked and self.intermediate.round and batch.first == 0:
            are_swapped(self.intermediate.key, values_of(batch), self.unchecked, decrypts=False)
        chosen = self.intermediate(batch)[:, self.byte] & self.mask == self.value
        return replace(batch, classes=chosen.astype(np.uint8))
