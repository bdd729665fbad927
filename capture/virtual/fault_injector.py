"""The faults that the virtual board can inject."""

from collections.abc import Mapping

from leaklab._errors import InputError, unknown_name

FAULTS = (
    "bad-crc",
    "damaged-request",
    "silence",
    "late-reply",
    "wrong-baud",
    "missed-trigger",
    "false-trigger",
    "disconnect",
)


class FaultInjector:
    """A fault with the period N fires once in every Nth capture. A pulled cable stays out."""

    def __init__(self, periods: Mapping[str, int]) -> None:
        for name, period in periods.items():
            if name not in FAULTS:
                raise unknown_name("fault", name, FAULTS)
            if period < 1:
                raise InputError(f"--fault {name}=N strikes every Nth capture. Make N at least 1.")
        self._periods, self._captures = periods, 0
        self._due: set[str] = set()
        self._is_connected, self.is_capturing = True, False

    def begin_capture(self) -> None:
        self.require_connection()
        self._captures += 1
        self._due = {name for name, period in self._periods.items() if self._captures % period == 0}
        self._is_connected, self.is_capturing = not self.fires("disconnect"), True

    def end_capture(self) -> None:
        self._due, self.is_capturing = set(), False

    def fires(self, name: str) -> bool:
        is_due = name in self._due
        self._due.discard(name)
        return is_due

    def require_connection(self) -> None:
        if not self._is_connected:
            import usb1

            raise usb1.USBErrorNoDevice
