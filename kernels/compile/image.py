"""A linked kernel, ready to run on one core."""

import copy
import hashlib
import struct
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError, suggestion
from leaklab.core.configs import Core
from leaklab.core.ram import BANK_BYTES
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.call import Buffer, regions_of
from leaklab.kernels.compile.elf import Program, read_elf
from leaklab.kernels.compile.generator import redirected, with_registers
from leaklab.kernels.compile.layout import Layout, Redraw, lay_out, require_variables
from leaklab.kernels.compile.source_lines import Frame, source_lines
from leaklab.kernels.declassifying.substitution import COLUMNS, RECORD, VALUE, Substitution
from leaklab.kernels.isa.instructions import RA, ZERO, Instruction, Kind, decode
from leaklab.kernels.manifest.kernel import Kernel

KERNEL_SECTIONS = (".data", ".bss", ".rodata", ".text")

# The labels of include/leaklab.h, and whether each is a start marker.
_MARKER_PREFIXES = {"leaklab_start_": True, "leaklab_stop_": False}
_WORST_SLOWDOWN = 6
_NOWHERE = 0xFFFF_FFFF
# In assembly, addr2line takes any label for a function, also the assembler's and the linker's.
_NO_FUNCTION = ("$", ".", "?", "leaklab_", "__global_pointer")


@dataclass(frozen=True)
class Location:
    pc: int
    instruction: Instruction | None
    source: str
    """`file:line`: where functions were inlined, the innermost in the kernel's own files."""
    function: str
    frames: tuple[Frame, ...]
    """Its own line, and then those that it was inlined at."""

    @property
    def is_own(self) -> bool:
        return any(frame.is_own for frame in self.frames)

    def __str__(self) -> str:
        what = f"'{self.instruction}' at " if self.instruction else ""
        return f"{what}{self.source} (pc {self.pc:#x})"


