"""A block as it is written anew, step by step, with the states that follow from it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from leaklab.core.configs import Bus, Core
from leaklab.kernels.isa.instructions import SP, ZERO, Instruction, Kind, fence
from leaklab.kernels.rewrite.emulation.machine import Decoded
from leaklab.kernels.rewrite.emulation.memory import UndefinedError
from leaklab.kernels.rewrite.emulation.values import Unknown
from leaklab.kernels.rewrite.library import scrubs
from leaklab.kernels.rewrite.library.flow import reads
from leaklab.kernels.rewrite.library.frames import Frame
from leaklab.kernels.rewrite.library.program import NOP, Reason, Step, clear, load, store
from leaklab.kernels.rewrite.repairs import fencing
from leaklab.kernels.rewrite.repairs.hazards import Detector, Found, Hazard, State
from leaklab.kernels.rewrite.repairs.untested import public_value

UNIT_SCRUBS = {Hazard.DIVIDER: scrubs.CLEAR_DIVIDER, Hazard.MULTIPLIER: scrubs.CLEAR_MULTIPLIER}

_OFFSETS = range(2048)


@dataclass(frozen=True)
class Setting:
    detector: Detector
    addresses: Mapping[tuple[str | None, str | None], Decoded]
    """Each instruction with a symbol, as it was linked, by that symbol and its label."""
    zero_word: int | None
    """Where the function has one, from sp at its entry."""
    public_loads: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Draft:
    setting: Setting
    states: Sequence[State]
    frame: Frame
    steps: tuple[Step, ...] = ()
    cycles: int = 0
    unrepaired: int = 0
    uses_zero_word: bool = False

    def then(self, step: Step, *, only_if_clean: bool = False) -> tuple["Draft", Found]:
        setting, decoded = self.setting, self._decode(step)
        states, found = [], Found()
        for state in self.states:
            try:
                after = setting.detector.run(state, decoded, step, found)
            except UndefinedError:  # a skipped load may name any address
                after = state
            if found and only_if_clean:
                return self, found
            rd = step.instruction.rd
            loads_public = step.origin in setting.public_loads and decoded.kind is Kind.LOAD
            if loads_public and isinstance(after.machine.registers[rd], Unknown):
                after.machine.registers[rd] = public_value(step.origin)
            states.append(after)
        cycles = self.cycles + _cycles(step.instruction, setting.detector.core)
        frame, steps = self.frame.after(step), (*self.steps, step)
        return Draft(
            setting, states, frame, steps, cycles, self.unrepaired, self.uses_zero_word
        ), found

    def skimmed(self, step: Step) -> "Draft":
        """For the values alone, without a look at what meets."""
        decoded, states = self._decode(step), []
        for machine, wires in self.states:
            after = machine.copy()
            with suppress(UndefinedError):
                after.execute(decoded)
            states.append(State(after, wires))
        return replace(self, states=states, frame=self.frame.after(step))

    def protected(self, step: Step, dead: int) -> "Draft":
        """With whatever must go before it. `dead` registers hold nothing that is needed."""
        draft, tried = self, set[Hazard]()
        while True:
            after, found = draft.then(step)
            fixes = (
                (h, draft._scrub(h, step, dead, found)) for h in Hazard if h in found.keys() - tried
            )
            hazard, scrub = next((pair for pair in fixes if pair[1]), (None, None))
            if hazard is None or scrub is None:
                return replace(after, unrepaired=after.unrepaired + len(found.keys() - tried))
            tried.add(hazard)
            if hazard is Hazard.MEMORY and draft._ends_with(scrub[0]):
                continue  # the emulator does not follow what a look-up in a table has cleared
            reason = Reason(f"prevents: {hazard}", found[hazard])
            draft = draft._flushed_for_free(hazard, step, reason) or draft.scrubbed(
                scrub, step, reason
            )
            if hazard is not Hazard.WIRES:
                tried.discard(Hazard.WIRES)

    def scrubbed(self, scrub: Sequence[Instruction], step: Step, reason: Reason | None) -> "Draft":
        draft = self
        for instruction in scrub:
            added, reason = step.adding(instruction, reason), None
            after, found = draft.then(added)
            if Hazard.WIRES in found:
                after, _ = draft.then(step.adding(NOP))[0].then(added)
            uses = draft.frame.slot(instruction) == self.setting.zero_word is not None
            draft = replace(after, uses_zero_word=after.uses_zero_word or uses)
        return draft

    def clearing(self, buffer: Hazard) -> list[Instruction]:
        if self.setting.detector.core.has_fence:
            return [fence(scrubs.BUFFERS)]
        top, word = self.frame.stack_offset(SP), self.setting.zero_word
        if top is None or word is None or word - top not in _OFFSETS:
            return scrubs.clear_buffers()
        return [(store if buffer is Hazard.WRITE_BUFFER else load)(ZERO, word - top, SP)]

    def _flushed_for_free(self, hazard: Hazard, step: Step, reason: Reason) -> "Draft | None":
        resource = fencing.RESOURCES.get(hazard)
        if not (resource and self.setting.detector.core.has_fence):
            return None
        if (place := fencing.host_for(resource, self.steps, step)) is None:
            return None
        host = self.steps[place]
        host = host.changed(fencing.also_flushing(host.instruction, resource), reason)
        states = [State(machine.copy(), wires) for machine, wires in self.states]
        for state in states:
            state.machine.flush(resource)
        return replace(
            self, states=states, steps=(*self.steps[:place], host, *self.steps[place + 1 :])
        )

    def _ends_with(self, instruction: Instruction) -> bool:
        others = (step.instruction for step in reversed(self.steps) if step.instruction != NOP)
        return str(next(others, NOP)) == str(instruction)

    def _scrub(
        self, hazard: Hazard, step: Step, dead: int, found: Found
    ) -> list[Instruction] | None:
        instruction = step.instruction
        if hazard in fencing.RESOURCES and self.setting.detector.core.has_fence:
            return [fencing.fence_against(found, instruction)]
        match hazard:
            case Hazard.DIVIDER | Hazard.MULTIPLIER:
                return [UNIT_SCRUBS[hazard]]
            case Hazard.MISALIGNED:
                return scrubs.clear_misaligned_load()
            case Hazard.ADDRESS | Hazard.READ_BUFFER:
                return self.clearing(Hazard.READ_BUFFER)
            case Hazard.WRITE_BUFFER if self.frame.slot(instruction) is None:
                return self.clearing(hazard)
            # A device or an interrupt would act on a zero that is written first.
            case Hazard.MEMORY | Hazard.WRITE_BUFFER if not self.frame.is_observed(step):
                name = instruction.mnemonic.removeprefix("sec.")
                return [replace(instruction, mnemonic=name, rs2=ZERO, extra=0)]
            case Hazard.REGISTER if not reads(instruction) >> instruction.rd & 1:
                return [clear(instruction.rd)]
            case Hazard.NAMED:
                named = scrubs.read_ports(instruction)[1]
                return [clear(named)] if named is not None and dead >> named & 1 else None
            case Hazard.WIRES:
                return [NOP]
        return None

    def _decode(self, step: Step) -> Decoded:
        instruction, pc = step.instruction, 0
        if linked := self.setting.addresses.get((instruction.symbol, step.label)):
            instruction, pc = (
                replace(instruction, immediate=linked.instruction.immediate),
                linked.pc,
            )
        return Decoded(instruction, pc, step.origin)


def _cycles(instruction: Instruction, core: Core) -> int:
    staging = instruction.secure * core.registers.staging_cycles
    is_scrubbed = instruction.secure and core.bus is Bus.SCRUBBED
    if instruction.kind is Kind.LOAD:
        return (5 if is_scrubbed else 2) + staging
    if instruction.kind is Kind.STORE:
        return 4 if is_scrubbed else 2
    if instruction.operation:
        return instruction.operation.cycles + staging
    if instruction.mnemonic in scrubs.DIVISIONS:
        return 38
    return 3 if instruction.mnemonic.startswith("mul") else 1 + staging
