"""The host's end of target/firmware.c."""

import itertools
import secrets
import struct
import zlib
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError
from leaklab.capture import boot
from leaklab.capture.boards import System
from leaklab.capture.failures import AttemptError, FailureKind
from leaklab.capture.firmware import Firmware, initial_bytes, sent_buffers, words_of
from leaklab.capture.jobs import Job, Response
from leaklab.capture.link import Link
from leaklab.capture.scope import Scope
from leaklab.kernels.compile.call import Buffer
from leaklab.kernels.compile.image import Image

_HEADER = struct.Struct("<IQHH16s")
_OFFSET_BYTES = 3
# Generous: the firmware takes about 20 cycles for a byte of randomness, and fewer for the others.
_CYCLES_PER_BYTE = 30
# Once the kernel's length is known, a silent target is not waited for as if it ran to its limit.
_MARGIN = 2
_STOCK_IS_SILENT = (
    "Check the cable, that the firmware is loaded, and on a CW305 that J16 is 1. Connecting to a "
    "scope can interrupt its clock, and nothing resets the stock design's PLL. If it does not "
    "recover, repeat with --retries 1000, and program it and load the firmware while that waits."
)


class FirmwareDriver:
    def __init__(self, firmware: Firmware, image: Image, system: System) -> None:
        self._firmware, self._image, self._system = firmware, image, system
        self.if_silent = None if system.has_boot_loader else _STOCK_IS_SILENT
        self.protocol, self.most_traces = firmware.protocol, firmware.job_traces
        layout = firmware.layout
        sent = sent_buffers(layout)
        sizes = [len(buffer.addresses) for buffer in layout.inputs]
        self._is_sent = np.repeat([buffer in sent for buffer in layout.inputs], sizes)
        around = b"".join(initial_bytes(image, layout, words) for words in words_of(sent))
        self._record = np.frombuffer(around, np.uint8)
        self._input_bytes, self._output_bytes = _places(sent), _places(layout.outputs)
        self._output_size = sum(map(len, words_of(layout.outputs)))
        self._clock_hz, self._longest = system.clock_hz, 0
        # No reply that another process left on its way carries one of these.
        self._tags = itertools.count(secrets.randbits(32))

    def baud(self, clock_hz: float) -> int:
        return round(clock_hz / self._system.bit_cycles)

    def start(self, scope: Scope, link: Link, clock_hz: float) -> None:
        self._clock_hz, self._longest = clock_hz, 0
        if self._system.has_boot_loader:
            scope.pulse_low("tio3")
            link.resynchronise()
            boot.load(link, self._firmware, self._image.core, clock_hz)
        link.resynchronise()
        self.require_identity(link)

    def require_identity(self, link: Link) -> None:
        expected = self._firmware.identity
        found = link.exchange("i", b"", len(expected), self._seconds(0, self._system.ram_bytes))
        if found == expected:
            return
        what = "its code differs from that of this firmware"
        if found[:32] != expected[:32]:
            what = f"it runs the ELF {found[:6].hex()}, and this build is {expected[:6].hex()}"
        # With version 1.1 a damaged reply looks the same, so a wrong answer must come twice.
        if not self._system.has_boot_loader and found == link.exchange("i", b"", len(found), 1):
            raise InputError(
                f"The target has other firmware: {what}. Make the right one with `leaklab "
                "firmware --stock`, and load it."
            )
        raise AttemptError(FailureKind.BAD_REPLY, f"the firmware's hash is wrong: {what}")

    def load(self, link: Link, job: Job) -> Callable[[], Response]:
        tag = next(self._tags) % 2**32
        records = np.tile(self._record, (len(job), 1))
        records[:, self._input_bytes] = job.inputs[:, self._is_sent]
        header = _HEADER.pack(tag, job.first, len(job), job.key is not None, job.key or b"")
        body = header + records.tobytes()
        stream, step = (
            struct.pack("<I", zlib.crc32(body)) + body,
            link.request_bytes - _OFFSET_BYTES,
        )
        *parts, last = (
            _at(start) + stream[start : start + step] for start in range(0, len(stream), step)
        )
        for part in parts:
            link.exchange("l", part)
        return lambda: self._run(link, last, len(job), tag)

    def _run(self, link: Link, request: bytes, traces: int, tag: int) -> Response:
        size, step = 8 + traces * (4 + self._output_size), link.reply_bytes
        layout = self._firmware.layout
        handled = layout.free - layout.origin + sum(map(len, self._image.writable))
        handled += len(self._firmware.pool) + len(self._firmware.register_pool)
        seconds = traces * self._seconds(self._longest or self._image.max_cycles, handled)
        results = link.exchange("g", request, min(size, step), seconds)
        for start in range(step, size, step):
            results += link.exchange("f", _at(start), min(size - start, step))
        if results[-4:] != struct.pack("<I", zlib.crc32(results[:-4])):
            raise AttemptError(FailureKind.BAD_REPLY, "the results had a bad CRC-32")
        if results[:4] != struct.pack("<I", tag):
            raise AttemptError(FailureKind.STALE_REPLY, "the reply was that of an earlier command")
        records = np.frombuffer(results[4:-4], np.uint8).reshape(traces, -1)
        cycles = records[:, :4].copy().view("<u4")[:, 0].astype(np.int64)
        self._longest = max(self._longest, _MARGIN * int(cycles.max()))
        return Response(records[:, 4:][:, self._output_bytes], cycles)

    def _seconds(self, cycles: int, handled_bytes: int) -> float:
        return (cycles + _CYCLES_PER_BYTE * handled_bytes) / self._clock_hz


def _at(offset: int) -> bytes:
    return offset.to_bytes(_OFFSET_BYTES, "little")


def _places(buffers: Sequence[Buffer]) -> NDArray[np.intp]:
    """Of their bytes, among those that the firmware moves."""
    moved = [address for words in words_of(buffers) for address in words]
    return np.searchsorted(moved, [address for buffer in buffers for address in buffer.addresses])
