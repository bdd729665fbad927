"""Specific tests: random inputs, split into two classes by an intermediate value."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from leaklab._batch import TraceBatch
from leaklab._errors import InputError
from leaklab.analysis.intermediates import Intermediate


@dataclass(frozen=True)
class Specific:
    """Class 1 holds the traces in which one byte, under a mask, has one value."""

    text: str
    intermediate: Intermediate
    byte: int
    mask: int
    value: int

    @staticmethod
    def parse(
        text: str, sizes: Mapping[str, int], where: str, key: bytes | None = None
    ) -> "Specific":
        found = re.fullmatch(r"([\w-]+):(\d{1,9})(?::([0-7])|=(?:0x)?([0-9a-fA-F]{2}))", text)
        if not found:
            raise InputError(
                f"--specific takes VALUE:BYTE:BIT or VALUE:BYTE=HEX, such as aes-sbox:0:7 or "
                f"aes-sbox:15=00, not '{text}'."
            )
        intermediate, byte = Intermediate.find(found[1], sizes, where, key), int(found[2])
        if byte >= intermediate.size:
            raise InputError(f"{found[1]} has bytes 0 to {intermediate.size - 1}, not {byte}.")
        if found[3]:
            return Specific(text, intermediate, byte, 1 << int(found[3]), 1 << int(found[3]))
        return Specific(text, intermediate, byte, 0xFF, int(found[4], 16))

    def classify(self, batch: TraceBatch) -> TraceBatch:
        chosen = self.intermediate(batch)[:, self.byte] & self.mask == self.value
        return replace(batch, classes=chosen.astype(np.uint8))
