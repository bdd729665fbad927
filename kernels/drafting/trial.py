"""Runs the entry once on noise, to see how much of each buffer it reads and writes."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from leaklab.kernels.drafting.code import Code
from leaklab.kernels.isa.instructions import GP, RA, SP, TP, Kind
from leaklab.kernels.rewrite.emulation.machine import Decoded, Machine, definite
from leaklab.kernels.rewrite.emulation.memory import Memory, Word

BUFFER_BYTES = 1 << 19
FIRST_ARGUMENT, ARGUMENT_REGISTERS = 10, 8

_MOST_STEPS = 400_000
_AREA_BYTES = 1 << 28
_JUMPS = (Kind.JUMP, Kind.JUMP_REGISTER)
_RESULTS = slice(FIRST_ARGUMENT, FIRST_ARGUMENT + 2)
_SIZES = {"b": 1, "h": 2, "w": 4}


@dataclass
class Trial:
    read: set[int] = field(default_factory=set)
    """Bytes that it read before it wrote them."""
    written: set[int] = field(default_factory=set)
    registers: set[int] = field(default_factory=set)
    """Likewise read first."""
    called: set[str] = field(default_factory=set)
    devices: set[int] = field(default_factory=set)
    """Addresses that it read where there is no memory."""
    stack_bytes: int = 0
    steps: int = 0
    returned: bool = False

    def extent(self, region: range) -> int:
        used = (address for address in self.read | self.written if address in region)
        return max(used, default=region.start - 1) + 1 - region.start


def free_area(code: Code) -> range:
    """For the stack, which takes its first buffer, and the arguments."""
    areas = (range(at, at + _AREA_BYTES) for at in range(0xD000_0000, 0, -_AREA_BYTES))
    sections = code.program.sections.values()
    return next(area for area in areas if all(s.addresses.start not in area for s in sections))


def run(code: Code, entry: str, words: Sequence[int], stored: Mapping[int, int]) -> Trial:
    """`words` are its arguments, and `stored` has bytes that are not to be noise."""
    trial, area, noise = Trial(), free_area(code), random.Random(0)
    top, home = area.start + BUFFER_BYTES - 1024, area.start
    stored = dict(stored)
    for place, word in enumerate(words[ARGUMENT_REGISTERS:]):
        stored.update(enumerate(word.to_bytes(4, "little"), top + 4 * place))

    @cache
    def initial(address: int) -> Word:
        lanes = [stored.get(at, code.read(at)) for at in range(address, address + 4)]
        if address not in area and lanes == [None] * 4:
            trial.devices.add(address)
            return Word(0xFFFF_FFFF)  # ready, whichever bit says so
        held = (noise.getrandbits(8) if lane is None else lane & 0xFF for lane in lanes)
        return Word(int.from_bytes(bytes(held), "little"))

    machine = Machine([0] * 32, Memory(initial), masks_memory=False)
    registers, program = machine.registers, code.program
    gp = program.symbols.get("__global_pointer$", 0)
    registers[RA], registers[SP], registers[GP], registers[TP] = home, top, gp, program.tp
    for place, word in enumerate(words[:ARGUMENT_REGISTERS]):
        registers[FIRST_ARGUMENT + place] = word

    decoded_at = cache(lambda pc: Decoded(code.instruction(pc), pc))
    is_played = cache(lambda name: name in code.undefined or code.is_played(name))
    pc, changed = program.symbols[entry], set[int]()
    while pc != home and trial.steps < _MOST_STEPS:
        decoded = decoded_at(pc)
        step = decoded.instruction
        if decoded.kind is Kind.OTHER and not decoded.name.startswith("fence"):
            break
        trial.steps += 1
        trial.registers |= {step.rs1, step.rs2} - changed
        changed.add(step.rd)
        following = machine.execute(decoded)
        if decoded.kind in (Kind.LOAD, Kind.STORE) and isinstance(machine.address, int):
            touched = set(range(machine.address, machine.address + _SIZES[decoded.name[1]]))
            if decoded.kind is Kind.STORE:
                trial.written |= touched
            else:
                trial.read |= touched - trial.written
        if not isinstance(following, int):
            break
        name = code.callee(pc, following) if decoded.kind in _JUMPS else None
        if name and is_played(name):
            trial.called.add(name)
            kind, (start, size) = code.generator_kind(name), registers[_RESULTS]
            if kind == "buffer":
                start, size = definite(start), min(definite(size), BUFFER_BYTES)
                trial.written.update(range(start, start + size))
            registers[_RESULTS] = [0 if kind in (None, "buffer") else noise.getrandbits(8), 0]
            changed |= {FIRST_ARGUMENT, FIRST_ARGUMENT + 1}
            following = definite(registers[RA])
        pc = following
    trial.returned = pc == home
    trial.stack_bytes = top - min((at for at in trial.written if home <= at < top), default=top)
    return trial
