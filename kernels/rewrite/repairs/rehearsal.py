"""Runs the cases in the emulator, and keeps some of the states in which each block begins."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from leaklab.kernels.isa.instructions import Kind
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.rewrite.emulation.calls import Program, shared_call
from leaklab.kernels.rewrite.emulation.machine import Machine
from leaklab.kernels.rewrite.emulation.memory import UndefinedError
from leaklab.kernels.rewrite.emulation.values import Unknown
from leaklab.kernels.rewrite.library.flow import ARGUMENTS, TEMPORARIES, Flow, is_call
from leaklab.kernels.rewrite.library.linking import Linked
from leaklab.kernels.rewrite.library.program import Block
from leaklab.kernels.rewrite.repairs.hazards import State, cycles_of, unknown_wires

# Early turns of a loop differ most. Later ones are sampled ever more thinly.
_SAMPLED_TURNS = frozenset({1, 2, 3, 6, 11, 20, 37, 70})
_STEPS_TIMES_STATES = 3000
_FEWEST_STATES, _MOST_STATES, _MOST_SUSPECT_TURNS = 3, 24, 8
# Guards and repairs add to what the manifest allows.
_SLOWDOWN = 8


@dataclass
class Rehearsal:
    program: Program
    states: dict[Block, list[State]] = field(default_factory=lambda: defaultdict(list))
    skipped: dict[Block, list[State]] = field(default_factory=lambda: defaultdict(list))
    """After a taken branch, Ibex reads the operands of the instruction that it skips."""
    edges: set[tuple[Block | None, Block]] = field(default_factory=set)
    over_stale: set[int] = field(default_factory=set)
    """Stores that put a share where the caller may have left another."""


def rehearse(
    linked: Linked, flow: Flow, kernels: Iterable[Kernel], suspect_turns: Mapping[int, set[int]]
) -> Rehearsal:
    """It also keeps the `suspect_turns` of instructions, in which a judge has found something."""
    result = Rehearsal(Program(linked.image, linked.steps))
    firsts = {block.steps[0]: block for block in flow.blocks if block.steps}
    starts = {pc: firsts[step] for pc, step in linked.steps.items() if step in firsts}
    calls = (block for block in flow.following if flow.leaves(block) and is_call(block.steps[-1]))
    resumed = {flow.following[block]: flow.outside_signature(block) for block in calls}
    candidates: dict[Block, list[tuple[int, State]]] = defaultdict(list)
    wanted = {
        block: sorted({turn for step in block.steps for turn in suspect_turns.get(step.origin, ())})
        for block in flow.blocks
    }
    for kernel in kernels:
        machine, previous = shared_call(result.program, kernel), None
        turns, visits = Counter[tuple[Block | None, Block]](), Counter[Block]()
        entry = linked.symbols[kernel.entry]
        try:
            for decoded in result.program.run(machine, entry, _SLOWDOWN * kernel.max_cycles):
                if machine.overwritten:
                    _note_stale(machine, linked, result)
                if (block := starts.get(decoded.pc)) is None:
                    continue
                if block in resumed:
                    signature = resumed[block]
                    _forget(machine, signature.result_words if signature else None)
                edge, previous = (previous, block), block
                turns[edge] += 1
                visits[block] += 1
                is_wanted = visits[block] in wanted[block][:_MOST_SUSPECT_TURNS]
                rank = turns[edge] if edge in result.edges and not is_wanted else 0
                result.edges.add(edge)
                if turns[edge] in _SAMPLED_TURNS or is_wanted:
                    _offer(candidates[block], block, rank, machine, result.program, decoded.pc)
                    if edge[0] and rank < 3 and _has_branched(machine, decoded.pc):
                        _note_skipped(result, flow.following.get(edge[0]), machine)
        except UndefinedError:
            continue  # what it did not reach gets the full protection
    for block, found in candidates.items():
        result.states[block] = [state for _, state in found]
    return result


def _note_skipped(result: Rehearsal, block: Block | None, machine: Machine) -> None:
    if block and len(result.skipped[block]) < _MOST_STATES:
        result.skipped[block].append(_snapshot(machine, result.program))


def _note_stale(machine: Machine, linked: Linked, result: Rehearsal) -> None:
    assert machine.last is not None
    step = linked.steps.get(machine.last.decoded.pc)
    for old, new in machine.overwritten:
        if step and isinstance(old, Unknown) and not isinstance(new, int):
            result.over_stale.add(step.origin)
    machine.overwritten = []


def _forget(machine: Machine, result_words: int | None) -> None:
    """A firmware's own version of the function that has just returned may leave anything."""
    for register in (*TEMPORARIES, *ARGUMENTS[2 if result_words is None else result_words :]):
        machine.registers[register] = Unknown()
    machine.read_buffer, machine.write_buffer = Unknown(), Unknown()


def _offer(
    found: list[tuple[int, State]],
    block: Block,
    rank: int,
    machine: Machine,
    program: Program,
    pc: int,
) -> None:
    """Each way into a block is kept, and of its later turns as many as its length allows."""
    most = min(max(_STEPS_TIMES_STATES // len(block.steps), _FEWEST_STATES), _MOST_STATES)
    if rank and len(found) >= most:
        worst = max(range(len(found)), key=lambda place: _crowding(found, place))
        if _crowding(found, worst)[0] <= 1 + sum(other == rank for other, _ in found):
            return
        del found[worst]
    state = _snapshot(machine, program)
    if _has_branched(machine, pc):
        assert machine.last is not None
        branch = machine.last.decoded
        ghost = state.machine.copy()
        try:
            ghost.execute(program.at(branch.pc + branch.instruction.size))
        except UndefinedError:
            ghost.last = None
        wires = cycles_of(ghost.last, program.image.core)[0] if ghost.last else unknown_wires()
        state = State(state.machine, wires._replace(write_back=0))
    found.append((rank, state))


def _has_branched(machine: Machine, pc: int) -> bool:
    last = machine.last.decoded if machine.last else None
    return bool(last and last.kind is Kind.BRANCH and pc != last.pc + last.instruction.size)


def _crowding(found: list[tuple[int, State]], place: int) -> tuple[int, int]:
    rank = found[place][0]
    return sum(other == rank for other, _ in found) if rank else 0, place


def _snapshot(machine: Machine, program: Program) -> State:
    frozen = machine.copy()
    frozen.memory = frozen.memory.layered()
    wires = cycles_of(frozen.last, program.image.core)[-1] if frozen.last else unknown_wires()
    return State(frozen, wires)
