"""Decides what each block must withstand at its start, and what it may leave at its end."""

from collections import defaultdict
from dataclasses import replace

from leaklab.kernels.isa.instructions import RA, Kind
from leaklab.kernels.rewrite.emulation.values import Unknown
from leaklab.kernels.rewrite.library.flow import Flow, is_call, is_return, members
from leaklab.kernels.rewrite.library.frames import Frames
from leaklab.kernels.rewrite.library.program import NOP, Block, Reason, Step, clear
from leaklab.kernels.rewrite.repairs.caution import BLIND
from leaklab.kernels.rewrite.repairs.dependences import dead_before
from leaklab.kernels.rewrite.repairs.draft import UNIT_SCRUBS, Draft, Setting
from leaklab.kernels.rewrite.repairs.glitch_hazards import GlitchDetector, left_in_units
from leaklab.kernels.rewrite.repairs.hazards import ON_WIRES, Hazard, State, Wires, unknown_wires
from leaklab.kernels.rewrite.repairs.interleaving import interleaved
from leaklab.kernels.rewrite.repairs.rehearsal import Rehearsal
from leaklab.kernels.rewrite.repairs.scheduler import Scheduler
from leaklab.kernels.rewrite.repairs.untested import Steering

_SKIPPED = Reason("prevents: a taken branch reads the operands of the instruction that it skips")
_HANDED_ON = Reason("leaves no share to code that was tested without it")
_HANDED_OUT = Reason("leaves no share to code outside this file")


class BlockWriter:
    def __init__(self, flow: Flow, rehearsal: Rehearsal, reached: set[int]) -> None:
        """`reached` are the instructions as written that a case has run."""
        self._flow, self._rehearsal, self._reached = flow, rehearsal, reached
        self._frames, self._steering = Frames(flow), Steering(flow)
        self._frame_at = {
            block: next(self._frames.of(block))[1] for block in flow.blocks if block.steps
        }
        self._before: dict[Block, list[Block]] = defaultdict(list)
        for block in flow.blocks:
            for after in self._next_blocks(block):
                self._before[after].append(block)
        self._preceding = {after: block for block, after in flow.following.items()}

    def is_untested(self, block: Block) -> bool:
        ran = any(step.origin in self._reached for step in block.steps)
        return not (ran and self._rehearsal.states.get(block))

    def may_handle_shares(self, block: Block, setting: Setting) -> set[int]:
        setting = replace(setting, public_loads=frozenset(self._steering.loads))
        frame, found = self._frame_at[block], set()
        draft = Draft(setting, [self._steering.state(block, frame)], frame)
        for step in block.steps:
            draft = draft.then(step)[0]
            instruction = step.instruction
            moved = instruction.rs2 if instruction.kind is Kind.STORE else instruction.rd
            if isinstance(draft.states[0].machine.registers[moved], Unknown) and moved != RA:
                found.add(step.origin)
        return found

    def write(
        self, block: Block, setting: Setting, scheduler: Scheduler, *, is_first: bool
    ) -> Draft:
        frame, steps, detector = self._frame_at[block], block.steps, setting.detector
        if self.is_untested(block) or any(BLIND in step.suspect for step in block.steps):
            setting = replace(setting, public_loads=frozenset(self._steering.loads))
            states = [self._steering.state(block, frame)]
            if detector.shows_units:  # and so every block leaves them clear
                states[0].machine.product = states[0].machine.quotient = 0
        else:
            states = self._states(block)
            if is_first and isinstance(detector, GlitchDetector):
                seen = Draft(setting, self._rehearsal.states[block], frame)
                steps = interleaved(seen, steps, self._flow.live_out[block], detector)
        start = Draft(setting, states, frame)
        ending = block.steps[-1:] if block.transfer else []
        reason = self._handing_over(block)
        draft = scheduler.run(start, steps, len(ending) if reason else 0)
        if reason:
            draft = self._scrubbed(draft, block, reason)
            draft = scheduler.run(draft, ending)
        if detector.shows_units:
            left = {hazard for state in draft.states for hazard in left_in_units(state.machine)}
            for hazard in left & detector.watched if not ending else ():
                draft = draft.scrubbed(
                    [UNIT_SCRUBS[hazard]], steps[-1], Reason(f"prevents: {hazard}")
                )
        first = draft.steps[0]
        if detector.reads_skipped and self._leaks_when_skipped(block, first, start):
            draft = replace(draft, steps=(first.adding(NOP, _SKIPPED), *draft.steps))
        return draft

    def _next_blocks(self, block: Block) -> list[Block]:
        callees = self._flow.possible_callees(block)
        return callees if self._flow.callee(block) else [*callees, *self._flow.successors[block]]

    def _states(self, block: Block) -> list[State]:
        """By a way that no case took, anything may be on the wires and in the buffers."""
        states, edges = self._rehearsal.states[block], self._rehearsal.edges
        if all(
            (before, block) in edges or self._flow.leaves(before) for before in self._before[block]
        ):
            return states
        machine = states[0].machine.copy()
        machine.read_buffer, machine.write_buffer, machine.last = Unknown(), Unknown(), None
        return [*states, State(machine, unknown_wires())]

    def _handing_over(self, block: Block) -> Reason | None:
        flow = self._flow
        if flow.leaves(block):
            return _HANDED_OUT
        if not self.is_untested(block):
            return None
        returns = block.transfer and is_return(block.transfer)
        after = self._next_blocks(block)
        if returns:
            owners = flow.owners()[block]
            sites = (site for entry in owners for site in self._before[entry])
            after = [
                flow.following[s]
                for s in sites
                if s.transfer and is_call(s.transfer) and s in flow.following
            ]
        return None if all(map(self.is_untested, after)) else _HANDED_ON

    def _scrubbed(self, draft: Draft, block: Block, reason: Reason) -> Draft:
        last = block.steps[-1]
        ending = [last] if block.transfer else []
        machines = [state.machine for state in draft.states]
        scrub = [
            clear(register)
            for register in members(dead_before(ending, self._flow.live_out[block]))
            if any(not isinstance(machine.registers[register], int) for machine in machines)
        ]
        for buffer, values in (
            (Hazard.WRITE_BUFFER, [machine.write_buffer for machine in machines]),
            (Hazard.READ_BUFFER, [machine.read_buffer for machine in machines]),
        ):
            if not all(isinstance(value, int) for value in values):
                clearing = draft.clearing(buffer)
                scrub += clearing
                if len(clearing) > 1 or clearing[0].kind is Kind.FENCE:  # that serves both
                    break
        return draft.scrubbed(scrub, last, reason)

    def _leaks_when_skipped(self, block: Block, first: Step, start: Draft) -> bool:
        before = self._preceding.get(block)
        branch = before.transfer if before else None
        if not (branch and branch.instruction.kind is Kind.BRANCH) or first.instruction == NOP:
            return False
        states = self._rehearsal.skipped.get(block)
        if not states:
            was_taken = (before, self._flow.at.get(branch.target or "")) in self._rehearsal.edges
            if was_taken and not self.is_untested(block):  # in an earlier pass, at another length
                return False
            # The branch itself reads nothing but public values.
            states = [State(self._steering.state(block, start.frame).machine, Wires(0, 0, 0, 0, 0))]
        return bool(Draft(start.setting, states, start.frame).then(first)[1].keys() & ON_WIRES)