class Image:
    def __init__(
        self,
        kernel: Kernel,
        layout: Layout,
        core: Core,
        elf: Path,
        plain: "Image | None" = None,
        harness: Path | None = None,
    ) -> None:
        """`plain` is the image that this one was rewritten from. A prebuilt ELF has no harness."""
        program = redirected(kernel, layout, read_elf(elf)) if harness else read_elf(elf)
        core = with_registers(kernel, layout, program, core)
        self.kernel, self.layout, self.core, self.elf, self.plain = kernel, layout, core, elf, plain
        self.sha256 = hashlib.sha256(elf.read_bytes()).hexdigest()
        self.variables, self.has_constructors = program.variables, program.has_constructors
        if kernel.in_variables and not plain:  # all builds have their data at the same addresses
            require_variables(kernel, self.variables)
            placed = lay_out(kernel, layout.origin, self.variables)
            self.layout = layout = replace(layout, arguments=placed.arguments, call=placed.call)

        startup = (read_elf(harness) if harness else program).sections.pop(".harness")
        self.harness, self.text = startup.addresses, program.span(code_only=True)
        self.code = program.code
        """The sections that `text` spans. In a prebuilt program they may be far apart."""
        if layout.generator:
            self.harness = range(layout.origin, layout.generator.start)
        self.writable = [
            section.addresses for section in program.sections.values() if section.is_writable
        ]
        self.sections = dict.fromkeys(KERNEL_SECTIONS, range(0))
        self.sections |= {name: section.addresses for name, section in program.sections.items()}
        self.alignments = {name: section.alignment for name, section in program.sections.items()}
        if harness is None:
            self._require_room()

        end = max(layout.free, program.span().stop + 3 & ~3)
        memory = bytearray(core.ram.offset(end - 1) + 1)
        for section in (startup, *program.sections.values()):
            start = core.ram.offset(section.addresses.start)
            memory[start : start + len(section.content)] = section.content
        for address, byte in layout.call.constants.items():
            memory[core.ram.offset(address)] = byte
        self._loaded = bytes(memory)
        self._fill()
        self.substitution: Substitution | None = None
        self.labels, self._sized = program.labels, program.sized
        self._origins: list[tuple[int, int]] = sorted(struct.iter_unpack("<II", program.origins))
        named = (pair for pair in program.labels if not pair[0].startswith(_NO_FUNCTION))
        self._labels = sorted(
            (at, name) for name, at in named if self.is_start_marker(name) is None
        )
        self.cycles: range | None = None
        self.moved: frozenset[int] = frozenset()
        """Instructions that the compiler took from between the markers. They are tested too."""
        self._decoded: dict[int, Instruction] = {}
        self._markers = self._find_markers(program)

    def _fill(self) -> None:
        self.input_offsets = self.core.ram.offsets(*regions_of(self.layout.inputs))
        self.output_offsets = self.core.ram.offsets(*regions_of(self.layout.outputs))
        end = int(np.concatenate([self.input_offsets, self.output_offsets]).max()) + 4 & ~3
        self.memory = self._loaded.ljust(end, b"\0")
        """The RAM's array, as far as the image reaches."""
        self.words = np.frombuffer(self.memory, np.uint32)

    def substituting(self, substitution: Substitution | None, buffers: Iterable[Buffer]) -> "Image":
        """The same code, with public values in place of what it declassifies, or else as it is."""
        image = copy.copy(self)
        own = (kept for kept in self.layout.arguments if kept.argument.name not in (VALUE, RECORD))
        image.layout = replace(self.layout, arguments=(*own, *buffers), fresh_bytes=0, redraw=None)
        arguments = tuple(buffer.argument for buffer in image.layout.arguments)
        image.kernel, image.substitution = replace(self.kernel, arguments=arguments), substitution
        image._fill()
        return image

    @property
    def substitution_table(self) -> NDArray[np.uint32]:
        return self.substitution.table if self.substitution else np.zeros((0, COLUMNS), np.uint32)

    def narrowed(self, cycles: range | None) -> "Image":
        """The same image, with only these of its tested cycles."""
        image = copy.copy(self)
        image.cycles = cycles
        return image

    def with_moved(self, moved: Iterable[int]) -> "Image":
        image = copy.copy(self)
        image.moved = frozenset(moved)
        return image

    def supplied_for(self, timeline: Timeline, redraw: Redraw | None = None) -> "Image":
        """The same, with as many of the generator's bytes among its inputs as this run drew."""
        image = copy.copy(self)
        image.layout = replace(
            self.layout, fresh_bytes=(self.random_bits(timeline) or 0) // 8, redraw=redraw
        )
        return image

    def random_bits(self, timeline: Timeline) -> int | None:
        """How many this run took from the lab's generator, if there is one."""
        if not self.kernel.generator:
            return None
        reads = timeline[timeline.reads]
        enables = reads.byte_enables[np.isin(reads.word_address, self.fresh_words)]
        return 8 * int(np.unpackbits(enables.astype(np.uint8)).sum())

    @property
    def fresh_words(self) -> list[int]:
        """The addresses that give other bits at each read."""
        data = self.kernel.generator.data
        return [*self.layout.generator[:1], *([] if data is None else [data])]

    @property
    def generator_words(self) -> NDArray[np.uint32]:
        """`Generator` of sim/native/soc.h."""

        def index(address: int | None) -> int:
            return _NOWHERE if address is None else self.core.ram.offset(address) // 4

        generator, draw = self.kernel.generator, self.layout.generator.start or None
        row = [index(generator.data), index(generator.status), generator.ready, index(draw)]
        return np.array([row], np.uint32)

    @property
    def input_bytes(self) -> int:
        return len(self.input_offsets) + self.layout.fresh_bytes

    def holding(self, values: Mapping[str, bytes]) -> "Image":
        """The same code, with these inputs the same in every trace."""
        image = copy.copy(self)
        image.kernel = self.kernel.holding(values)
        buffers = zip(self.layout.arguments, image.kernel.arguments, strict=True)
        held = tuple(replace(buffer, argument=argument) for buffer, argument in buffers)
        image.layout = replace(self.layout, arguments=held)
        return image

    def _require_room(self) -> None:
        for name, addresses in self.sections.items():
            if name not in KERNEL_SECTIONS:
                raise InputError(
                    f"{self.kernel.name} uses the section {name}. Put code and data in "
                    f"{', '.join(KERNEL_SECTIONS)} or their subsections."
                )
            if addresses and addresses[-1] not in self.core.ram:
                raise InputError(
                    f"{self.kernel.name} does not fit the simulated RAM of {BANK_BYTES:,} bytes. "
                    "Test a smaller part of the kernel."
                )

    def _find_markers(self, program: Program) -> dict[int, bool]:
        for symbol in self.kernel.markers:
            if program.symbols.get(symbol, -1) not in self.text:
                raise InputError(
                    f"{self.kernel.manifest}: the code has no label '{symbol}' to start or stop "
                    f"at.{suggestion(symbol, program.symbols)} Correct the name."
                )
            if not self.kernel.markers[symbol] and self._is_next_function(symbol, program):
                raise InputError(
                    f"{self.kernel.manifest}: the label '{symbol}' stands after a return or jump, "
                    "so it marks the next function. Put it before the last instruction."
                )
        found = ((address, self.is_start_marker(name)) for name, address in program.labels)
        # Where both stand at one address, the start wins.
        return dict(sorted((address, opens) for address, opens in found if opens is not None))

    def _is_next_function(self, symbol: str, program: Program) -> bool:
        address = program.symbols[symbol]
        names = {name for name, at in program.labels if at == address and name[0] not in "$."}
        before = ((self.instruction(address - size), size) for size in (2, 4))
        jumps = (Kind.JUMP, Kind.JUMP_REGISTER)
        return len(names) > 1 and any(
            address.size == size and address.kind in jumps and address.rd == ZERO
            for address, size in before
        )

    def is_start_marker(self, symbol: str) -> bool | None:
        """None for a symbol that is no marker."""
        for prefix, opens in _MARKER_PREFIXES.items():
            if symbol.startswith(prefix):
                return opens
        return self.kernel.markers.get(symbol)

    def tested_cycles(
        self, triggered: Timeline, *, may_end_early: bool = False
    ) -> NDArray[np.intp]:
        """Of the cycles with the trigger high, those between the kernel's markers.

        Where timing varies, a trace other than the example `may_end_early`, before `cycles` start.
        """
        marked = self._with_other_stages(triggered)
        if not len(marked) and not may_end_early:
            raise InputError(
                f"{self.kernel.name} runs no instruction between its start and stop markers, so "
                "there is nothing to test. Move the markers."
            )
        if self.cycles is None:
            return marked
        if self.cycles.start >= len(marked) and not may_end_early:
            raise InputError(
                f"--cycles starts at {self.cycles.start:,}, and {self.kernel.name} has only "
                f"{len(marked):,} cycles to test. Start earlier."
            )
        return marked[self.cycles.start : self.cycles.stop]

    def last_marked_cycles(self, triggered: Timeline) -> NDArray[np.intp]:
        """Those that a stop marker follows."""
        marked = self._with_other_stages(triggered)
        return marked[np.diff(marked, append=len(triggered)) > 1]

    def _with_other_stages(self, triggered: Timeline) -> NDArray[np.intp]:
        """In a pipeline, a marked instruction is at work before and after its own cycles."""
        marked, pipeline = self.marked_cycles(triggered), self.core.pipeline
        if not (pipeline and self._markers):
            return marked
        steps = np.flatnonzero(triggered.retires).searchsorted(np.arange(len(triggered)))
        near = np.unique(steps[marked])[:, None] + np.arange(-pipeline.ahead, pipeline.behind + 1)
        return np.flatnonzero(np.isin(steps, near))

    @property
    def has_markers(self) -> bool:
        return bool(self._markers)

    def marked_cycles(self, triggered: Timeline) -> NDArray[np.intp]:
        if not self._markers:
            return np.arange(len(triggered))
        retired = np.flatnonzero(triggered.retires)
        starts = np.concatenate([[0], retired[:-1] + 1])  # stalls count to the next instruction
        tested = np.zeros(len(triggered), np.bool_)
        opened = None if any(self._markers.values()) else 0
        for step in np.flatnonzero(np.isin(triggered.pc[retired], list(self._markers))):
            if not self._markers[int(triggered.pc[retired[step]])]:
                tested[starts[step] if opened is None else opened : starts[step]] = True
                opened = None
            elif opened is None:
                opened = starts[step]
        tested[len(triggered) if opened is None else opened :] = True
        pcs = triggered.pc[retired]
        for step in np.flatnonzero(np.isin(pcs, list(self.moved))):
            last, instruction = step, self.instruction(int(pcs[step]))
            if instruction.rd == RA:  # a call has moved, with all that it runs
                last += np.argmax(np.append(pcs[step + 1 :] == pcs[step] + instruction.size, True))
            tested[starts[step] : retired[last] + 1] = True
        return np.flatnonzero(tested)

    @property
    def code_bytes(self) -> int:
        return sum(map(len, self.code))

    @property
    def max_cycles(self) -> int:
        """The manifest's limit is for the kernel as written, on Ibex."""
        slowdown = self.core.pipeline.slowdown if self.core.pipeline else 1
        return slowdown * self.kernel.max_cycles * (1 if self.plain is None else _WORST_SLOWDOWN)

    def read(self, address: int, size: int) -> bytes:
        if address not in self.core.ram:
            return b""
        start = self.core.ram.offset(address)
        return self.memory[start : start + size]

    def instruction(self, pc: int) -> Instruction:
        if pc not in self._decoded:
            word = int.from_bytes(self.read(pc, 4), "little")
            self._decoded[pc] = decode(word, pc, self.core.extensions, self.core.isa.compute)
        return self._decoded[pc]

    def locate(self, pcs: Iterable[int]) -> dict[int, Location]:
        """An instruction that the rewriter added takes the line of the one that it protects."""
        written = {pc: self.as_written(pc) for pc in pcs}
        in_kernel = {origin for pc, origin in written.items() if pc in self.text}
        lines = source_lines(self.kernel, (self.plain or self).elf, sorted(in_kernel))
        locations = {}
        for pc, origin in written.items():
            is_ours = pc in self.harness or pc in self.layout.generator
            elsewhere = "harness" if is_ours else "unknown"
            frames = [
                frame._replace(function=self.label_before(pc))
                if frame.function.startswith(_NO_FUNCTION)
                else frame
                for frame in lines.get(origin, ())
            ]
            name = self.label_before(pc) if pc in self.text else elsewhere
            frames = frames or [Frame(f"{elsewhere}:0", name, is_own=False)]
            own = [frame for frame in frames if frame.is_own]
            # The entry may inline all else, so the outermost function below it says more.
            called = [frame for frame in own if frame.function != self.kernel.entry] or frames
            instruction = self.instruction(pc) if is_ours or pc in self.text else None
            source, function = (own or frames)[0].line, called[-1].function
            locations[pc] = Location(pc, instruction, source, function, tuple(frames))
        return locations

    def has_size(self, address: int) -> bool:
        """A function or a variable starts there, and no mere label."""
        return self.as_written(address) in (self.plain or self)._sized

    def label_before(self, pc: int) -> str:
        if self.plain:
            return self.plain.label_before(self.as_written(pc))
        found = bisect_right(self._labels, pc, key=lambda row: row[0])
        return self._labels[found - 1][1] if found else "unknown"

    def as_written(self, pc: int) -> int:
        """The address, in the plain image, of the instruction that this one stands for."""
        if self.plain is None or pc not in self.text:
            return pc
        return self._origins[max(0, bisect_right(self._origins, pc, key=lambda row: row[0]) - 1)][1]
