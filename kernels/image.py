"""A linked kernel, ready to run on one core."""

import hashlib
import struct
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from elftools.elf.elffile import ELFFile

from leaklab._errors import InputError
from leaklab.core.configs import RAM_BASE, RAM_BYTES, Core
from leaklab.kernels.isa import Instruction, decode
from leaklab.kernels.layout import Layout, ram_offsets
from leaklab.kernels.manifest import Kernel
from leaklab.kernels.source_lines import source_lines

KERNEL_SECTIONS = (".data", ".bss", ".rodata", ".text")
_ALLOCATED = 0x2
_WORST_SLOWDOWN = 6


@dataclass(frozen=True)
class Location:
    pc: int
    instruction: Instruction | None
    lines: tuple[str, ...]
    """`file:line`, innermost first where functions were inlined."""
    source: str
    """The innermost line in the kernel's own files."""

    def __str__(self) -> str:
        what = f"'{self.instruction}' at " if self.instruction else ""
        return f"{what}{self.source} (pc {self.pc:#x})"


class Image:
    def __init__(
        self, kernel: Kernel, layout: Layout, core: Core, elf: Path, plain: "Image | None" = None
    ) -> None:
        """`plain` is the image that this one was rewritten from."""
        self.kernel, self.layout, self.core, self.elf = kernel, layout, core, elf
        self.plain = plain
        self.sha256 = hashlib.sha256(elf.read_bytes()).hexdigest()
        self.input_offsets = ram_offsets(*(buffer.addresses for buffer in layout.inputs))
        self.output_offsets = ram_offsets(*(buffer.addresses for buffer in layout.outputs))
        self.sections = dict.fromkeys(KERNEL_SECTIONS, range(0))
        self._origins: list[tuple[int, int]] = []
        self.memory = self._load()
        """The RAM's contents from its first address, as far as the image reaches."""
        self.words = np.frombuffer(self.memory, np.uint32)

    def _load(self) -> bytes:
        memory = bytearray(self.layout.free - RAM_BASE)
        with self.elf.open("rb") as file:
            for section in ELFFile(file).iter_sections():
                start, size = section["sh_addr"], section["sh_size"]
                if section.name == ".leaklab.origins":
                    self._origins = sorted(struct.iter_unpack("<II", section.data()))
                if not section["sh_flags"] & _ALLOCATED or size == 0:
                    continue
                if section.name not in (".harness", *KERNEL_SECTIONS):
                    raise InputError(
                        f"{self.kernel.name} uses the section {section.name}. Put code and data "
                        f"in {', '.join(KERNEL_SECTIONS)} or their subsections."
                    )
                if start + size > RAM_BASE + RAM_BYTES:
                    raise InputError(
                        f"{self.kernel.name} does not fit the simulated RAM of {RAM_BYTES:,} "
                        "bytes. Test a smaller part of the kernel."
                    )
                self.sections[section.name] = range(start, start + size)
                memory.extend(bytes(max(0, start + size - RAM_BASE - len(memory))))
                memory[start - RAM_BASE : start - RAM_BASE + size] = section.data()
        return bytes(memory) + bytes(-len(memory) % 4)

    @property
    def text(self) -> range:
        return self.sections[".text"]

    @property
    def code_bytes(self) -> int:
        return len(self.text)

    @property
    def max_cycles(self) -> int:
        """The manifest's limit is for the kernel as written."""
        return self.kernel.max_cycles * (1 if self.plain is None else _WORST_SLOWDOWN)

    def instruction(self, pc: int) -> Instruction:
        word = self.memory[pc - RAM_BASE : pc - RAM_BASE + 4]
        return decode(int.from_bytes(word, "little"), pc)

    def locate(self, pcs: Iterable[int]) -> dict[int, Location]:
        """An instruction that the rewriter added takes the line of the one that it protects."""
        written = {pc: self._as_written(pc) for pc in pcs}
        in_kernel = {origin for pc, origin in written.items() if pc in self.text}
        lines = source_lines(self.kernel, (self.plain or self).elf, sorted(in_kernel))
        locations = {}
        for pc, origin in written.items():
            in_harness = pc in self.sections[".harness"]
            chain, source = lines.get(origin, ((), "harness:0" if in_harness else "unknown:0"))
            instruction = self.instruction(pc) if in_harness or pc in self.text else None
            locations[pc] = Location(pc, instruction, chain, source)
        return locations

    @cached_property
    def _rewritten_addresses(self) -> list[int]:
        return [address for address, _ in self._origins]

    def _as_written(self, pc: int) -> int:
        if self.plain is None or pc not in self.text:
            return pc
        return self._origins[max(0, bisect_right(self._rewritten_addresses, pc) - 1)][1]
