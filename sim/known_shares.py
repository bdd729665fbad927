"""What a simulation knows and an attacker does not: each trace's shares and randomness."""

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import share_name
from leaklab._random import covering_blocks, from_planes, lanes_of
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.sim.source import SimulatedSource, share

# More than this feeds gadgets, whose masks no template can name, and would double a set's size.
_MOST_RANDOM_BYTES = 256


def known_shares(
    kernel: Kernel, source: SimulatedSource, traces: range
) -> dict[str, NDArray[np.uint8]]:
    """Each (traces, bytes). They follow from the traces' numbers, so they are drawn again."""
    blocks, lanes = covering_blocks(traces), lanes_of(traces)
    planes = share(source.layout, source.stimulus.draw(blocks)[1], source.mask_key, blocks)
    own, start = {argument.name for argument in kernel.arguments}, 0
    found: dict[str, NDArray[np.uint8]] = {}
    for buffer in source.layout.inputs:
        argument, size = buffer.argument, len(buffer.addresses)
        part, start = planes[:, start : start + 8 * size], start + 8 * size
        if argument.name not in own:
            continue
        if argument.is_input and argument.shares > 1:
            shares = np.split(from_planes(part)[lanes], argument.shares, axis=1)
            found |= {share_name(argument.name, n): rows for n, rows in enumerate(shares)}
        elif argument.role == "random" and 0 < size <= _MOST_RANDOM_BYTES:
            found[argument.name] = from_planes(part)[lanes]
    return found
