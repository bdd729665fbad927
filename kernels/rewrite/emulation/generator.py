"""What a call of one of the lab's random functions does."""

from leaklab.kernels.isa.instructions import RA
from leaklab.kernels.manifest.generator import FunctionKind
from leaklab.kernels.rewrite.emulation.machine import Machine, definite
from leaklab.kernels.rewrite.emulation.memory import UndefinedError, select
from leaklab.kernels.rewrite.library.flow import ARGUMENTS

_MOST_BYTES = 1 << 19


def call(machine: Machine, kind: FunctionKind) -> int:
    """Returns the address of the next instruction."""
    registers = machine.registers
    if kind == "buffer":
        start, size = (definite(registers[name]) for name in ARGUMENTS[:2])
        if size > _MOST_BYTES:
            raise UndefinedError
        for word in range(start & ~3, start + size, 4):
            lanes = (lane for lane in range(4) if start <= word + lane < start + size)
            mask = sum(0xFF << 8 * lane for lane in lanes)
            machine.memory.written[word] = machine.memory[word].written(machine.draw(), mask)
        registers[ARGUMENTS[0]] = 0
    else:
        bits = int(kind.removeprefix("uint"))
        for name in ARGUMENTS[: -(-bits // 32)]:
            registers[name] = select(machine.draw(), (1 << min(bits, 32)) - 1)
    return definite(registers[RA])
