"""Chooses the mask seed of each load and store for the latency core.

Data stays masked in memory, so a store and the loads that read it, a web, must share a seed. A
mask depends on the seed and the word's address, so two values hide from each other unless they
have both in common, or are both unmasked. Where they meet all the same, the second needs a flush.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from leaklab.core.configs import SEED_CSRS
from leaklab.kernels.compile.layout import Layout
from leaklab.kernels.execution.taint import TaintRecord, lanes_of

_HOST = -1
"""Stands among the instructions for the host, which reads and writes unmasked."""


@dataclass(frozen=True)
class SeedPlan:
    seeds: dict[int, int]
    """The seed of each masked load and store. The others stay ordinary instructions."""
    flushed: set[int]


class _Content(NamedTuple):
    """A share or mask in one byte of memory or of a buffer."""

    writer: int
    word: int
    version: int


def plan_seeds(
    taint: TaintRecord, layout: Layout, can_mask: Callable[[int], bool], wanted: Container[int]
) -> SeedPlan:
    """Masks the webs of the `wanted` instructions, where it can. Needs `same_accesses`."""
    web_of = _find_webs(taint, layout, can_mask)
    masked = {web for pc, web in web_of.items() if pc in wanted}
    masked.discard(web_of[_HOST])

    meetings = Counter(
        (pc, web_of[old.writer], web_of[new.writer], old.word == new.word)
        for pc, old, new in _meetings(taint, layout)
    )
    conflicts: dict[int, Counter[int]] = defaultdict(Counter)
    for (_, old, new, same_word), count in meetings.items():
        if same_word and old != new and old in masked and new in masked:
            conflicts[old][new] += count
            conflicts[new][old] += count
    colours = _colour(masked, conflicts)

    flushed = {
        pc
        for pc, old, new, same_word in meetings
        if colours.get(old) == colours.get(new) and (same_word or new not in colours)
    }
    return SeedPlan({pc: colours[web] for pc, web in web_of.items() if web in colours}, flushed)


def _find_webs(
    taint: TaintRecord, layout: Layout, can_mask: Callable[[int], bool]
) -> dict[int, int]:
    """Maps each load and store, and the host, to one member of its web."""
    parent = {pc: pc for pc in (_HOST, *(access.pc for access in taint.accesses))}

    def root(pc: int) -> int:
        while parent[pc] != pc:
            parent[pc] = parent[parent[pc]]
            pc = parent[pc]
        return pc

    def join(first: int, other: int) -> None:
        parent[root(first)] = root(other)

    writers: dict[int, int] = {}
    for access in taint.accesses:
        for address in lanes_of(access.word, access.byte_enables):
            if access.is_store:
                writers[address] = access.pc
            else:
                join(access.pc, writers.get(address, _HOST))
    # What outlives the call is read by the host, or by the next call.
    for address, writer in writers.items():
        if address not in layout.stack:
            join(writer, _HOST)
    for pc in parent:
        if pc != _HOST and not can_mask(pc):
            join(pc, _HOST)
    return {pc: root(pc) for pc in parent}


def _meetings(taint: TaintRecord, layout: Layout) -> Iterator[tuple[int, _Content, _Content]]:
    """Each time that an instruction replaces one share or mask by another."""
    memory: dict[int, _Content | None] = {
        address: _Content(_HOST, address & ~3, 0)
        for buffer in layout.inputs
        if not buffer.argument.is_in_clear
        for address in buffer.addresses
    }
    memory |= {at: _Content(_HOST, at & ~3, 0) for at in taint.fresh_addresses}
    read_buffer: list[_Content | None] = [None] * 4
    write_buffer: _Content | None = None
    for version, access in enumerate(taint.accesses, start=1):
        if access.is_store:
            stored = _Content(access.pc, access.word, version) if access.sensitive else None
            addresses = lanes_of(access.word, access.byte_enables)
            pairs = {(old, stored) for old in (write_buffer, *map(memory.get, addresses))}
            memory.update(dict.fromkeys(addresses, stored))
            write_buffer = stored
        else:
            word = [memory.get(access.word + lane) for lane in range(4)]
            pairs = set(zip(read_buffer, word, strict=True))
            read_buffer = word
        for old, new in pairs:
            if old and new and old != new:
                yield access.pc, old, new


def _colour(webs: set[int], conflicts: dict[int, Counter[int]]) -> dict[int, int]:
    """Greedily, busiest first. With no free seed, a web takes the one that it meets least."""
    colours: dict[int, int] = {}
    for web in sorted(webs, key=lambda web: (-conflicts[web].total(), web)):
        cost = [0] * len(SEED_CSRS)
        for other, count in conflicts[web].items():
            if other in colours:
                cost[colours[other]] += count
        colours[web] = cost.index(min(cost))
    return colours
