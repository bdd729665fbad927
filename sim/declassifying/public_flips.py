"""Where one share of a declassified value replaces the other, the flips are just that value."""

import heapq
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from leaklab.kernels.compile.image import Image
from leaklab.sim.circuit import Circuit, Words

_INPUT, _XOR = 1, 3  # NodeKind in native/graph.h
_MOST_XORS = 48


def are_public(pairs: Words, circuit: Circuit, image: Image) -> NDArray[np.bool_]:
    """For rows of two literals: whether their XOR is a declassified bit, up to public inputs."""
    known = public_pairs(circuit, image).astype(np.int64) // 2
    nodes = pairs.astype(np.int64) // 2
    return np.isin(nodes[:, 0] << 32 | nodes[:, 1], known[:, 0] << 32 | known[:, 1])


def recorded_bits(circuit: Circuit, image: Image) -> set[int]:
    """The nodes that compute what is declassified."""
    assert image.substitution is not None
    recorded = circuit.outputs[len(circuit.outputs) - 32 * len(image.substitution.sites) :]
    return set((recorded // 2).tolist()) - {0}


def public_pairs(circuit: Circuit, image: Image) -> Words:
    """All such rows, up to inversions."""
    buffers = image.layout.inputs
    is_public = [buffer.argument.is_in_clear for buffer in buffers]
    sizes = [8 * len(buffer.addresses) for buffer in buffers]
    public_inputs = set(np.flatnonzero(np.repeat(is_public, sizes)).tolist())
    # The operand that gives a substituted result is the other one XOR an input.
    kinds, a, b = circuit.nodes.T
    later = np.flatnonzero((kinds == _INPUT) & (a >= 8 * image.layout.bytes_to_seeds_end))
    own = [node for node in later.tolist() if a[node] in public_inputs]
    twins: dict[int, list[int]] = {}
    for first, second in ((a, b), (b, a)):
        for node in np.flatnonzero((kinds == _XOR) & np.isin(first // 2, own)).tolist():
            twins.setdefault(int(second[node]) // 2, []).append(node)
    pairs = [
        pair
        for node in recorded_bits(circuit, image)
        for pair in _pairs_for(node, circuit.nodes, public_inputs, twins)
    ]
    return 2 * np.array(pairs, np.uint32).reshape(-1, 2)


def without_public_flips(circuit: Circuit, image: Image) -> Circuit:
    if image.substitution is None:
        return circuit
    dropped = np.flatnonzero(are_public(circuit.flips, circuit, image))
    samples = circuit.samples.copy()
    samples[:, 0] -= np.searchsorted(dropped, samples[:, 0]).astype(np.uint32)
    return replace(circuit, flips=np.delete(circuit.flips, dropped, axis=0), samples=samples)


def _pairs_for(
    bit: int, nodes: Words, public_inputs: set[int], twins: dict[int, list[int]]
) -> list[tuple[int, int]]:
    """Among the nodes from which the bit's last XORs make it."""
    waiting, operands = [-bit], dict[int, tuple[int, ...]]()
    while waiting:
        node = -heapq.heappop(waiting)
        if node not in operands:
            kind, a, b = nodes[node].tolist()
            operands[node] = (a // 2, b // 2) if kind == _XOR and len(operands) < _MOST_XORS else ()
            for operand in operands[node]:
                heapq.heappush(waiting, -operand)
    sums: dict[int, frozenset[int]] = {0: frozenset()}
    for node in sorted(operands):
        kind, number, _ = nodes[node].tolist()
        if operands[node]:
            sums[node] = sums[operands[node][0]] ^ sums[operands[node][1]]
        else:
            sums[node] = frozenset(() if kind == _INPUT and number in public_inputs else (node,))
    sums |= {twin: sums[node] for node in sums for twin in twins.get(node, ())}
    holders: dict[frozenset[int], list[int]] = {}
    for node, terms in sums.items():
        holders.setdefault(terms, []).append(node)
    return [(a, b) for a in sums for b in holders.get(sums[a] ^ sums[bit], ())]
