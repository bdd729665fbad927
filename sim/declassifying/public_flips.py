"""Where one share of a declassified value replaces the other, the flips are just that value."""

import heapq
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from leaklab.kernels.compile.image import Image
from leaklab.sim.graph import INPUT, XOR, Words

if TYPE_CHECKING:
    from leaklab.sim.circuit import Circuit


_MOST_XORS = 48


def are_public(pairs: Words, circuit: "Circuit", image: Image) -> NDArray[np.bool_]:
    """For rows of two literals: whether their XOR is a declassified bit, up to public inputs."""
    return _are_among(pairs, public_pairs(circuit, image))


def _are_among(pairs: Words, others: Words) -> NDArray[np.bool_]:
    nodes, known = pairs.astype(np.int64) // 2, others.astype(np.int64) // 2
    return np.isin(nodes[:, 0] << 32 | nodes[:, 1], known[:, 0] << 32 | known[:, 1])


def record_of(outputs: Words, image: Image) -> Words:
    """Those of the output bits that are declassified results."""
    assert image.substitution is not None
    return outputs[len(outputs) - 32 * len(image.substitution.sites) :]


def recorded_bits(circuit: "Circuit", image: Image) -> set[int]:
    """The nodes that compute what is declassified."""
    return set((record_of(circuit.outputs, image) // 2).tolist()) - {0}


def public_pairs(circuit: "Circuit", image: Image) -> Words:
    """All such rows, up to inversions."""
    return pairs_giving(recorded_bits(circuit, image), circuit.nodes, image)


def pairs_giving(recorded: set[int], nodes: Words, image: Image) -> Words:
    buffers = image.layout.inputs
    is_public = [buffer.argument.is_in_clear for buffer in buffers]
    sizes = [8 * len(buffer.addresses) for buffer in buffers]
    public_inputs = set(np.flatnonzero(np.repeat(is_public, sizes)).tolist())
    # The operand that gives a substituted result is the other one XOR an input.
    kinds, a, b = nodes.T
    later = np.flatnonzero((kinds == INPUT) & (a >= 8 * image.layout.bytes_to_seeds_end))
    own = [node for node in later.tolist() if a[node] in public_inputs]
    twins: dict[int, list[int]] = {}
    for first, second in ((a, b), (b, a)):
        for node in np.flatnonzero((kinds == XOR) & np.isin(first // 2, own)).tolist():
            twins.setdefault(int(second[node]) // 2, []).append(node)
    pairs = [pair for node in recorded for pair in _pairs_for(node, nodes, public_inputs, twins)]
    return 2 * np.array(pairs, np.uint32).reshape(-1, 2)


def without_public_flips(circuit: "Circuit", image: Image) -> "Circuit":
    if image.substitution is None:
        return circuit
    flips, samples = without(public_pairs(circuit, image), circuit.flips, circuit.samples)
    return replace(circuit, flips=flips, samples=samples)


def without(pairs: Words, flips: Words, samples: Words) -> tuple[Words, Words]:
    """The first column of the samples says where each one's flips end."""
    dropped, samples = np.flatnonzero(_are_among(flips, pairs)), samples.copy()
    samples[:, 0] -= np.searchsorted(dropped, samples[:, 0]).astype(np.uint32)
    return np.delete(flips, dropped, axis=0), samples


def _pairs_for(
    bit: int, nodes: Words, public_inputs: set[int], twins: dict[int, list[int]]
) -> list[tuple[int, int]]:
    """Among the nodes from which the bit's last XORs make it."""
    waiting, operands = [-bit], dict[int, tuple[int, ...]]()
    while waiting:
        node = -heapq.heappop(waiting)
        if node not in operands:
            kind, a, b = nodes[node].tolist()
            operands[node] = (a // 2, b // 2) if kind == XOR and len(operands) < _MOST_XORS else ()
            for operand in operands[node]:
                heapq.heappush(waiting, -operand)
    sums: dict[int, frozenset[int]] = {0: frozenset()}
    for node in sorted(operands):
        kind, number, _ = nodes[node].tolist()
        if operands[node]:
            sums[node] = sums[operands[node][0]] ^ sums[operands[node][1]]
        else:
            sums[node] = frozenset(() if kind == INPUT and number in public_inputs else (node,))
    sums |= {twin: sums[node] for node in sums for twin in twins.get(node, ())}
    holders: dict[frozenset[int], list[int]] = {}
    for node, terms in sums.items():
        holders.setdefault(terms, []).append(node)
    return [(a, b) for a in sums for b in holders.get(sums[a] ^ sums[bit], ())]
