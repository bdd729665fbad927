"""A firmware that is compiled apart from the lab, and runs on Unicorn or on the RTL."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import unicorn
from elftools.elf.elffile import ELFFile
from unicorn.riscv_const import UC_RISCV_REG_X0

from hardware.rig.bench import bench_of
from hardware.rig.memory_map import HALT, IMAGE_BASE, RESET_VECTOR
from hardware.rig.programs import Program
from leaklab._tools import RISCV_GCC
from leaklab.kernels.builds import find_build
from leaklab.kernels.compile.toolchain import libraries

FOLDER = Path(__file__).parent
TARGET = ("-march=rv32imc_zicsr", "-mabi=ilp32")


def gcc(*arguments, cwd=None):
    done = subprocess.run([RISCV_GCC.find(), *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout.strip()


def link(folder, main, *sources, linker="ld", interrupts=False, flags=()):
    """`main` is C that leaves what it finds in a global array named `results`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "main.c").write_text(f"#include <stdint.h>\n{main}")
    options = [*TARGET, "-O2", "-ffreestanding", *libraries().include_flags, *flags]
    options += ["-fno-tree-loop-distribute-patterns", "-DINTERRUPTS" if interrupts else "-UNONE"]
    if linker == "lld":  # before version 15, it cannot relax
        options.append("-mno-relax")
    objects = []
    for source in (FOLDER / "start.S", folder / "main.c", *sources):
        objects.append(folder / f"{len(objects)}.o")
        gcc(*options, "-c", source, "-o", objects[-1])
    elf, archives = folder / "firmware.elf", libraries().archives
    tail = ["-T", FOLDER / "firmware.ld", "--gc-sections", *objects, *archives, "-o", elf]
    command = "ld.lld" if linker == "lld" else gcc("-print-prog-name=ld")
    done = subprocess.run([command, "-melf32lriscv", *tail], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Firmware.of(elf)


@dataclass(frozen=True)
class Firmware:
    program: Program
    results: range

    @staticmethod
    def of(elf):
        image = bytearray()
        with elf.open("rb") as file:
            read = ELFFile(file)
            for section in map(read.get_section_by_name, (".text", ".data")):
                image += bytes(section["sh_addr"] - IMAGE_BASE - len(image)) + section.data()
            (results,) = read.get_section_by_name(".symtab").get_symbol_by_name("results")
        elf.with_suffix(".bin").write_bytes(image)
        start = results["st_value"]
        program = Program(elf.with_suffix(".bin"), bytes(image), elf)
        return Firmware(program, range(start, start + results["st_size"]))

    def on_unicorn(self, look=None):
        """`look` gets each instruction's address and size, and can read registers and words."""
        machine = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
        machine.mem_map(IMAGE_BASE, 1 << 20)
        machine.mem_map(HALT, 4096)
        machine.mem_write(IMAGE_BASE, self.program.image)
        status = []

        def halt(machine, _access, _address, _size, value, _data):
            status.append(value)
            machine.emu_stop()

        machine.hook_add(unicorn.UC_HOOK_MEM_WRITE, halt, begin=HALT, end=HALT + 3)
        if look:
            readers = (
                lambda number: machine.reg_read(UC_RISCV_REG_X0 + number),
                lambda address: int.from_bytes(machine.mem_read(address, 4), "little"),
            )
            machine.hook_add(unicorn.UC_HOOK_CODE, lambda _, pc, size, __: look(pc, size, *readers))
        machine.emu_start(RESET_VECTOR, 0, count=50_000_000)
        assert status == [1]
        return bytes(machine.mem_read(self.results.start, len(self.results)))

    def on_rtl(self, build, **conditions):
        """With the count of the interrupts that it took."""
        first = self.program.symbols["ticks"]
        trace = bench_of(find_build(build).core).run(
            self.program,
            verbose=0,
            dump_from=first,
            dump_to=self.results.stop,
            max_cycles=20_000_000,
            **conditions,
        )
        assert (trace.of_kind("halt"), trace.failed_assertions) == ([(1,)], set())
        memory = b"".join(word.to_bytes(4, "little") for (word,) in trace.of_kind("memory"))
        return memory[self.results.start - first :][: len(self.results)], int.from_bytes(
            memory[:4], "little"
        )
