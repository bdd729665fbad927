"""The repairs of a core with the fence: one for all that a step needs, if possible for free."""

from collections.abc import Collection, Sequence

from leaklab.kernels.isa.fence import NOTHING, Resource
from leaklab.kernels.isa.instructions import ZERO, Instruction, Kind, fence
from leaklab.kernels.rewrite.library.flow import reads
from leaklab.kernels.rewrite.library.program import Step
from leaklab.kernels.rewrite.library.scrubs import BUFFERS, DIVISIONS
from leaklab.kernels.rewrite.repairs.hazards import Hazard

RESOURCES = {
    Hazard.DIVIDER: Resource.DIVIDER,
    Hazard.MULTIPLIER: Resource.MULTIPLIER,
    Hazard.MISALIGNED: Resource.MISALIGNED,
    Hazard.ADDRESS: Resource.ADDRESS,
    Hazard.READ_BUFFER: Resource.READ_BUFFER,
    Hazard.WRITE_BUFFER: Resource.WRITE_BUFFER,
}


def fence_against(hazards: Collection[Hazard], instruction: Instruction) -> Instruction:
    """It takes both buffers in any case, which costs nothing and may spare a later one."""
    resources = BUFFERS
    for hazard in hazards:
        resources |= RESOURCES.get(hazard, NOTHING)
    may_clear = Hazard.REGISTER in hazards and not reads(instruction) >> instruction.rd & 1
    return fence(resources, instruction.rd if may_clear else ZERO)


def host_for(resource: Resource, steps: Sequence[Step], following: Step) -> int | None:
    """The place of a step that can flush it as well, with no use of it from there on.

    That is a fence, or a `nop` or the clearing of a register, which a fence does just as fast.
    """
    for place in reversed(range(len(steps))):
        step, instruction = steps[place], steps[place].instruction
        if _filled_by(instruction) & resource:
            return None
        writes_zero = instruction.mnemonic == "addi" and not (
            instruction.rs1 or instruction.immediate or instruction.symbol
        )
        if instruction.kind is Kind.FENCE or (writes_zero and not following.follows_nop):
            return place
        following = step
    return None


def also_flushing(host: Instruction, resource: Resource) -> Instruction:
    return fence(Resource(host.immediate) | resource, host.rd)


def _filled_by(instruction: Instruction) -> Resource:
    if instruction.kind is Kind.LOAD:
        return Resource.READ_BUFFER | Resource.ADDRESS | Resource.MISALIGNED
    if instruction.kind is Kind.STORE:
        return Resource.WRITE_BUFFER | Resource.ADDRESS
    if instruction.mnemonic.startswith("mul") or instruction.mnemonic in DIVISIONS:
        return Resource.MULTIPLIER | Resource.DIVIDER
    return NOTHING
