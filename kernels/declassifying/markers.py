"""The labels that LEAKLAB_DECLASSIFY and LEAKLAB_DECLASSIFY_BUFFER leave."""

import re
from typing import NamedTuple

from leaklab._errors import InputError
from leaklab.kernels.compile.image import Image
from leaklab.kernels.compile.joins import ALWAYS, MARKER_PREFIX
from leaklab.kernels.isa.instructions import REGISTER_NAMES

_REGISTERS = {
    spelling: number
    for number, name in enumerate(REGISTER_NAMES)
    for spelling in (name, f"x{number}", "fp" if name == "s0" else name)
}
_LABEL = re.compile(rf"{MARKER_PREFIX}(buffer_)?([a-z0-9]+)_(?:(0x[0-9a-fA-F]+|\d+)|([a-z0-9]+))_")


class Marker(NamedTuple):
    is_buffer: bool
    register: int
    """It holds the value, or points to the buffer."""
    size: int
    """In bytes."""
    size_register: int | None
    is_always_passed: bool
    """No jump to its address is meant for the code after it."""

    @property
    def registers(self) -> set[int]:
        return {self.register, self.size_register or self.register}


def declassifies(image: Image) -> bool:
    return bool(image.kernel.declassify) or any(marker_of(name) for name, _ in image.labels)


def marker_of(label: str) -> Marker | None:
    if not label.startswith(MARKER_PREFIX):
        return None
    if match := _LABEL.match(label):
        buffer, register, digits, other = match.groups()
        size = int(digits or "0", 16 if "x" in (digits or "") else 10)
        if register in _REGISTERS and (other in _REGISTERS if other else size <= 4 or buffer):
            sized_by = _REGISTERS.get(other)
            return Marker(bool(buffer), _REGISTERS[register], size, sized_by, ALWAYS in label)
    raise InputError(
        f"The marker {label} names no register. In assembly, give LEAKLAB_DECLASSIFY a register, "
        "and LEAKLAB_DECLASSIFY_BUFFER a register and then a number or another register."
    )
