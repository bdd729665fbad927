"""`leaklab doctor`."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from leaklab import _cache, _native
from leaklab._board_options import BoardOptions
from leaklab._errors import InputError, ToolError
from leaklab._outputs import can_write_in
from leaklab._results.installation import BoardStep, Diagnosis, ToolStatus
from leaklab._tools import CLANG, TOOLS
from leaklab.core.ibex.sources import IBEX_REVISION
from leaklab.core.yosys import yosys_version
from leaklab.kernels.compile.toolchain import libc_path, libc_version


def doctor(
    board: str | None = None,
    *,
    kernel: str | PathLike[str] | None = None,
    build: str | None = None,
    ext: str | None = None,
    setup: BoardOptions | None = None,
) -> Diagnosis:
    """Each tool with its version, or what to do about it; and the first fault of a board.

    Args:
        board: As for `acquire`. It is tried from its connection to its signal.
        kernel: What the board runs meanwhile. The default is `gadget-and`, or for a device
            `simpleserial-aes`. With the stock bitstream, name the one that was loaded.
        build: The default is one for whichever core the FPGA holds.
        ext: The compute extension that the FPGA holds, as for `check`.
        setup: How to set up the board and the scope.

    Raises:
        InputError: An argument is wrong.
    """
    steps: tuple[BoardStep, ...] = ()
    if board is not None:
        from leaklab.capture.checkup import check_board

        steps = tuple(check_board(board, kernel, build, ext, setup))
    elif kernel or build or ext or setup not in (None, BoardOptions()):
        raise InputError("These options are about a board. Name it with --board.")
    tools: tuple[ToolStatus, ...] = (
        *(_status(tool.name, tool.needed_for, tool.version, tool.find) for tool in TOOLS),
        _status("C library", "kernels that call it", libc_version, libc_path),
        _status("Yosys", "the sliced engine", yosys_version),
        _status("Ibex", "both engines", lambda: IBEX_REVISION[:8]),
        _status("Cache", "keeping built cores and kernels", _writable_cache, _cache.directory),
    )
    if (clang := _status(CLANG.name, CLANG.needed_for, CLANG.version, CLANG.find)).ok:
        tools += (clang,)  # few need it, so its absence is no problem
    return Diagnosis(
        ok=all(tool.ok for tool in tools) and all(step.ok for step in steps),
        tools=tools,
        vector_path=_native.vector_path(),
        cache=_cache.directory(),
        board=board,
        steps=steps,
    )


def _status(
    name: str,
    needed_for: str,
    version: Callable[[], str | None],
    path: Callable[[], Path | None] = lambda: None,
) -> ToolStatus:
    try:
        found, where, remedy = version(), path(), None
    except ToolError as error:
        found, where, remedy = None, None, str(error)
    return ToolStatus(
        name=name, needed_for=needed_for, ok=not remedy, version=found, path=where, remedy=remedy
    )


def _writable_cache() -> None:
    folder = _cache.directory()
    if not can_write_in(folder):
        raise ToolError(f"Cannot write to {folder}. Set {_cache.VARIABLE} to another folder.")
