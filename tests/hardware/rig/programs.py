"""Builds programs for the testbench, with the stock toolchain."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from elftools.elf.elffile import ELFFile

from hardware.rig.memory_map import HALT, IMAGE_BASE
from leaklab import _tools
from leaklab._cache import package_path
from leaklab._tools import RISCV_GCC

ENVIRONMENT = Path(__file__).with_name("environment")
STACK_TOP = 0x0020_0000

# The handlers show each trap's CSRs in t6 and then restore it. An exception resumes four bytes on.
_FRAME = """
  .include "sec.inc"
  .include "fence.inc"
  .option norvc
  .section .text.init
  j exception
  .rept 31
    j interrupt
  .endr
  li sp, {stack}
  li t0, 0x888
  csrw mie, t0
  csrsi mstatus, 8
  j body
exception:
  csrw mscratch, t6
  csrr t6, mepc
  addi t6, t6, 4
  csrw mepc, t6
  j 1f
interrupt:
  csrw mscratch, t6
  csrr t6, mepc
1:
  csrr t6, mcause
  csrr t6, mtval
  csrr t6, mscratch
  mret
body:
{body}
  .option norvc
  csrci mstatus, 8
  li t5, {halt}
  li t6, 1
  sw t6, 0(t5)
1:
  j 1b
"""


@dataclass(frozen=True)
class Program:
    path: Path
    """The flat image, which starts at IMAGE_BASE."""
    image: bytes
    elf: Path

    @cached_property
    def symbols(self):
        with self.elf.open("rb") as file:
            table = ELFFile(file).get_section_by_name(".symtab")
            return {symbol.name: symbol["st_value"] for symbol in table.iter_symbols()}


def build(folder, *arguments, extensions="imc"):
    """`arguments` are sources and options for GCC."""
    elf, path = folder / "program.elf", folder / "program.bin"
    target = (f"-march=rv32{extensions}_zicsr_zifencei", "-mabi=ilp32", "-mno-relax")
    link = ("-nostdlib", "-static", "-T", ENVIRONMENT / "program.ld", "-o", elf)
    _tools.run([RISCV_GCC.find(), *target, *link, *arguments], "Building a test program")
    image = bytearray()
    with elf.open("rb") as file:
        sections = ELFFile(file)
        for section in filter(None, map(sections.get_section_by_name, (".text", ".data"))):
            image += bytes(section["sh_addr"] - IMAGE_BASE - len(image)) + section.data()
    path.write_bytes(image)
    return Program(path, bytes(image), elf)


def assemble(folder, body, *arguments):
    """Runs `body` with a stack and interrupts enabled, then halts. t5 and t6 end up changed."""
    source = folder / "program.s"
    text = body if isinstance(body, str) else "\n".join(body)
    source.write_text(_FRAME.format(body=text, stack=STACK_TOP, halt=HALT))
    return build(folder, source, *arguments, f"-I{package_path('kernels', 'include')}")
