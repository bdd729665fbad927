"""The `chipwhisperer` package: finding it, a scope, and programming the FPGAs."""

import io
import logging
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from leaklab._errors import InputError, ToolError
from leaklab.capture.boards import Fpga
from leaklab.capture.link import PROTOCOLS, Link
from leaklab.capture.scope import MODELS

_OLDEST = 6
# Its cap on numpy has no wheel from Python 3.13 on, and nothing that we call needs the cap.
_INSTALL = (
    "pip install 'chipwhisperer>=6'"
    if sys.version_info < (3, 13)
    else "pip install --no-deps chipwhisperer==6.0.0 configobj ecpy libusb1 pyserial tqdm"
)
_HEADER_BYTES = 512
_PROGRAMMING_HZ = 10e6


class BoardLostError(ToolError):
    """The USB connection failed, so no retry can help."""


def chipwhisperer() -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about its own source
            import chipwhisperer as library
    except ImportError as error:
        raise ToolError(
            f"Capturing needs the chipwhisperer package, also for the virtual board ({error}). "
            f"Install it: {_INSTALL}"
        ) from None
    if int(library.__version__.partition(".")[0]) < _OLDEST:
        raise ToolError(
            f"chipwhisperer {library.__version__} is older than {_OLDEST}. Run: {_INSTALL}"
        )
    # It logs every timeout and failure. Those are found, counted and reported here.
    library.set_all_log_levels(logging.CRITICAL)
    return library


@contextmanager
def usb_errors(message: str) -> Iterator[None]:
    """`message` has a place for the library's words. It raises Warning as an error."""
    chipwhisperer()
    import usb1

    try:
        with _keeping_interrupts():
            yield
    except (usb1.USBError, OSError, Warning) as error:
        said = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        if "libusb dll" in said:
            said = "libusb is missing; on Debian or Ubuntu, apt-get install libusb-1.0-0"
        raise BoardLostError(message.format(said)) from None


@contextmanager
def _keeping_interrupts() -> Iterator[None]:
    """In places the library catches every exception, and goes on as if there were no Ctrl-C."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    interrupts = []

    def interrupt(number: int, _frame: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if interrupts:
            raise KeyboardInterrupt


def open_scope(serial_number: str | None) -> Any:
    with usb_errors(
        "No ChipWhisperer scope can be used ({}). Plug one in, close other programs that hold it, "
        "and on Linux install NewAE's udev rules. To try without hardware, use --board virtual."
    ):
        return chipwhisperer().scope(sn=serial_number)


def open_link(scope: Any, protocol: str, baud: int) -> Link:
    library, link = chipwhisperer(), PROTOCOLS[protocol]
    return link(library.target(scope, getattr(library.targets, link.library_class)), baud)


def read_bitstream(path: Path, fpga: Fpga) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read the bitstream {path}: {error.strerror}. Make it with `leaklab bitstream "
            f"--board {fpga.name}`."
        ) from None
    if fpga.device.encode() not in content[:_HEADER_BYTES]:
        raise InputError(
            f"{path} is no bitstream for the {fpga.description} (xc{fpga.device}). Make one with "
            f"`leaklab bitstream --board {fpga.name}`."
        )
    return content


def program(fpga: Fpga, scope: Any, bitstream: Path) -> str | None:
    """The library only logs a failure, so this asks for the DONE pin.

    Returns what to say if the target then stays silent.
    """
    with usb_errors(f"Cannot program the {fpga.description} ({{}}). Check its cables and power."):
        is_done = _over_own_usb(bitstream) if fpga.has_usb else _through_scope(scope, bitstream)
    complaint = (
        f"The {fpga.description} did not take {bitstream}: its DONE pin stayed low. Check its "
        "power and its configuration switches, and that --board names its FPGA."
    )
    if fpga.has_usb and not is_done:
        raise ToolError(complaint)
    # Resistors choose which of the scope's pins gets DONE, so a working target may show it low.
    return complaint if is_done is False else None


def _over_own_usb(bitstream: Path) -> bool:
    library = chipwhisperer()
    board = library.target(
        None, library.targets.CW305, bsfile=str(bitstream), force=True, slurp=False
    )
    try:
        board.usb_clk_setenabled(False)  # unused, and noisy
        return bool(board.is_programmed())
    finally:
        board.dis()


def _through_scope(scope: Any, bitstream: Path) -> bool | None:
    """None from a Lite or a Pro, which cannot read the DONE pin."""
    from chipwhisperer.hardware.naeusb.programmer_targetfpga import CW312T_XC7A35T

    if not scope._getNAEUSB().check_feature("EXT_FPGA_PROG"):
        raise ToolError(
            "The scope's firmware is too old to program an FPGA. Update it with the library's "
            "scope.upgrade_firmware()."
        )
    programmer = CW312T_XC7A35T(scope)
    if not MODELS[scope.get_name()].is_husky:
        programmer.done_state = lambda: None
    scope.io.hs2 = None  # a running clock makes programming unreliable
    programmer.program(io.BytesIO(bitstream.read_bytes()), sck_speed=_PROGRAMMING_HZ)
    done = programmer.done_state()
    return None if done is None else bool(done)
