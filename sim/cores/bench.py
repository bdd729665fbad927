"""Runs a bare program on a core's netlist, and in the emulator as it should run."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from leaklab import _native
from leaklab.core.configs import Core
from leaklab.core.signals import Probe
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.compiler import assemble, link_program
from leaklab.kernels.compile.elf import read_elf
from leaklab.kernels.declassifying.substitution import COLUMNS
from leaklab.kernels.isa.instructions import Instruction, decode
from leaklab.kernels.rewrite.emulation.machine import Decoded, Machine, definite
from leaklab.kernels.rewrite.emulation.memory import Memory, Word
from leaklab.sim.graph import Words
from leaklab.sim.hardware import load_netlist

START = 0x80
DATA = 0x8000
"""Both are offsets from the boot address."""

_PORTS = ("fetch_index_o", "ram_wdata_o", "computed_o")
_MOST_IDLE_CYCLES = 3000


def program_of(lines: Sequence[str], core: Core) -> bytes:
    """From the boot address on. An exception halts it, and so does its end."""
    halt = [f"li t0, {core.halt_address}", "sw zero, 0(t0)", "1: j 1b"]
    text = "\n".join(
        [".globl _start; .option norvc", *halt, f".org {START}; _start:", *lines, *halt]
    )
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "program.s")
        source.write_text(text + "\n")
        objects = [assemble(source, source.with_suffix(".o"))]
        place = f"-Wl,-Ttext={core.boot_address:#x}"
        elf = link_program(objects, source.with_suffix(".elf"), place)
        return read_elf(elf).sections[".text"].content


def memory_of(program: bytes, data: Words) -> Words:
    return np.concatenate([np.frombuffer(program.ljust(DATA, b"\0"), "<u4"), data])


class Step(NamedTuple):
    pc: int
    instruction: Instruction
    first: int
    second: int
    result: int
    """The address of a load or store."""
    written: int

    def __str__(self) -> str:
        return f"`{self.instruction}` at {self.pc:#x}"


def emulated(memory: Words, core: Core) -> Iterator[Step]:
    """Up to the store that halts."""

    def word_at(address: int) -> int:
        index = address - core.boot_address >> 2
        return int(memory[index]) if 0 <= index < len(memory) else 0

    machine = Machine([0] * 32, Memory(lambda at: Word(word_at(at))), masks_memory=False)
    pc = core.boot_address + START
    while machine.address != core.halt_address:
        word = (word_at(pc + 4) << 32 | word_at(pc)) >> 8 * (pc & 2) & 2**32 - 1
        instruction = decode(word, pc, compute=core.isa.compute)
        operands = (definite(machine.registers[r]) for r in (instruction.rs1, instruction.rs2))
        first, second = operands
        following = definite(machine.execute(Decoded(instruction, pc)))
        assert machine.last is not None
        result, written = definite(machine.last.result), definite(machine.last.written)
        yield Step(pc, instruction, first, second, result, written)
        pc = following


@dataclass(frozen=True)
class Observed:
    """Each array has a row for each cycle from reset."""

    timeline: Timeline
    fetched: Words
    """The word's index in the RAM, or 0."""
    stored: Words
    computed: Words
    probes: Words


class Bench:
    def __init__(self, core: Core, probes: Sequence[Probe] = ()) -> None:
        self._core, self._netlist = core, load_netlist(core, probes)

    def start(self, memory: Words) -> tuple[_native.Specialiser, _native.SymbolicSoc]:
        netlist, nothing = self._netlist, np.zeros(0, np.uint32)
        specialiser = _native.Specialiser(
            netlist.gates, netlist.flip_flops, nothing, np.ones(2, np.uint32), 0
        )
        no_generator, no_substitutions = (
            np.full((1, 4), 2**31, np.uint32),
            nothing.reshape(0, COLUMNS),
        )
        return specialiser, _native.SymbolicSoc(
            specialiser, netlist.ports, memory, nothing, b"", no_generator, no_substitutions
        )

    def observe(self, memory: Words, most_cycles: int) -> Observed:
        """It gives up on a core that has stopped using its data bus."""
        ports, (specialiser, soc) = self._netlist.ports, self.start(memory)
        padded = [np.pad(ports[name], (0, -len(ports[name]) % 32)) for name in _PORTS]
        watched, rows = np.concatenate([*padded, ports["probes_o"]]), []
        for cycle in range(1, most_cycles):
            rows.append(np.packbits(specialiser.read(watched).astype(np.uint8), bitorder="little"))
            if soc.advance(1) is not _native.State.RUNNING:
                break
            if cycle % _MOST_IDLE_CYCLES == 0:
                recent = Timeline(soc.timeline()[-_MOST_IDLE_CYCLES:], self._core.ram)
                if not recent.byte_enables.any():
                    break
        words, timeline = np.array(rows).view("<u4"), Timeline(soc.timeline(), self._core.ram)
        return Observed(timeline, words[:, 0], words[:, 1], words[:, 2:5], words[:, 5:])
