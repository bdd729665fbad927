"""The host's end of target/boot_loader.S."""

import struct
import zlib

from leaklab._errors import InputError
from leaklab.capture.failures import AttemptError, FailureKind
from leaklab.capture.firmware import Firmware
from leaklab.capture.link import Link
from leaklab.core.configs import CORES, Core

_GREETING = b"LB\x01"
_HAS_RANDOM_REGISTER = 0x80
_BLOCK_BYTES = 2048
_CYCLES_TO_CHECK_A_BYTE = 64


def load(link: Link, firmware: Firmware, core: Core, clock_hz: float) -> None:
    """The boot loader is waiting, as after a reset."""
    link.write(b"I")
    response = link.read(4)
    variant = response[3] & ~_HAS_RANDOM_REGISTER if response[3:] else None
    known = {_variant_code(other): other.name for other in reversed([*CORES.values(), core])}
    if response[:3] != _GREETING or variant is None or variant not in known:
        raise AttemptError(
            FailureKind.BAD_REPLY, f"no boot loader of ours answered, but {response.hex(' ')}"
        )
    # Plain code runs on every core, so nothing later would notice the wrong one.
    if variant != _variant_code(core):
        found = known[variant]
        raise InputError(
            f"The FPGA holds the {found} core, and this build needs the {core.name} core. Make its "
            f"bitstream with `leaklab bitstream --core {core.name}`, and pass it with --bitstream."
        )
    if firmware.register_pool and not response[3] & _HAS_RANDOM_REGISTER:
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
    return core.isolates_operands << 4 | (core.registers ^ core.bus) << 2 | core.registers
