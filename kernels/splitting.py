"""Splits an argument's values into shares, and joins them, in whatever way its manifest says."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._random import derive_key, from_planes, to_planes
from leaklab._ranges import Rows, WordRange, words_of
from leaklab.kernels.manifest.kernel import Argument


def fill(
    planes: NDArray[np.uint8],
    argument: Argument,
    value: Rows | None,
    key: bytes | None,
    blocks: range,
) -> None:
    """Turns planes of uniform bits into the shares of an input. Randomness has no `value`.

    Without a key the planes are zeros, and so are the masks.
    """

    def own_key(share: int) -> bytes:
        return derive_key(share, (key or b"").hex(), argument.name)

    def draw(part: NDArray[np.uint8], share: int, within: WordRange) -> None:
        if key:
            part[:] = to_planes(within.draw(own_key(share), blocks, argument.size))
        else:
            first = np.frombuffer(within.pick(bytes(argument.size)), np.uint8)
            part[:] = 0xFF * np.unpackbits(first, bitorder="little")[:, None]

    if value is None:
        if argument.within:
            draw(planes, 0, argument.within)
    elif argument.encoding:
        planes[:] = argument.encoding.split(value, key and own_key(0), blocks)
    else:
        shares = _shares_in(planes, argument)
        if argument.sharing.masks:
            for number in range(1, argument.shares):
                draw(shares[number], number, argument.sharing.masks)
        _split(argument, value, shares)


def join(argument: Argument, shared: Rows) -> Rows:
    if argument.encoding:
        return argument.encoding.join(shared)
    shares = [_words(part, argument) for part in _shares_in(shared, argument)]
    return argument.sharing.join(shares).view(np.uint8)


def _split(argument: Argument, value: Rows, shares: list[NDArray[np.uint8]]) -> None:
    sharing = argument.sharing
    if sharing.is_bitwise:  # which spares transposing the masks
        words, uniform = to_planes(value), shares[1:]
    else:
        words = _words(value, argument).copy()
        uniform = [_words(from_planes(planes), argument) for planes in shares[1:]]
    masks = [sharing.draw(bits) for bits in uniform]
    made = [sharing.split(words, masks), *masks]
    for planes, new, old in zip(shares, made, [None, *uniform], strict=True):
        if new is not old:
            planes[:] = new if sharing.is_bitwise else to_planes(new.view(np.uint8))


def _shares_in(buffer: NDArray[np.uint8], argument: Argument) -> list[NDArray[np.uint8]]:
    size = buffer.shape[1] // argument.shares
    return [buffer[:, number * size : (number + 1) * size] for number in range(argument.shares)]


def _words(rows: Rows, argument: Argument) -> NDArray[Any]:
    return words_of(rows, argument.word_bytes) if argument.word_bytes else rows
