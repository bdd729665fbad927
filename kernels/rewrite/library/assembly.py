"""Writes a library as assembly, with its symbols and unwind information."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from leaklab._cache import package_path
from leaklab.kernels.compile.compute_macros import assembler_macros, operations_in
from leaklab.kernels.isa.instructions import RA, REGISTER_NAMES, SP, ZERO, Instruction, Kind
from leaklab.kernels.rewrite.library import objects
from leaklab.kernels.rewrite.library.flow import Flow
from leaklab.kernels.rewrite.library.frames import FRAME_POINTER, Frame, Frames
from leaklab.kernels.rewrite.library.lifter import quoted
from leaklab.kernels.rewrite.library.program import NOP, Block, Definition, Library, Section, Step

COMMUTATIVE = ("add", "and", "or", "xor")

_BINDINGS = {objects.GLOBAL: "globl", objects.WEAK: "weak"}
_TYPES = {
    objects.OBJECT: "object",
    objects.FUNCTION: "function",
    objects.THREAD_LOCAL: "tls_object",
}
_VISIBILITIES = {1: "internal", 2: "hidden", 3: "protected"}

_WIDE = r"""# The short form of these instructions would read an operand on the other port.
  .macro wide instruction:vararg
  .option push
  .option norvc
  \instruction
  .option pop
  .endm"""

Introduce = Callable[[Step], list[str]]
"""Gives the lines that go before an instruction."""


def text_of(instruction: Instruction) -> str:
    if (instruction.mnemonic, instruction.rd, instruction.rs1) == ("addi", ZERO, ZERO):
        return "nop" if str(instruction) == str(NOP) else f"wide {instruction}"
    return f"wide {instruction}" if _changes_when_compressed(instruction) else str(instruction)


def _changes_when_compressed(instruction: Instruction) -> bool:
    rd, rs1, rs2 = instruction.rd, instruction.rs1, instruction.rs2
    if instruction.mnemonic == "addi":
        return rs1 != ZERO and not (instruction.immediate or instruction.symbol)
    if instruction.mnemonic == "add" and rs2 == ZERO:
        return True
    return instruction.mnemonic in COMMUTATIVE and rd == rs2 != rs1 != ZERO


def assembly_of(library: Library, flow: Flow, introduce: Introduce) -> str:
    code = [step.instruction for block in flow.blocks for step in block.steps]
    # A linker that relaxes would delete and change instructions.
    lines = [f"  .option {'rvc' if library.compresses else 'norvc'}", "  .option norelax"]
    if any(instruction.kind in (Kind.CSR, Kind.CSR_IMMEDIATE) for instruction in code):
        lines.append("  .option arch, +zicsr")
    if any(instruction.mnemonic == "fence.i" for instruction in code):
        lines.append("  .option arch, +zifencei")
    lines.append(f"  .cfi_sections {'.eh_frame, ' if library.has_eh_frame else ''}.debug_frame")
    if any(text_of(instruction).startswith("wide") for instruction in code):
        lines += ["", _WIDE]
    if any(instruction.secure for instruction in code):
        lines += ["", _macros("sec.inc")]
    if any(instruction.kind is Kind.FENCE for instruction in code):
        lines += ["", _macros("fence.inc")]
    if operations := operations_in(code):
        lines += ["", assembler_macros(operations).rstrip()]
    lines += [f"  {line}" for line in library.declarations]
    writer = _Writer(library, flow, introduce)
    for section in library.sections:
        lines += writer.section(section)
    lines += ["", *filter(None, map(_size, library.definitions))]
    return "\n".join([*lines, '  .section .note.GNU-stack, "", @progbits', ""])


def _macros(name: str) -> str:
    text = package_path("kernels", "include", name).read_text("utf-8")
    return text[text.index(".ifndef") :].rstrip()


def _size(symbol: Definition) -> str | None:
    name = quoted(symbol.name)
    size = f"{symbol.end} - {name}" if symbol.end else symbol.size
    return f"  .size {name}, {size}" if size else None


class _Writer:
    def __init__(self, library: Library, flow: Flow, introduce: Introduce) -> None:
        self._entries, self._frames, self._introduce = set(flow.entries), Frames(flow), introduce
        self._symbols: dict[str, list[Definition]] = defaultdict(list)
        for symbol in library.definitions:
            self._symbols[symbol.label].append(symbol)
        self._rules: dict[int, str] | None = None
        """The unwind rules in force, if a function is open. That for the frame stands under sp."""

    def section(self, section: Section) -> Iterator[str]:
        yield from ("", f"  .section {quoted(section.name)}, {section.attributes}")
        is_code = any(isinstance(item, Block) for item in section.items)
        # A jump to a long instruction that straddles two words takes a cycle more.
        yield f"  .balign {max(section.alignment, 4) if is_code else section.alignment}"
        for item in section.items:
            if item in self._entries or not isinstance(item, Block):
                yield from self._close()
            if isinstance(item, Block) and item.alignment > 1:
                yield f"  .balign {item.alignment}"
            for label in item.labels:
                yield from self._define(label)
            if isinstance(item, Block):
                yield from self._block(item)
            else:
                yield from (f"  {line}" for line in item.lines if line != ".zero 0")
        yield from self._close()

    def _define(self, label: str) -> Iterator[str]:
        for symbol in self._symbols[label]:
            name = quoted(symbol.name)
            if symbol.binding:
                yield f"  .{_BINDINGS.get(symbol.binding, 'weak')} {name}"
            if symbol.visibility:
                yield f"  .{_VISIBILITIES[symbol.visibility]} {name}"
            if symbol.type:
                yield f"  .type {name}, @{_TYPES[symbol.type]}"
            yield f"{name}:"
        yield f"{label}:"

    def _block(self, block: Block) -> Iterator[str]:
        if self._rules is None:
            self._rules = {SP: ".cfi_def_cfa sp, 0"}
            yield "  .cfi_startproc"
        for step, frame in self._frames.of(block):
            rules = _unwind_rules(frame)
            for register in sorted(rules.keys() | self._rules.keys()):
                if rules.get(register) != self._rules.get(register):
                    yield f"  {rules.get(register, f'.cfi_restore {REGISTER_NAMES[register]}')}"
            self._rules = rules
            yield from self._introduce(step)
            if step.label:
                yield f"{step.label}:"
            yield f"  {text_of(step.instruction)}"

    def _close(self) -> Iterator[str]:
        if self._rules is not None:
            yield "  .cfi_endproc"
        self._rules = None


def _unwind_rules(frame: Frame) -> dict[int, str]:
    for base in (SP, FRAME_POINTER):
        if (offset := frame.stack_offset(base)) is not None:
            rules = {n: f".cfi_offset {REGISTER_NAMES[n]}, {at}" for n, at in frame.saved.items()}
            return rules | {SP: f".cfi_def_cfa {REGISTER_NAMES[base]}, {-offset}"}
    return {SP: ".cfi_def_cfa sp, 0", RA: ".cfi_undefined ra"}
