"""What the cases do in the code as written."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from leaklab.core.configs import SEED_CSRS
from leaklab.kernels.compile.elf import read_elf
from leaklab.kernels.isa.instructions import RA, SP, Kind
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.manifest.tables import GADGETS_TO_COMPARE
from leaklab.kernels.rewrite.emulation.calls import STACK_TOP, Program, shared_call
from leaklab.kernels.rewrite.emulation.machine import Executed, Machine
from leaklab.kernels.rewrite.emulation.memory import UndefinedError
from leaklab.kernels.rewrite.emulation.values import Sampled
from leaklab.kernels.rewrite.library.flow import ARGUMENTS, SAVED, set_of
from leaklab.kernels.rewrite.library.objects import InputSection, Owner
from leaklab.kernels.rewrite.library.original import Original


@dataclass
class Survey:
    reached: set[int] = field(default_factory=set)
    sensitive: set[int] = field(default_factory=set)
    """The instructions that move a share or a mask."""
    on_shares: set[int] = field(default_factory=set)
    """Those that work on a share, and do not just save their caller's registers."""
    held_at_calls: dict[int, int] = field(default_factory=dict)
    """The callee-saved registers that hold a share or a mask at each call."""
    callers: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    """For code outside the sources that they call: the sections that led there from them."""
    stack_bytes: int = 0
    misaligned_loads: bool = False
    uses_callers_seeds: bool = False
    """A sec.* access of the author's own comes before any write to its seed."""
    returned_shares: set[str] = field(default_factory=set)
    """The entries that return with a share in a0 or a1."""
    has_one_path: bool = True
    """No branch depends on a share or a mask."""
    on_tags: set[int] = field(default_factory=set)
    """From the comparison of a tag on. Its values are nearly always zero, so no sample shows which
    of them are shares of one."""


def survey(original: Original, kernels: Iterable[Kernel]) -> Survey:
    found, program = Survey(), Program(original.image)
    symbols = read_elf(original.image.elf).symbols
    for kernel in kernels:
        machine = shared_call(program, kernel)
        # What ran after each of the last draws of randomness, with which a tag is compared.
        since_draws = deque([list[int]()], _draws_to_compare(kernel))
        before, seeds, chain = machine.first_half, machine.csrs, _Chain(original)
        try:
            for decoded in program.run(machine, symbols[kernel.entry], kernel.max_cycles):
                if callers := chain.leading_to(decoded.pc):
                    found.callers[decoded.pc].update(callers)
                if decoded.instruction.secure and decoded.kind in (Kind.LOAD, Kind.STORE):
                    csr = SEED_CSRS[decoded.instruction.extra]
                    found.uses_callers_seeds |= machine.csrs[csr] is seeds[csr]
                if machine.last:
                    _note(found, machine, machine.last)
                    if kernel.decrypts and _is_draw(machine.last):
                        since_draws.append([])
                    if kernel.decrypts:
                        since_draws[-1].append(machine.last.decoded.pc)
        except UndefinedError:
            found.has_one_path = False
        if machine.last:
            _note(found, machine, machine.last)
        found.misaligned_loads |= machine.first_half is not before
        if any(isinstance(machine.registers[name], Sampled) for name in ARGUMENTS[:2]):
            found.returned_shares.add(kernel.entry)
        found.on_tags |= {pc for run in since_draws for pc in run}
    return found


class _Chain:
    """The sections that control has gone through since it left the sources."""

    def __init__(self, original: Original) -> None:
        self._section_at = cache(original.section_at)
        self._sections: list[InputSection] = []

    def leading_to(self, pc: int) -> list[int]:
        section = self._section_at(pc)
        if section is None or section.file.owner is Owner.SOURCE:
            self._sections = [section] if section else []
            return []
        if section in self._sections:
            del self._sections[self._sections.index(section) + 1 :]
        elif self._sections:
            self._sections.append(section)
        return [section.address or 0 for section in self._sections[:-1]]


def _note(found: Survey, machine: Machine, executed: Executed) -> None:
    pc, instruction = executed.decoded.pc, executed.decoded.instruction
    found.reached.add(pc)
    is_store = instruction.kind is Kind.STORE
    moved = executed.port_b if is_store else executed.written
    on_bus = machine.read_buffer if instruction.kind is Kind.LOAD else moved
    if any(isinstance(value, Sampled) for value in (moved, on_bus, executed.result)):
        found.sensitive.add(pc)
        saves = instruction.rs1 == SP and (instruction.rs2 if is_store else instruction.rd) in SAVED
        if isinstance(moved, Sampled) and moved.is_share and not saves:
            found.on_shares.add(pc)
    elif instruction.rd == SP and isinstance(executed.written, int):
        found.stack_bytes = max(found.stack_bytes, min(STACK_TOP - executed.written, 1 << 19))
    elif instruction.rd == RA and instruction.kind in (Kind.JUMP, Kind.JUMP_REGISTER):
        held = set_of(name for name in SAVED if isinstance(machine.registers[name], Sampled))
        found.held_at_calls[pc] = found.held_at_calls.get(pc, 0) | held


def _is_draw(executed: Executed) -> bool:
    loaded = executed.written
    return (
        executed.decoded.kind is Kind.LOAD and isinstance(loaded, Sampled) and not loaded.is_share
    )


def _draws_to_compare(kernel: Kernel) -> int:
    sizes = {argument.name: argument.size for argument in kernel.arguments}
    tag = sizes["ciphertext"] - sizes["message"] if kernel.decrypts else 0
    return max(1, kernel.shares * (kernel.shares - 1) // 2 * (tag // 4 - 1 + GADGETS_TO_COMPARE))
