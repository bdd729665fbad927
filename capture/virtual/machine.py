"""The Verilated board. It runs only while the host waits for it."""

import ctypes
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab import _progress
from leaklab._cache import cached, code_digest, package_path
from leaklab.capture.board_rtl import design_key, render, stage_design
from leaklab.core.configs import Core
from leaklab.core.verilate import tools_key, verilate

_TOP = "virtual_top"
_RESET_CYCLES = 8


class Activity(NamedTuple):
    flips: NDArray[np.uint16]
    """(segments, cycles), each from a rising trigger."""
    triggers: int
    trigger_cycles: int
    recorded_cycles: int


class _Wires(ctypes.Structure):
    """`Wires` in board.cpp."""

    _fields_ = (
        ("host_bit_cycles", ctypes.c_double),
        *((name, ctypes.c_size_t) for name in ("bit_cycles", "reset", "weights", "flips")),
        *((name, ctypes.c_size_t) for name in ("segments", "span", *Activity._fields[1:])),
        *((name, ctypes.c_size_t) for name in ("tx", "trigger")),
    )


class Machine:
    def __init__(
        self, core: Core, probes: Sequence[str], weights: Sequence[int], bit_cycles: int
    ) -> None:
        """`probes` are SystemVerilog expressions. `weights` starts with the memory word's."""
        library = ctypes.CDLL(str(_verilated(core, probes)))
        pointer, size = ctypes.c_void_p, ctypes.c_size_t
        library.board_create.restype = pointer
        library.board_destroy.argtypes = [pointer]
        library.board_send.argtypes = [pointer, ctypes.c_char_p, size]
        library.board_run.argtypes = [pointer, ctypes.POINTER(_Wires), pointer, size, size]
        library.board_run.restype = size
        self._library, self._board = library, library.board_create()
        weakref.finalize(self, library.board_destroy, self._board)
        self._weights = np.array(weights, np.uint32)
        self._wires = _Wires(bit_cycles, bit_cycles, weights=self._weights.ctypes.data)
        self.record(0, 0)
        self.hold_in_reset(True)
        self.hold_in_reset(False)

    def hold_in_reset(self, held: bool) -> None:
        self._wires.reset = held
        self.run(1, _RESET_CYCLES)

    def pins(self) -> tuple[int, int, int, int]:
        """The levels of IO1 to IO4."""
        return self._wires.tx, 1, int(not self._wires.reset), self._wires.trigger

    def set_host_rate(self, bit_cycles: float) -> None:
        self._wires.host_bit_cycles = bit_cycles

    def send(self, data: bytes) -> None:
        self._library.board_send(self._board, data, len(data))

    def run(self, wanted: int, cycles: int) -> bytes:
        """Until so many bytes have come, the cycles are over, or the software waits for input."""
        incoming = ctypes.create_string_buffer(wanted)
        count = self._library.board_run(self._board, self._wires, incoming, wanted, cycles)
        return incoming.raw[:count]

    def record(self, segments: int, cycles: int) -> None:
        wires, self._flips = self._wires, np.zeros((segments, cycles), np.uint16)
        wires.flips, wires.segments, wires.span = self._flips.ctypes.data, segments, cycles
        wires.triggers = wires.trigger_cycles = wires.recorded_cycles = 0

    def activity(self) -> Activity:
        wires = self._wires
        return Activity(self._flips, wires.triggers, wires.trigger_cycles, wires.recorded_cycles)


def _verilated(core: Core, probes: Sequence[str]) -> Path:
    top = render(f"{_TOP}.sv", core=core, probes=probes)

    def build(entry: Path) -> None:
        step = f"Building the virtual board with the {core.name} core (once)"
        with _progress.task(step), tempfile.TemporaryDirectory(dir=entry) as scratch:
            folder, testbench = Path(scratch), package_path("capture", "virtual", "board.cpp")
            sources = stage_design(core, folder)
            (folder / f"{_TOP}.sv").write_text(top)
            sources = replace(sources, files=(*sources.files, f"{_TOP}.sv"))
            verilate(sources, _TOP, testbench, folder, entry / "board.so", levels=("-O1", "-O0"))

    key = [
        design_key(core),
        top,
        tools_key(),
        code_digest("core", "verilate.py"),
        code_digest("capture", "virtual/board.cpp"),
    ]
    return cached("virtual-board", key, build) / "board.so"
