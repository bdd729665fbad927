"""What the host does to the inputs before a call, as gates."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache, reduce
from typing import NamedTuple

from leaklab._ranges import WordRange
from leaklab.kernels.manifest.kernel import Argument
from leaklab.kernels.sharing import Bits, Modular, bits_of, subtract
from leaklab.sim.graph import AND, CONSTANT, INPUT, XOR

SHARE = XOR + 1

_ALL_SHARES = 0xFFFFFFFF

_Node = tuple[int, int, int]


class Role(IntEnum):
    SECRET = 0
    SEED = 1
    RANDOM = 2
    IDEAL_MASK = 3
    PUBLIC = 4
    RESIDUE = 5
    """A random bit that has a condition, and so is not uniform."""


class Mask(NamedTuple):
    """Residues that the rules take as one."""

    draws: list[tuple[int, Bits]]
    """Each is a condition, and the inputs that are uniform among the values that satisfy it."""
    shares: list[Bits]
    """If the draws serve to share a word modulo q: its shares."""


class Host:
    """`splitting.fill`, for the bits that a circuit reads. `Problem` explains the results."""

    def __init__(self, varying: Sequence[Argument]) -> None:
        self.nodes: list[_Node] = [(CONSTANT, 0, 0)]
        self.lanes: dict[int, int] = {}
        self.masks: list[Mask] = []
        self.is_exact = True
        self.is_public: list[bool] = []
        """For each secret or public bit."""
        self._firsts: dict[str, int] = {}
        for argument in varying:
            self._firsts[argument.name] = len(self.is_public)
            self.is_public += [argument.role == "public"] * 8 * argument.size

    def shares_of(self, argument: Argument, bits: list[int]) -> list[_Node]:
        """A node for each of these bits of its shares."""
        encoding, within = argument.encoding, argument.within
        width = 8 * argument.word_bytes if argument.word_bytes else 1
        value_width = 8 * within.word_bytes if within else width

        @cache
        def value_word(word: int) -> Bits:
            return self._value(argument, range(word * value_width, (word + 1) * value_width))

        def value_bit(place: int) -> int:
            return value_word(place // value_width)[place % value_width]

        @cache
        def shared_word(word: int) -> list[Bits]:
            places, masks = range(word * width, (word + 1) * width), argument.sharing.masks
            uniform = (
                self._uniform(places, _indices(argument, share), masks)
                for share in range(1, argument.shares)
            )
            value = list(map(value_bit, places))
            first = len(self.masks)
            shares = argument.sharing.circuit(self, value, uniform)
            if isinstance(argument.sharing, Modular) and (drawn := self.masks[first:]):
                self.masks[first:] = [Mask([mask.draws[0] for mask in drawn], shares)]
            return shares

        @cache
        def term(place: int) -> int:
            if place < 8 * argument.size:
                return value_bit(place)
            return self._input(Role.RANDOM, _ALL_SHARES, place % 32)

        rows = []
        for bit in bits:
            share, place = divmod(bit, 8 * argument.share_bytes)
            if not encoding:
                literal = shared_word(place // width)[share][place % width]
            elif affine := encoding.affine:
                literal = reduce(self.xor, map(term, affine.terms[bit]), 0) ^ affine.constant[bit]
            else:
                literal, self.is_exact = self._anything(_indices(argument, share)), False
            rows.append((SHARE, literal, _indices(argument, share)))
        return rows

    def _value(self, argument: Argument, places: range) -> Bits:
        within, lanes = argument.within, max(32, len(places))
        if argument.role == "random":
            return self._uniform(places, 0, within)
        if argument.held is not None:
            return [argument.held[place // 8] >> place % 8 & 1 for place in places]
        role = Role.PUBLIC if argument.role == "public" else Role.SECRET
        first, used = self._firsts[argument.name], places[: within.number_bits if within else None]
        number = [self._input(role, first + place, _lane(place, lanes, within)) for place in used]
        if not within:
            return number
        last = bits_of(within.count - 1, len(number))
        return self._numbered(self._chosen(self._below(number, within.count), number, last), within)

    def _uniform(self, places: range, indices: int, within: WordRange | None) -> Bits:
        used, lanes = places[: within.number_bits if within else None], max(32, len(places))
        role = Role.RESIDUE if within and within.count < 1 << len(used) else Role.RANDOM
        number = [self._input(role, indices, _lane(place, lanes, within)) for place in used]
        if not within:
            return number
        if role is Role.RESIDUE:
            self.masks.append(Mask([(self._below(number, within.count), number)], []))
        return self._numbered(number, within)

    def _anything(self, indices: int) -> int:
        """Whatever is not independent of the secrets counts as a secret itself."""
        self.is_public.append(not indices)
        return self._input(Role.SECRET if indices else Role.PUBLIC, len(self.is_public) - 1, 0)

    def _numbered(self, number: Bits, within: WordRange) -> Bits:
        turn, *offsets = within.runs
        width = 8 * within.word_bytes
        before, after = (bits_of(-offset, width) for offset in offsets)
        if turn < within.count:
            before = self._chosen(self._below(number, turn), before, after)
        word = subtract(self, number + [0] * (width - len(number)), before)
        return word[: within.stored_bits] + [0] * (width - within.stored_bits)

    def _below(self, number: Bits, bound: int) -> int:
        if bound >> len(number):
            return 1
        return subtract(self, [*number, 0], bits_of(bound, len(number) + 1))[-1]

    def _chosen(self, condition: int, then: Bits, otherwise: Bits) -> Bits:
        if condition == 1:
            return then
        pairs = zip(then, otherwise, strict=True)
        return [self.xor(b, self.and_(condition, self.xor(a, b))) for a, b in pairs]

    def and_(self, a: int, b: int) -> int:
        if min(a, b) < 2:
            return max(a, b) if min(a, b) else 0
        return self._add(AND, a, b)

    def xor(self, a: int, b: int) -> int:
        return a ^ b if min(a, b) < 2 else self._add(XOR, a, b)

    def _input(self, role: Role, detail: int, lane: int) -> int:
        self.lanes[len(self.nodes)] = lane
        return self._add(INPUT, role, detail)

    def _add(self, kind: int, a: int, b: int) -> int:
        self.nodes.append((kind, a, b))
        return 2 * (len(self.nodes) - 1)


def _lane(place: int, lanes: int, within: WordRange | None) -> int:
    """Numbers meet in the low bits of a register, wherever in a word of memory they lie."""
    return place % (8 * within.word_bytes if within else lanes)


def _indices(argument: Argument, share: int) -> int:
    """The last share stands for all higher indices, so a missing index costs each input one."""
    if argument.held is not None or argument.role != "secret":
        return 0
    if not (argument.encoding or argument.sharing).is_perfect:  # so a missing share proves nothing
        return _ALL_SHARES
    lowest = 1 << min(share, 31)
    return lowest if share < argument.shares - 1 else _ALL_SHARES & -lowest
