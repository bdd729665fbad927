"""A circuit, with the host's sharing in front of it, as a function of secrets and uniform bits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leaklab._random import derive_key, random_bytes
from leaklab._ranges import WordRange, picked
from leaklab.kernels.manifest.kernel import Argument
from leaklab.sim.graph import INPUT, Words
from leaklab.sim.paths.path_condition import PathCondition
from leaklab.sim.prover.host import Host, Mask
from leaklab.sim.prover.host import Role as Role

TRIALS_PER_GROUP = 8

_FIRSTS_OF_GROUPS = np.uint64(0x0101_0101_0101_0101)
_NONE = np.zeros(0, np.uint32)


@dataclass(frozen=True)
class Problem:
    nodes: Words
    """Rows of kind, a, b, as in a circuit, but any operand may be inverted or constant.

    An `INPUT` has its role in `a`. In `b`, a secret or public bit has its number, and any other the
    set of share indices that it stands for. A `SHARE` equals the literal `a`, and has such a set
    in `b`.
    """
    shift: int
    """How much higher the circuit's own nodes are numbered here."""
    lanes: dict[int, int]
    """For each input node of the sharing, its bit's place in a word."""
    inputs: Words
    """Rows of node and input number, for the circuit's own inputs."""
    secrets: dict[str, int]
    """The bytes in each secret or public input that varies. Their bits are numbered in turn."""
    trials: NDArray[np.uint64]
    """Bit i of each is that bit's value in trial i.

    Trials come in groups that have the same public inputs: all zeros, all ones, then at random.
    The secrets are zero in the first trial of each group, ones in the second, then at random.
    """
    ranges: dict[str, WordRange] = field(default_factory=dict)
    """The bits of these inputs pick a value, and are not the value itself."""
    masks: Sequence[Mask] = ()
    """All inputs of the role `RESIDUE`: numbers in a range, and bits that steer a branch."""
    words: tuple[Words, Words] = field(default_factory=lambda: (_NONE, _NONE))
    """The literals that are stored together, and where each word of them starts and ends."""
    is_exact: bool = True
    """If not, some shares may be anything, so what depends on them need not leak."""

    @cached_property
    def conditions(self) -> dict[int, int]:
        """For each input of the masks, the literal that says that its draw is not rejected."""
        draws = (draw for mask in self.masks for draw in mask.draws)
        return {bit // 2: condition for condition, bits in draws for bit in bits}

    def given(self, path_conditions: Iterable[PathCondition]) -> "Problem":
        node_of = {number: node for node, number in self.inputs.tolist()}
        draws = [
            (part.literal + 2 * self.shift, [2 * node_of[bit] for bit in part.inputs.tolist()])
            for part in path_conditions
        ]
        if not draws:
            return self
        nodes = self.nodes.copy()
        nodes[[bit // 2 for _, bits in draws for bit in bits], 1] = Role.RESIDUE
        return replace(self, nodes=nodes, masks=[*self.masks, *(Mask([d], []) for d in draws)])

    def storing(self, literals: Words, owners: NDArray[np.int64]) -> "Problem":
        """Those of the circuit's literals that have one owner are a word."""
        order = np.argsort(owners, kind="stable")
        bounds = np.append(np.flatnonzero(np.diff(owners[order], prepend=-1)), len(order))
        return replace(self, words=(self.literals(literals[order]), bounds.astype(np.uint32)))

    def literals(self, of_circuit: Words) -> Words:
        return _shifted(of_circuit, self.shift)

    def in_circuit(self, literals: Words) -> Words:
        """The inverse of `literals`."""
        return np.where(literals > 1, literals - np.uint32(2 * self.shift), literals)

    def trial(self, number: int) -> int:
        """All the secrets' bits as one integer."""
        bits = (self.trials >> np.uint64(number) & np.uint64(1)).astype(np.uint8)
        return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")

    def values(self, secrets: int) -> dict[str, bytes]:
        values = {}
        for name, size in self.secrets.items():
            bits = (secrets & (1 << 8 * size) - 1).to_bytes(size, "little")
            values[name] = picked(bits, self.ranges.get(name))
            secrets >>= 8 * size
        return values


def pose(nodes: Words, arguments: Sequence[Argument], seeds: Argument | None = None) -> Problem:
    """`arguments` are the input buffers, in the order in which the circuit numbers their bits."""
    own = np.flatnonzero(nodes[:, 0] == INPUT)
    own = own[np.argsort(nodes[own, 1], kind="stable")]
    numbers = nodes[own, 1].astype(np.int64)
    rows = np.zeros((len(own), 3), np.uint32)
    varying = [argument for argument in arguments if argument.is_input and argument.held is None]
    host, start = Host(varying), 0
    for argument in arguments:
        stop = start + 8 * argument.stored_bytes
        part = slice(*np.searchsorted(numbers, (start, stop)))
        if not (argument.is_input or argument.within):
            rows[part] = INPUT, Role.SEED if argument is seeds else Role.RANDOM, 0
        elif part.stop > part.start:
            rows[part] = host.shares_of(argument, (numbers[part] - start).tolist())
        start = stop

    shift = len(host.nodes) - 1
    table = np.concatenate([np.array(host.nodes, np.uint32), nodes[1:]])
    table[shift + 1 :, 1:] = _shifted(nodes[1:, 1:], shift)
    table[own + shift] = rows
    return Problem(
        table,
        shift,
        host.lanes,
        inputs=np.column_stack([own + shift, numbers]).astype(np.uint32),
        secrets={argument.name: argument.size for argument in varying},
        trials=_trials(np.array(host.is_public, np.bool_)),
        ranges={argument.name: argument.within for argument in varying if argument.within},
        masks=host.masks,
        is_exact=host.is_exact,
    )


def _shifted(literals: Words, shift: int) -> Words:
    return np.where(literals > 1, literals + np.uint32(2 * shift), literals)


def _trials(is_public: NDArray[np.bool_]) -> NDArray[np.uint64]:
    drawn = random_bytes(derive_key(0, "trials"), range(1), -(-len(is_public) // 64) or 1)
    trials = np.frombuffer(drawn.tobytes(), "<u8")[: len(is_public)]
    secrets = trials & ~_FIRSTS_OF_GROUPS | _FIRSTS_OF_GROUPS << np.uint64(1)
    publics = (trials & _FIRSTS_OF_GROUPS) * np.uint64(0xFF) & ~np.uint64(0xFFFF) | np.uint64(
        0xFF00
    )
    return np.array(np.where(is_public, publics, secrets), np.uint64)
