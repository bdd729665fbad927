"""A stretch of a block as a graph of values, free of its order and its registers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from leaklab.kernels.isa.instructions import Kind
from leaklab.kernels.rewrite.emulation.values import Value
from leaklab.kernels.rewrite.library.flow import RESERVED, members
from leaklab.kernels.rewrite.library.program import Step
from leaklab.kernels.rewrite.repairs.dependences import are_apart
from leaklab.kernels.rewrite.repairs.draft import Draft
from leaklab.kernels.rewrite.repairs.glitch_hazards import use_of, wake_after
from leaklab.kernels.rewrite.repairs.reach import Unit, Wake, unit_of

REACH = 24
"""No operation moves up by so many places."""


@dataclass
class Operation:
    step: Step
    unit: Unit
    a: int
    b: int
    result: int
    """These three are values' numbers, and 0 where there is none."""
    on_bus: int
    """What a load or store leaves in its buffer."""
    is_narrow: bool
    follows: int
    """The operations that must come first, as bits."""


class Stretch:
    """Values 0 to 31 are what the registers hold at the start."""

    def __init__(self, start: Draft, steps: Sequence[Step], live_out: int) -> None:
        machines = [state.machine for state in start.states]
        self.samples: list[list[Value]] = [[m.registers[n] for m in machines] for n in range(32)]
        """What each value is in each of the states."""
        self.read_buffer = self._add([machine.read_buffer for machine in machines])
        self.write_buffer = self._add([machine.write_buffer for machine in machines])
        wakes = [wake_after(machine) for machine in machines]
        a, b, result, replaced = (self._add([wake[field] for wake in wakes]) for field in range(4))
        self.wake = Wake[int](
            a, b, result, replaced, any(wake.as_words for wake in wakes), shows_b=True
        )

        self.operations: list[Operation] = []
        held, draft = list(range(32)), start
        makers: dict[int, int] = {}
        for place, step in enumerate(steps):
            before, draft = draft, draft.skimmed(step)
            operation = self._operation(step, held, before, draft)
            for value in (operation.a, operation.b):
                operation.follows |= 1 << makers[value] if value in makers else 0
            if operation.result:
                held[step.instruction.rd], makers[operation.result] = operation.result, place
            self.operations.append(operation)
        self._order_accesses()

        self.homes = {held[register]: register for register in members(live_out | RESERVED)}
        """Where the values must end that are needed afterwards."""
        self.users = [0] * len(self.samples)
        """For each value, as bits. What comes after the stretch is one more operation."""
        for place, operation in enumerate(self.operations):
            self.users[operation.a] |= 1 << place
            self.users[operation.b] |= 1 << place
        for value in self.homes:
            self.users[value] |= 1 << len(steps)
        self.taken_from = {
            register: makers.get(value, -1) for value, register in self.homes.items()
        }
        """For each such home: the place of the operation that fills it."""
        self.shown = [
            0 if all(isinstance(value, int) for value in values) else number
            for number, values in enumerate(self.samples)
        ]
        """A value's own number, or 0 if it is public."""

    def _add(self, values: Sequence[Value]) -> int:
        if all(isinstance(value, int) for value in values):
            return 0
        self.samples.append(list(values))
        return len(self.samples) - 1

    def _operation(self, step: Step, held: list[int], before: Draft, after: Draft) -> Operation:
        instruction, machines = step.instruction, [state.machine for state in after.states]
        result = on_bus = 0
        if instruction.rd:
            result = len(self.samples)
            self.samples.append([machine.registers[instruction.rd] for machine in machines])
        is_narrow = instruction.kind is Kind.LOAD and any(
            use_of(state.machine, machine).is_narrow
            for state, machine in zip(before.states, machines, strict=True)
        )
        if instruction.kind is Kind.LOAD:
            on_bus = self._add([machine.read_buffer for machine in machines])
        elif instruction.kind is Kind.STORE:
            on_bus = self._add([machine.write_buffer for machine in machines])
        is_copy = instruction.mnemonic in ("add", "addi") and not (
            instruction.symbol or instruction.immediate or (instruction.rs1 and instruction.rs2)
        )
        if is_copy and not all(isinstance(value, int) for value in self.samples[result]):
            # In the adder, all of its bits would meet those of its neighbours.
            step = step.changed(replace(instruction, mnemonic="or", kind=Kind.REGISTER, size=4))
        a, b = held[instruction.rs1], held[instruction.rs2]
        return Operation(step, unit_of(step.instruction), a, b, result, on_bus, is_narrow, 0)

    def _order_accesses(self) -> None:
        accesses = [
            (place, operation)
            for place, operation in enumerate(self.operations)
            if operation.unit in (Unit.LOAD, Unit.STORE)
        ]
        for number, (_, operation) in enumerate(accesses):
            for place, earlier in accesses[max(0, number - REACH) : number]:
                if not are_apart(operation.step.instruction, earlier.step.instruction):
                    operation.follows |= 1 << place
