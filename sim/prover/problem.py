"""A circuit, with the host's sharing in front of it, as a function of secrets and uniform bits."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from leaklab._random import derive_key, random_bytes
from leaklab.kernels.manifest.kernel import Argument
from leaklab.sim.circuit import Words

CONSTANT, INPUT, AND, XOR, SHARE = range(5)

TRIALS_PER_GROUP = 8

_ALL_SHARES = 0xFFFFFFFF
_FIRSTS_OF_GROUPS = np.uint64(0x0101_0101_0101_0101)


class Role(IntEnum):
    SECRET = 0
    SEED = 1
    RANDOM = 2
    IDEAL_MASK = 3
    PUBLIC = 4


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
            values[name] = (secrets & (1 << 8 * size) - 1).to_bytes(size, "little")
            secrets >>= 8 * size
        return values


def pose(nodes: Words, arguments: Sequence[Argument], seeds: Argument | None = None) -> Problem:
    """`arguments` are the input buffers, in the order in which the circuit numbers their bits."""
    own = np.flatnonzero(nodes[:, 0] == INPUT)
    own = own[np.argsort(nodes[own, 1], kind="stable")]
    numbers = nodes[own, 1].astype(np.int64)
    rows = np.zeros((len(own), 3), np.uint32)
    sharing, secrets, start = _SharingCircuit(), dict[str, int](), 0
    is_public: list[bool] = []
    for argument in arguments:
        stop = start + 8 * argument.size * argument.shares
        part = slice(*np.searchsorted(numbers, (start, stop)))
        if not argument.is_input:
            rows[part] = INPUT, Role.SEED if argument is seeds else Role.RANDOM, 0
        elif part.stop > part.start:
            bits = (numbers[part] - start).tolist()
            rows[part] = sharing.shares_of(argument, 8 * sum(secrets.values()), bits)
        if argument.is_input and argument.held is None:
            secrets[argument.name] = argument.size
            is_public += [argument.role == "public"] * 8 * argument.size
        start = stop

    shift = len(sharing.nodes) - 1
    table = np.concatenate([np.array(sharing.nodes, np.uint32), nodes[1:]])
    table[shift + 1 :, 1:] = _shifted(nodes[1:, 1:], shift)
    table[own + shift] = rows
    inputs = np.column_stack([own + shift, numbers]).astype(np.uint32)
    return Problem(
        table, shift, sharing.lanes, inputs, secrets, _trials(np.array(is_public, np.bool_))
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


class _SharingCircuit:
    """`source.share` as gates."""

    def __init__(self) -> None:
        self.nodes: list[tuple[int, int, int]] = [(CONSTANT, 0, 0)]
        self.lanes: dict[int, int] = {}

    def shares_of(
        self, argument: Argument, first_secret: int, bits: list[int]
    ) -> list[tuple[int, int, int]]:
        width = 8 * argument.word_bytes if argument.word_bytes else 1
        words: dict[int, list[list[int]]] = {}
        rows = []
        for bit in bits:
            share, place = divmod(bit, 8 * argument.size)
            word, within = divmod(place, width)
            if word not in words:
                places = range(word * width, (word + 1) * width)
                words[word] = self._share(argument, first_secret, places)
            rows.append((SHARE, words[word][share][within], _indices(argument, share)))
        return rows

    def _share(self, argument: Argument, first_secret: int, places: range) -> list[list[int]]:
        def new_input(role: Role, detail: int, place: int) -> int:
            self.lanes[len(self.nodes)] = place % max(32, len(places))
            return self._add(INPUT, role, detail)

        if argument.held is None:
            role = Role.PUBLIC if argument.role == "public" else Role.SECRET
            value = [new_input(role, first_secret + place, place) for place in places]
        else:
            value = [argument.held[place // 8] >> place % 8 & 1 for place in places]
        uniform = (
            [new_input(Role.RANDOM, _indices(argument, share), place) for place in places]
            for share in range(1, argument.shares)
        )
        return argument.sharing.circuit(self, value, uniform)

    def and_(self, a: int, b: int) -> int:
        return self._add(AND, a, b)

    def xor(self, a: int, b: int) -> int:
        return self._add(XOR, a, b)

    def _add(self, kind: int, a: int, b: int) -> int:
        self.nodes.append((kind, a, b))
        return 2 * (len(self.nodes) - 1)


def _indices(argument: Argument, share: int) -> int:
    """The last share stands for all higher indices, so a missing index costs each input one."""
    if argument.held is not None or argument.role == "public":
        return 0
    if not argument.sharing.is_perfect:  # so a missing share proves nothing
        return _ALL_SHARES
    lowest = 1 << min(share, 31)
    return lowest if share < argument.shares - 1 else _ALL_SHARES & -lowest
