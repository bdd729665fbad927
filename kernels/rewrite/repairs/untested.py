"""The state that is assumed where no case went: whatever is not plainly public is any share."""

from leaklab.kernels.isa.instructions import ZERO, Kind
from leaklab.kernels.rewrite.emulation.machine import Machine
from leaklab.kernels.rewrite.emulation.memory import UNDEFINED, Memory
from leaklab.kernels.rewrite.emulation.values import Unknown, Value
from leaklab.kernels.rewrite.library.flow import RESERVED, Flow, is_call, reads, set_of, writes
from leaklab.kernels.rewrite.library.frames import Base, Frame
from leaklab.kernels.rewrite.library.program import TRANSFERS, Block, Step
from leaklab.kernels.rewrite.repairs.hazards import State, unknown_wires


class Steering:
    """What is about to decide a branch, or to serve as a pointer, is public in masked code."""

    def __init__(self, flow: Flow) -> None:
        self._before = dict.fromkeys(flow.blocks, 0)
        self.loads: set[int] = set()
        """The instructions as written that load such a value."""
        changed = True
        while changed:
            changed = False
            for block in reversed(flow.blocks):
                public = 0
                if not (block.transfer and is_call(block.transfer)):
                    for after in flow.successors[block]:
                        public |= self._before[after]
                for step in reversed(block.steps):
                    public = self._back_over(step, public)
                changed |= public != self._before[block]
                self._before[block] = public

    def _back_over(self, step: Step, public: int) -> int:
        instruction = step.instruction
        is_wanted, public = public & writes(instruction), public & ~writes(instruction)
        if instruction.kind in (Kind.LOAD, Kind.STORE):
            if is_wanted:
                self.loads.add(step.origin)
            return public | 1 << instruction.rs1
        # A sum of two registers may be a table and an index that is a share.
        is_copy = instruction.mnemonic == "addi" or (instruction.mnemonic, instruction.rs1) == (
            "add",
            ZERO,
        )
        if instruction.kind in TRANSFERS or (is_wanted and is_copy):
            return public | reads(instruction)
        return public

    def state(self, block: Block, frame: Frame) -> State:
        known = set_of(
            name for name, value in frame.registers.items() if value.base is not Base.ENTRY
        )
        public = self._before[block] | known | RESERVED
        registers: list[Value] = [
            public_value(number) if public >> number & 1 else Unknown() for number in range(32)
        ]
        machine = Machine(registers, Memory(lambda _: UNDEFINED), masks_memory=False)
        return State(machine, unknown_wires())


def public_value(name: int) -> int:
    """Stands for one that is not known: aligned, and far from the others."""
    return name * 0x9E37_79B1 & 0xFFFF_FFF0
