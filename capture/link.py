"""SimpleSerial commands, with every reply checked.

The library frames what is sent. Replies are read raw, because it hands out one with a bad CRC as
data, and takes a missing acknowledgement for a good one.
"""

import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from leaklab.capture.failures import AttemptError, FailureKind

Command = str | tuple[int, int]
"""A letter, or for version 2.1 the numbers of a command and its subcommand."""

_PATIENCE_MS = 250
_QUIET_MS = 20
_MOST_STRAY_BYTES = 1 << 14
_TRAP, _POOL_EMPTY = 0x11, 0x12
_ERRORS = {
    0x01: "an unknown command",
    0x02: "a bad CRC",
    0x03: "a timeout",
    0x04: "a wrong length",
    0x05: "a broken frame",
    0x10: "a damaged job",
    _TRAP: "a trap in the kernel",
    _POOL_EMPTY: "a kernel that drew over twice as much randomness as in a simulation",
}


class Link(ABC):
    library_class: ClassVar[str]
    request_bytes: ClassVar[int]
    """The most data in one request."""
    reply_bytes: ClassVar[int]
    """Likewise for our firmware's replies, which with their ack fit a scope's 128-byte buffer."""
    _delimiter: ClassVar[bytes]
    _ack_bytes: ClassVar[int]

    def __init__(self, target: Any, baud: int) -> None:
        """`target` is of the library's class."""
        self._target, self.baud = target, baud

    def exchange(
        self,
        command: Command,
        data: bytes,
        reply: int = 0,
        seconds: float = 0.0,
        *,
        ack: bool = True,
    ) -> bytes:
        """Returns the `reply` bytes of data that come before the ack. `seconds` is for the work."""
        self._send(command, data)
        size = (self._frame_bytes(reply) if reply else 0) + (self._ack_bytes if ack else 0)
        if not size:
            return b""
        # A refusal is an ack alone, so that much is read first.
        wire = self.read(min(size, self._ack_bytes), seconds + self.seconds_for(2 * len(data)))
        if reply and len(wire) == self._ack_bytes and self._is_ack(wire):
            self._require_accepted(wire)
            raise AttemptError(
                FailureKind.BAD_REPLY, f"the target answered {command!r} without data"
            )
        wire += self.read(size - len(wire))
        if ack:
            self._require_accepted(wire[-self._ack_bytes :])
        return self._data_of(wire[: self._frame_bytes(reply)]) if reply else b""

    def write(self, data: bytes) -> None:
        self._target.write(bytearray(data))

    def read(self, count: int, seconds: float = 0.0) -> bytes:
        patience = _PATIENCE_MS + round(1000 * (seconds + self.seconds_for(count)))
        data = self._read(count, patience) if count else b""
        if len(data) < count:
            what = f"sent only {data[:40].hex(' ')}" if data else "did not answer"
            raise AttemptError(FailureKind.TIMEOUT, f"the target {what} at {self.baud:,} baud")
        return data

    def require_silence(self) -> None:
        """What waits now belongs to another command, so the last reply may have too."""
        if self._target.in_waiting():
            raise AttemptError(
                FailureKind.STALE_REPLY, "the target sent more than it was asked for"
            )

    def resynchronise(self) -> None:
        """Ends any half-sent request, and drops whatever the target still says."""
        # Setting the rate empties the scope's buffers, so the last write gets time to leave first.
        self._read(64, _QUIET_MS)
        self._target.baud = self.baud
        self.write(self._delimiter)
        for _ in range(_MOST_STRAY_BYTES // 64):
            if not self._read(64, _QUIET_MS):
                return
        raise AttemptError(FailureKind.STALE_REPLY, "the target never stops sending")

    def seconds_for(self, wire_bytes: int) -> float:
        return 10 * wire_bytes / self.baud

    def _read(self, count: int, milliseconds: int) -> bytes:
        return str(self._target.read(count, timeout=milliseconds)).encode("latin-1")

    def _require_accepted(self, wire: bytes) -> None:
        if not self._is_ack(wire):
            raise _bad_reply("no acknowledgement", wire)
        if code := self._data_of(wire, ack=True)[0]:
            what = _ERRORS.get(code, f"error {code:#04x}")
            kind = FailureKind.WRONG_RESULT if code == _TRAP else FailureKind.REFUSED
            raise AttemptError(kind, f"the target reported {what}")

    @abstractmethod
    def _send(self, command: Command, data: bytes) -> None: ...

    @abstractmethod
    def _frame_bytes(self, data_bytes: int) -> int: ...

    @abstractmethod
    def _is_ack(self, wire: bytes) -> bool: ...

    @abstractmethod
    def _data_of(self, wire: bytes, *, ack: bool = False) -> bytes: ...


class Version2(Link):
    library_class, request_bytes, reply_bytes = "SimpleSerial2", 249, 112
    _delimiter, _ack_bytes = b"\0\0", 6

    def _send(self, command: Command, data: bytes) -> None:
        if isinstance(command, tuple):
            self._target.send_cmd(*command, bytearray(data))
        else:  # as NewAE's firmware expects, 'p' and 'k' become subcommands of command 1
            self._target.simpleserial_write(command, bytearray(data))

    def _frame_bytes(self, data_bytes: int) -> int:
        return data_bytes + 5

    def _is_ack(self, wire: bytes) -> bool:
        return wire[1:3] == b"e\x01"

    def _data_of(self, wire: bytes, *, ack: bool = False) -> bytes:
        frame, position = bytearray(wire[:-1]), 0
        if wire[-1] != 0 or 0 in frame:
            raise _bad_reply("a broken frame", wire)
        while position < len(frame):
            frame[position], position = 0, position + wire[position]
        if position != len(frame) or crc8(frame[1:]):
            raise _bad_reply("a bad CRC", wire)
        if frame[2] != len(frame) - 4 or (frame[1] == ord("e")) != ack:
            raise _bad_reply("an unexpected frame", wire)
        return bytes(frame[3:-1])


class Version1(Link):
    library_class, request_bytes, reply_bytes = "SimpleSerial", 64, 56
    _delimiter, _ack_bytes = b"\n", 4

    def _send(self, command: Command, data: bytes) -> None:
        self.require_silence()  # the library would drop it unseen
        self._target.simpleserial_write(command, bytearray(data))

    def _frame_bytes(self, data_bytes: int) -> int:
        return 2 * data_bytes + 2

    def _is_ack(self, wire: bytes) -> bool:
        return wire.startswith(b"z")

    def _data_of(self, wire: bytes, *, ack: bool = False) -> bytes:
        if not re.fullmatch(rb"[A-Za-z]([0-9A-Fa-f]{2})+\n", wire):
            raise _bad_reply("a broken line", wire)
        return bytes.fromhex(wire[1:-1].decode())


PROTOCOLS: dict[str, type[Link]] = {"2.1": Version2, "1.1": Version1}


def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = (crc << 1 ^ (0x4D if crc & 0x80 else 0)) & 0xFF
    return crc


_CRC_TABLE = bytes(map(_crc_of_byte, range(256)))


def crc8(data: bytes | bytearray) -> int:
    crc = 0
    for byte in data:
        crc = _CRC_TABLE[crc ^ byte]
    return crc


def _bad_reply(what: str, wire: bytes) -> AttemptError:
    return AttemptError(FailureKind.BAD_REPLY, f"the reply had {what}: {wire[:40].hex(' ')}")
