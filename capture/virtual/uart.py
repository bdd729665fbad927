"""The virtual scope's UART, with the methods that the library's serial classes call."""

from collections.abc import Callable

from leaklab.capture.virtual.fault_injector import FaultInjector
from leaklab.capture.virtual.machine import Machine

# As on a real scope, more is lost unless the host is reading.
_BUFFER_BYTES = 126
_SETTLING_CYCLES = 1 << 20
_WRONG_RATE = 1.5


class VirtualUart:
    def __init__(
        self, machine: Machine, clock_hz: Callable[[], float], injector: FaultInjector
    ) -> None:
        self._machine, self._clock_hz, self._injector = machine, clock_hz, injector
        self._usb, self._max_read = self, _BUFFER_BYTES
        self._baud, self._is_rate_wrong = 1, False
        self._buffer = bytearray()
        self._overdue, self._withheld = b"", b""

    def check_feature(self, name: str) -> bool:
        return False

    def init(self, baud: int = 115_200, stopbits: float = 1, parity: str = "none") -> None:
        self._injector.require_connection()
        self._baud, self._is_rate_wrong = baud, False

    def write(self, data: bytes | bytearray | str, slow: bool = False) -> int:
        injector = self._injector
        injector.require_connection()
        wire = bytearray(data.encode("latin-1") if isinstance(data, str) else data)
        self._is_rate_wrong |= injector.fires("wrong-baud")
        baud = self._baud * (_WRONG_RATE if self._is_rate_wrong else 1)
        self._machine.set_host_rate(self._clock_hz() / baud)
        if injector.fires("damaged-request"):
            wire[-2] ^= 1
        self._buffer += self._withheld
        self._withheld = b""
        if not injector.fires("silence"):
            self._machine.send(bytes(wire))

        # A late reply comes in answer to the next capture's request, whose own is then late.
        if self._overdue and injector.is_capturing:
            self._buffer += self._overdue
            self._overdue, self._withheld = b"", self._whole_reply()
        elif injector.fires("late-reply"):
            self._overdue = self._whole_reply()
        elif injector.fires("bad-crc") and (reply := bytearray(self._whole_reply())):
            reply[len(reply) // 3] ^= 1
            self._buffer += reply
        return len(wire)

    def inWaiting(self) -> int:  # noqa: N802 (the library's name)
        self.settle()
        return len(self._buffer)

    def read(self, dlen: int = 0, timeout: int = 0) -> bytearray:
        self._injector.require_connection()
        if (missing := dlen - len(self._buffer)) > 0:
            self._buffer += self._machine.run(missing, round(self._clock_hz() * timeout / 1000))
        data, self._buffer = self._buffer[:dlen], self._buffer[dlen:]
        return data

    def settle(self) -> None:
        """Lets time pass, as it does in any USB transfer."""
        self._injector.require_connection()
        self._buffer += self._machine.run(1 << 10, _SETTLING_CYCLES)
        del self._buffer[_BUFFER_BYTES:]

    def _whole_reply(self) -> bytes:
        return self._machine.run(1 << 10, round(10 * self._clock_hz()))
