"""What one would build without the lab: an instruction-level simulator with a leakage hook.

It counts the flips of the destination register and of the memory word, one sample an instruction.
It knows nothing of buffers or of the pipeline, so its samples are not the lab's.
"""

import numpy as np
import unicorn
from unicorn import riscv_const

from leaklab._random import derive_key
from leaklab.core.ram import BANK_BYTES
from leaklab.kernels.compile.image import Image
from leaklab.kernels.manifest.reference import load_reference
from leaklab.sim.building import outputs_of
from leaklab.sim.engine import Execution
from leaklab.sim.source import share_one

_RESET_OFFSET = 0x80
_GPIO_PAGE, _HALT_PAGE, _PAGE_BYTES = 0x8000_0000, 0x2_0000, 0x1000


class UnicornSimulator:
    def __init__(self, image: Image) -> None:
        self._image, self._base = image, image.core.ram.banks[0]
        self._destinations: dict[int, int] = {}
        self._machine = machine = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
        machine.mem_map(self._base, BANK_BYTES)
        machine.mem_write(self._base, image.memory)
        machine.mem_map(_GPIO_PAGE, _PAGE_BYTES)
        machine.mem_map(_HALT_PAGE, _PAGE_BYTES)
        machine.hook_add(unicorn.UC_HOOK_CODE, self._before_instruction)
        machine.hook_add(unicorn.UC_HOOK_MEM_WRITE, self._before_write)

    def trace(self, number: int) -> np.ndarray:
        image, generator = self._image, np.random.default_rng(number)
        values = {argument.name: generator.bytes(argument.size) for argument in image.kernel.inputs}
        inputs = share_one(image.layout, values, derive_key(number, "masks"))
        for buffer in image.layout.inputs:
            self._machine.mem_write(buffer.address, inputs[: len(buffer.addresses)])
            inputs = inputs[len(buffer.addresses) :]
        self._samples, self._registers, self._written = [0], [0] * 32, 0
        self._machine.emu_start(image.layout.origin + _RESET_OFFSET, 0)

        buffers = image.layout.outputs
        memory = b"".join(self._machine.mem_read(b.address, len(b.addresses)) for b in buffers)
        if number == 0 and outputs_of(image, Execution(None, memory, "unicorn")) != load_reference(
            image.kernel
        )(values):
            raise SystemExit("Unicorn computes a wrong output.")
        return np.array(self._samples)

    def _before_instruction(self, machine, pc, _size, _data) -> None:
        if register := self._written:
            value = machine.reg_read(riscv_const.UC_RISCV_REG_X0 + register)
            self._samples[-1] += (value ^ self._registers[register]).bit_count()
            self._registers[register] = value
        if pc not in self._destinations:
            self._destinations[pc] = self._image.instruction(pc).rd
        self._written = self._destinations[pc]
        self._samples.append(0)

    def _before_write(self, machine, _access, address, size, value, _data) -> None:
        before = int.from_bytes(machine.mem_read(address, size), "little")
        self._samples[-1] += ((before ^ value) & (1 << 8 * size) - 1).bit_count()
        if address - address % _PAGE_BYTES == _HALT_PAGE:
            machine.emu_stop()
