"""Derives the protected builds from the plain one.

Each instruction that moves a share or mask becomes its sec.* twin where the core has one that
serves. Otherwise ordinary instructions first clear what it would overwrite.
"""

from dataclasses import replace
from pathlib import Path

from leaklab._errors import InputError
from leaklab.core.configs import Core
from leaklab.kernels.compiler import assemble, link
from leaklab.kernels.image import Image
from leaklab.kernels.isa import GP, REGISTER_NAMES, SP, TP, ZERO, Instruction, Kind
from leaklab.kernels.lifter import LiftedKernel
from leaklab.kernels.profile import Profile
from leaklab.kernels.seeds import SeedPlan, plan_seeds

_TWINS = frozenset(
    (
        "and",
        "andi",
        "or",
        "ori",
        "xor",
        "xori",
        "slli",
        "srli",
        "add",
        "sub",
        "lw",
        "sw",
        "lbu",
        "sb",
    )
)
_SECURE_OFFSETS = range(1024)
# Compilers never allocate the first two. The others serve if hand-written code does.
_SCRATCH = (TP, GP, *range(31, 27, -1), 7, 6, 5, *range(17, 9, -1), *range(27, 17, -1), 9, 8)
_ZERO_WORD = ".Lleaklab_zero"

_COMPUTES = (Kind.REGISTER, Kind.IMMEDIATE)
_ACCESSES = (Kind.LOAD, Kind.STORE)


def runs_as_written(plain: Image) -> bool:
    """Code with sec.* in it is what its author ships, so a verdict on a copy would mislead."""
    if not plain.kernel.rewrite:
        return True
    suspect = any(plain.instruction(pc).secure for pc in plain.text[::2])
    return suspect and any(one.secure for one in LiftedKernel(plain, ()).instructions.values())


def rewrite(plain: Image, profile: Profile, core: Core, folder: Path) -> Path:
    """Leaves kernel.s and kernel.elf in `folder`, and returns the latter."""
    lifted = LiftedKernel(plain, profile.executed)
    assembly = lifted.assembly(_Rewriter(plain, lifted, profile, core).protect)
    source = folder / "kernel.s"
    source.write_text(f"{assembly}\n  .section .rodata\n  .balign 4\n{_ZERO_WORD}:\n  .word 0\n")
    return link(plain.kernel, plain.layout, core, [assemble(source, folder / "kernel.o")], folder)


class _Rewriter:
    def __init__(self, plain: Image, lifted: LiftedKernel, profile: Profile, core: Core) -> None:
        self._core = core
        self._entry = lifted.entry
        code = lifted.instructions
        self._scratch, self._zero_pointer = _unused_registers(plain, code)

        self._sensitive, self._sensitive_addresses = profile.sensitive, profile.sensitive_addresses
        if not profile.fixed_path:  # other inputs take paths that the profile has not seen
            self._sensitive = {pc for pc, one in code.items() if one.rd != SP}
            self._sensitive_addresses = {pc for pc in self._sensitive if code[pc].rs1 != SP}

        self._plan = SeedPlan({}, self._sensitive)
        if core.has_seeds and profile.fixed_path and profile.fixed_addresses:
            self._plan = plan_seeds(
                profile, plain.layout, lambda pc: pc in code and code[pc].mnemonic in _TWINS
            )

    def protect(self, pc: int, instruction: Instruction) -> list[str]:
        lines = [f"la {REGISTER_NAMES[self._zero_pointer]}, {_ZERO_WORD}"] * (pc == self._entry)
        if not (pc in self._sensitive or pc in self._plan.seeds):
            steps = [instruction]
        elif instruction.kind in _COMPUTES:
            steps = self._compute(instruction)
        elif instruction.kind in _ACCESSES:
            steps = self._access(pc, instruction)
        else:
            steps = [instruction]
        return lines + [str(step) for step in steps]

    def _compute(self, instruction: Instruction) -> list[Instruction]:
        if instruction.mnemonic == "addi" and instruction.immediate == 0 and not instruction.symbol:
            twin = replace(instruction, mnemonic="ori")  # mv has no sec.* form of its own
        else:
            twin = instruction
        if self._core.extended and twin.mnemonic in _TWINS and not twin.symbol:
            return [replace(twin, mnemonic=f"sec.{twin.mnemonic}")]

        # The multiplier keeps a partial product from one multiplication to the next.
        steps = [Instruction("mul", Kind.REGISTER)] * instruction.mnemonic.startswith("mul")
        rd = instruction.rd
        if self._core.has_seeds or rd == ZERO:  # every write there goes to a cleared register
            return [*steps, instruction]
        if rd not in (instruction.rs1, instruction.rs2):
            return [*steps, _clear(rd), instruction]
        if instruction.mnemonic in ("xor", "xori"):  # in place, it flips its other operand's bits
            return [instruction]
        aside = replace(instruction, rd=self._scratch)
        return [*steps, aside, _clear(rd), _move(rd, self._scratch), _clear(self._scratch)]

    def _access(self, pc: int, instruction: Instruction) -> list[Instruction]:
        if self._core.has_seeds:
            steps = self._flush_bus(instruction, ZERO) if pc in self._plan.flushed else []
            if pc not in self._plan.seeds:
                return [*steps, instruction]
            return steps + self._secure_access(pc, instruction, self._plan.seeds[pc])
        if self._core.extended and instruction.mnemonic in _TWINS:
            return self._secure_access(pc, instruction, 0)

        if instruction.kind is Kind.STORE or instruction.rd != instruction.rs1:
            return [*self._flush_bus(instruction, instruction.rd), instruction]
        if pc not in self._sensitive_addresses:  # the load replaces a public pointer
            return [*self._flush_bus(instruction, ZERO), instruction]
        return [
            _move(self._scratch, instruction.rs1),
            *self._flush_bus(instruction, instruction.rd),
            replace(instruction, rs1=self._scratch),
            _clear(self._scratch),
        ]

    def _flush_bus(self, access: Instruction, also_clear: int) -> list[Instruction]:
        """Clears the word and the write buffer for a store, and the read buffer for a load."""
        if access.kind is Kind.STORE:
            return [replace(access, rs2=ZERO)]
        return [Instruction("lw", Kind.LOAD, also_clear, self._zero_pointer)]

    def _secure_access(self, pc: int, instruction: Instruction, seed: int) -> list[Instruction]:
        secure = replace(instruction, mnemonic=f"sec.{instruction.mnemonic}", extra=seed)
        if instruction.immediate in _SECURE_OFFSETS and not instruction.symbol:
            return [secure]
        address = replace(
            instruction, mnemonic="addi", kind=Kind.IMMEDIATE, rd=self._scratch, rs2=ZERO
        )
        steps = [address, replace(secure, rs1=self._scratch, immediate=0, symbol=None)]
        return steps + [_clear(self._scratch)] * (pc in self._sensitive_addresses)


def _unused_registers(plain: Image, code: dict[int, Instruction]) -> list[int]:
    """The first is scratch, and never keeps a share. The second points at a word of zeros."""
    used = {number for one in code.values() for number in (one.rd, one.rs1, one.rs2)}
    free = [number for number in _SCRATCH if number not in used]
    if len(free) < 2:
        raise InputError(
            f"{plain.kernel.name} leaves the rewriter no two registers of its own. "
            "Leave tp and gp unused."
        )
    return free[:2]


def _clear(register: int) -> Instruction:
    return _move(register, ZERO)


def _move(destination: int, source: int) -> Instruction:
    return Instruction("addi", Kind.IMMEDIATE, destination, source)
