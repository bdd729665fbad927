"""The host's end of target/boot_loader.S."""

import struct
import zlib
from typing import NamedTuple

from leaklab._errors import InputError
from leaklab.capture.board_rtl import board_cores
from leaklab.capture.failures import AttemptError, FailureKind
from leaklab.capture.firmware import Firmware
from leaklab.capture.link import Link
from leaklab.core.configs import Core

_GREETING = b"LB\x01"
_HAS_RANDOM_REGISTER = 0x80
_BLOCK_BYTES = 2048
_CYCLES_TO_CHECK_A_BYTE = 64


class Greeting(NamedTuple):
    core: Core
    has_random_register: bool


def greet(link: Link, *likely: Core) -> Greeting:
    """The boot loader is waiting, as after a reset."""
    link.write(b"I")
    response = link.read(4)
    cores = *likely, *board_cores(None)
    variant = response[3] & ~_HAS_RANDOM_REGISTER
    found = next((core for core in cores if _variant_code(core) == variant), None)
    if response[:3] != _GREETING or found is None:
        raise AttemptError(
            FailureKind.BAD_REPLY, f"no boot loader of ours answered, but {response.hex(' ')}"
        )
    return Greeting(found, bool(response[3] & _HAS_RANDOM_REGISTER))


def load(link: Link, firmware: Firmware, core: Core, clock_hz: float) -> None:
    found, has_random_register = greet(link, core)
    # Plain code runs on every core, so nothing later would notice the wrong one.
    if found is not core:
        raise InputError(
            f"The FPGA holds the {found.name} core, and this build needs the {core.name} core. "
            f"Make its bitstream with `leaklab bitstream --core {core.name}`, and pass it with "
            "--bitstream."
        )
    if firmware.register_pool and not has_random_register:
        raise InputError(
            "The FPGA's bitstream is too old to play a 'random_register'. Make it again with "
            f"`leaklab bitstream --core {core.name}`."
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
