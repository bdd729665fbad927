"""The host's end of target/boot_loader.S."""

import struct
import zlib
from typing import NamedTuple

from leaklab._errors import InputError
from leaklab.capture.board_rtl import board_cores
from leaklab.capture.failures import AttemptError, FailureKind
from leaklab.capture.firmware import Firmware
from leaklab.capture.link import Link
from leaklab.core.compute.custom import CUSTOM
from leaklab.core.configs import Core

_GREETING = b"LB\x01"
_HAS_RANDOM_REGISTER, _HAS_COMPUTE = 0x80, 0x40
_BLOCK_BYTES = 2048
_CYCLES_TO_CHECK_A_BYTE = 64


class Greeting(NamedTuple):
    core: Core
    has_random_register: bool
    has_compute: bool


def greet(link: Link, *likely: Core) -> Greeting:
    """The boot loader is waiting, as after a reset."""
    link.write(b"I")
    response = link.read(4)
    cores = *likely, *board_cores(None)
    variant = response[3] & ~(_HAS_RANDOM_REGISTER | _HAS_COMPUTE)
    found = next((core for core in cores if _variant_code(core) == variant), None)
    if response[:3] != _GREETING or found is None:
        raise AttemptError(
            FailureKind.BAD_REPLY, f"no boot loader of ours answered, but {response.hex(' ')}"
        )
    return Greeting(
        found, bool(response[3] & _HAS_RANDOM_REGISTER), bool(response[3] & _HAS_COMPUTE)
    )


def load(link: Link, firmware: Firmware, core: Core, clock_hz: float) -> None:
    found, has_random_register, has_compute = greet(link, core)
    options = f"--core {core.name}" + (f" --ext {core.ext}" if core.ext else "")
    options += " --kernel KERNEL" if core.ext == CUSTOM else ""
    # Plain code runs on every core, so nothing later would notice the wrong one.
    if found is not core or has_compute != bool(core.ext):
        held = f"{found.name} core{' with a compute extension' if has_compute else ''}"
        raise InputError(
            f"The FPGA holds the {held}, and this build needs the {core.label} core. Make its "
            f"bitstream with `leaklab bitstream {options}`, and pass it with --bitstream."
        )
    if firmware.register_pool and not has_random_register:
        raise InputError(
            "The FPGA's bitstream is too old to play a 'random_register'. Make it again with "
            f"`leaklab bitstream {options}`."
        )
    for address, content in firmware.segments:
        for offset in range(0, len(content), _BLOCK_BYTES):
            block = content[offset : offset + _BLOCK_BYTES]
            link.write(b"W" + struct.pack("<II", address + offset, len(block)) + block)
            seconds = link.seconds_for(len(block)) + len(block) * _CYCLES_TO_CHECK_A_BYTE / clock_hz
            if link.read(4, seconds) != struct.pack("<I", zlib.crc32(block)):
                raise AttemptError(FailureKind.BAD_REPLY, "the firmware arrived damaged")
    link.write(b"J" + struct.pack("<I", firmware.start))


def _variant_code(core: Core) -> int:
    """As leaklab_board_soc reports it: 0, 1 and 2 for base, area and latency."""
    flags = core.has_fence << 5 | core.isolates_operands << 4
    return flags | (core.registers ^ core.bus) << 2 | core.registers
