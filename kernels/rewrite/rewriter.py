"""Derives a protected build from the kernel as written."""

from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

from leaklab._errors import InputError
from leaklab.kernels.builds import Build
from leaklab.kernels.compile.compiler import assemble, link
from leaklab.kernels.compile.compute_macros import assembler_macros, operations_in
from leaklab.kernels.compile.elf import ORIGINS_SECTION
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.taint import TaintRecord
from leaklab.kernels.isa.instructions import GP, REGISTER_NAMES, TP, Instruction, Kind
from leaklab.kernels.rewrite.lifter import LiftedKernel, auipc_label

# Compilers never allocate the first two. The others serve if hand-written code does.
_SCRATCH = (TP, GP, *range(31, 27, -1), 7, 6, 5, *range(17, 9, -1), *range(27, 17, -1), 9, 8)
_ZERO_WORD = ".Lleaklab_zero"
_NOP = Instruction("addi", Kind.IMMEDIATE)

# `origin` notes which instruction as written the following ones stand for.
_ORIGIN_MACRO = rf"""  .macro origin address
.Lorigin\@:
  .pushsection {ORIGINS_SECTION}, ""
  .word .Lorigin\@, \address
  .popsection
  .endm
"""


def uses_extension(image: Image) -> bool:
    return contains(image, lambda step: step.secure or step.kind is Kind.FENCE)


def contains(image: Image, is_wanted: Callable[[Instruction], bool]) -> bool:
    suspect = any(is_wanted(image.instruction(pc)) for code in image.code for pc in code[::2])
    if not suspect or image.kernel.elf:
        return suspect
    return any(map(is_wanted, LiftedKernel(image, ()).instructions.values()))


def runs_as_written(plain: Image) -> bool:
    """Code with sec.* or a fence is what its author ships, so a verdict on a copy would mislead."""
    return not plain.kernel.rewrite or uses_extension(plain)


def rewrite(plain: Image, taint: TaintRecord, build: Build, folder: Path) -> Path:
    """Leaves kernel.s and kernel.elf in `folder`, and returns the latter."""
    assert build.protection is not None
    lifted = LiftedKernel(plain, taint.executed)
    code = lifted.instructions
    used = _registers_of(code.values())
    free = [number for number in _SCRATCH if number not in used]
    if len(free) < 2:
        raise InputError(
            f"{plain.kernel.name} leaves the rewriter no two registers of its own. "
            "Leave tp and gp unused."
        )
    protection = build.protection(code, taint, plain.layout, build.core, *free[:2])
    steps = {pc: protection.steps(pc) for pc in code}
    needs_zero = protection.zero_pointer in _registers_of(chain(*steps.values()))

    def lines(pc: int) -> list[str]:
        texts = ["nop" if step == _NOP else str(step) for step in steps[pc]]
        if code[pc].mnemonic == "auipc":
            texts.insert(-1, f"{auipc_label(pc)}:")
        if needs_zero and pc == lifted.entry:
            texts.insert(0, f"la {REGISTER_NAMES[protection.zero_pointer]}, {_ZERO_WORD}")
        return [f"origin {pc:#x}", *texts]

    source = folder / "kernel.s"
    words = "  .word 0\n" * protection.ZERO_WORDS
    zeros = f"\n  .section .rodata\n  .balign 4\n{_ZERO_WORD}:\n{words}" if needs_zero else ""
    included = "fence.inc" if build.core.has_fence else "sec.inc"
    macros = assembler_macros(operations_in(code.values())) + _ORIGIN_MACRO
    source.write_text(f'  .include "{included}"\n{macros}{lifted.assembly(lines)}{zeros}')
    objects = [assemble(source, folder / "kernel.o", isa=build.core.isa)]
    return link(plain.kernel, plain.layout, build.core, objects, folder)


def _registers_of(instructions: Iterable[Instruction]) -> set[int]:
    return {number for step in instructions for number in (step.rd, step.rs1, step.rs2)}
