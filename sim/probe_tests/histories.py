"""Tells apart the ways in which paths that have joined left shares for an instruction to meet."""

import numpy as np
from numpy.typing import NDArray

from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.taint import Tracker, steps_of
from leaklab.kernels.isa.instructions import Instruction, Kind
from leaklab.sim.probe_tests.steering import Steering


def histories(image: Image, timeline: Timeline, steering: Steering) -> NDArray[np.uint64]:
    """For each instruction that completed, a hash of who wrote the shares and masks in its way.

    Those are its operands, what it overwrites, and what the one before it left on the wires,
    and the ways that branches on their masks went. It is zero for an instruction that handles none.
    """
    tracker, writers, found = Tracker(image), [0] * 32, []
    on_wires, buffers = 0, {Kind.LOAD: 0, Kind.STORE: 0}
    words: dict[int, int] = {}
    before: Instruction | None = None
    for pc, instruction, transfers in steps_of(image, timeline):
        tracker.arrive(pc)
        if before and before.kind is Kind.BRANCH and not _reads_one(tracker, before):
            on_wires = 0
        registers = (instruction.rs1, instruction.rs2, instruction.rd)
        history = [writers[number] if tracker.is_sensitive(number) else 0 for number in registers]
        handles = _reads_one(tracker, instruction)
        at_one_address = not tracker.is_sensitive(instruction.rs1)
        tracker.step(pc, instruction, transfers)
        handles |= tracker.is_sensitive(instruction.rd)
        own = pc if handles else 0
        history.append(on_wires)
        ways = steering.step(pc, instruction, transfers, handles=handles)
        history.append(ways if pc in tracker.result.handling_shares else 0)
        if transfers:
            history.append(buffers[instruction.kind])
            buffers[instruction.kind] = own
        for word, _ in transfers if at_one_address else ():
            history.append(words.get(word, 0))
            if instruction.kind is Kind.STORE:
                words[word] = own
        found.append(hash(tuple(history)) if handles else 0)
        writers[instruction.rd], on_wires, before = pc, own, instruction
    return np.array(found, np.int64).view(np.uint64)


def _reads_one(tracker: Tracker, instruction: Instruction) -> bool:
    return tracker.is_sensitive(instruction.rs1) or tracker.is_sensitive(instruction.rs2)
