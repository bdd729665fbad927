"""Follows each declassified bit back to the instruction that first computes it.

It goes back only through values that hold the very same bit, up to public inputs. So the other
bits of those values, and all that the bit was computed from, stay secret.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from leaklab._errors import InputError
from leaklab._results.judged import Declassified
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.kernels.declassifying.dataflow import MASK, READ, SHARE, Byte, Node
from leaklab.kernels.declassifying.declarations import Declaration, Declarations
from leaklab.kernels.declassifying.substitution import Site
from leaklab.kernels.declassifying.sums import ONE, ZERO, Bit, Sum, Sums

FEW_BITS = 4
"""Every value of so many can be tried."""

_JOINS = ("xor", "xnor", "add", "sub")


class Unmasking:
    def __init__(self, image: Image, timeline: Timeline) -> None:
        declared = Declarations(image, timeline)
        self._image, self._steps, self._flow = image, declared.steps, declared.flow
        self._sums = Sums(value for found in declared.all for value, _ in found.values)
        self._carriers: set[Node] = set()
        origins = {found: set(self._origins(found.values)) for found in declared.all}
        bits = set[Bit]().union(*origins.values())
        self._follow(bits, set())
        # A branch on a comparison of many bits has few outcomes, so the comparison is varied.
        if conditions := [node for node in self._steering() if self._sums_up_many(node)]:
            words = ((node, lane) for node in conditions for lane in range(4))
            self._follow(bits, {bit for bit in self._origins(words) if bit[0].operation != READ})
        self._require_fixed_places()

        self.steering = {n for node in self._steering() for n in _members(self._exactly(node)[1])}
        """The bits on which the path or its timing may depend."""
        public = self._carriers - self._secret
        self.public_results = frozenset(self._steps[node.step] for node in public)
        """The executions of instructions whose result holds nothing else that is secret."""
        self.listing = tuple(self._described(found, bits) for found, bits in origins.items())

    def _sum(self, bit: Bit) -> Sum:
        return self._sums.of(bit[0])[bit[1]] - ONE

    def _origins(self, values: Iterable[Byte]) -> Iterator[Bit]:
        waiting = [
            (value, 8 * lane + place)
            for value, lane in values
            if isinstance(value, Node)
            for place in range(8)
        ]
        seen: set[tuple[Node, Sum]] = set()
        while waiting:
            node, _ = bit = waiting.pop()
            hidden = _hidden(self._sum(bit))
            if not _has_share(hidden) or (node, self._sum(bit)) in seen:
                continue
            seen.add((node, self._sum(bit)))
            self._carriers.add(node)
            earlier = [
                at for at, other in self._sums.operand_bits(node) if _hidden(other) == hidden
            ]
            waiting += earlier
            if not earlier:
                yield bit

    def _follow(self, origins: set[Bit], derived: set[Bit]) -> None:
        """What is computed from declassified and public bits alone needs no declassifying."""
        self.sites: list[Site] = []
        self.from_unmasked: list[int] = []
        """The instructions that compute such a bit from secrets, other than by joining shares."""
        self._wanted = set(map(self._sum, origins | derived))
        self._numbers: dict[Sum, int] = {}
        self._by_hidden: dict[Sum, int] = {}
        self._depends: dict[Node, int] = {}
        """On which declassified bits. Sets of those are bit masks."""
        self._secret: set[Node] = set()
        unmasks, is_varied = {node for node, _ in origins}, {node for node, _ in derived}
        for node in self._flow.nodes:
            depends, is_secret = 0, not node.operands and bool(node.taint & (SHARE | MASK))
            for operand in node.operands:
                if isinstance(operand, Node):
                    depends |= self._depends.get(operand, 0)
                    is_secret |= operand in self._secret
            if depends:
                self._depends[node] = depends
            if node in (unmasks if is_secret else is_varied):
                self.sites.append(self._site(node))
                if is_secret and node.operation not in _JOINS:
                    self.from_unmasked.append(self.sites[-1].pc)
            if node in self._carriers:
                is_known, self._depends[node] = self._exactly(node)
                is_secret &= not is_known
            if is_secret:
                self._secret.add(node)

    def _require_fixed_places(self) -> None:
        """If a public address replaces the value in some calls, those do not declassify it."""
        stores = [step for step, pointer in self._flow.scattered if pointer not in self._secret]
        for node in self._carriers & self._flow.last_read.keys():
            later = bisect_right(stores, node.step)
            if later < len(stores) and stores[later] <= self._flow.last_read[node]:
                pc = self._steps[stores[later]][0]
                raise InputError(
                    f"{self._image.kernel.name} declassifies a value from memory that "
                    f"{self._image.locate([pc])[pc]} may have replaced, since its address varies. "
                    "Declassify the value before that store."
                )

    def _steering(self) -> set[Node]:
        nodes = {node for node in self._flow.steering if self._depends.get(node)}
        self._sums.include(nodes)
        return nodes

    def _sums_up_many(self, node: Node) -> bool:
        is_known, depends = self._exactly(node)
        return not is_known and node not in self._secret and depends.bit_count() > FEW_BITS

    def _site(self, node: Node) -> Site:
        pc, occurrence = self._steps[node.step]
        if node.operation == READ:
            what = f"what {self._image.locate([pc])[pc]} reads" if node.step >= 0 else "an input"
            raise InputError(
                f"{self._image.kernel.name} declassifies {what}, which is a share or a secret as "
                "it lies in memory. Declassify only what the code unmasks by a computation."
            )
        bits = {}
        for place, bit in enumerate(self._sums.of(node)):
            if bit - ONE in self._wanted:
                number = self._numbers.setdefault(bit - ONE, len(self._numbers))
                self._by_hidden[_hidden(bit)] = self._by_hidden.get(_hidden(bit), 0) | 1 << number
                bits[place] = number, None in bit
        return Site(pc, occurrence, node.step, bits)

    def _exactly(self, node: Node) -> tuple[bool, int]:
        """Whether all of it is declassified or public, and the declassified bits in it."""
        hidden = {_hidden(bit) for bit in self._sums.of(node)} - {ZERO}
        is_known = hidden <= self._by_hidden.keys()
        depends = 0 if is_known else self._depends.get(node, 0)
        for bit in hidden:
            depends |= self._by_hidden.get(bit, 0)
        return is_known, depends

    def _described(self, found: Declaration, origins: set[Bit]) -> Declassified:
        numbered = {bit: self._numbers.get(self._sum(bit)) for bit in origins}
        numbers = set(numbered.values()) - {None}
        pcs = sorted({self._steps[bit[0].step][0] for bit in origins if numbered[bit] is not None})
        sources = [at.source for at in self._image.locate(pcs).values()]
        return Declassified(
            name=found.name,
            bits=len(numbers),
            sources=tuple(dict.fromkeys(filter(None, sources or [found.source or ""]))),
            has_run=found.has_run,
            passed_by=found.passed_by,
        )


def _hidden(bit: Sum) -> Sum:
    """Without the terms that are public."""
    return frozenset(term for term in bit if term and term[0].taint & (SHARE | MASK))


def _has_share(terms: Iterable[Bit | None]) -> bool:
    return any(term and term[0].taint & SHARE for term in terms)


def _members(numbers: int) -> list[int]:
    return [number for number in range(numbers.bit_length()) if numbers >> number & 1]
