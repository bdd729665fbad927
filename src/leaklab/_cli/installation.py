"""The commands that describe this installation."""

from typing import Annotated

import typer

import leaklab
from leaklab._cli.board_options import BOARD_NAMES, BOARD_SETUP
from leaklab._cli.help import BOARD
from leaklab._cli.options import option
from leaklab._cli.session import NO_ANSWER, SUCCESS, Outcome


def list_() -> Outcome:
    """List the built-in kernels, builds, models and engines."""
    return Outcome(leaklab.catalogue())


@BOARD_SETUP.offered
def doctor(
    context: typer.Context,
    board: Annotated[str | None, option("--board", "NAME", BOARD_NAMES, BOARD)] = None,
    kernel: Annotated[
        str | None,
        option(
            "--kernel", "NAME", "What it runs meanwhile.", BOARD, "gadget-and; simpleserial-aes"
        ),
    ] = None,
    build: Annotated[
        str | None, option("--build", "NAME", "Of that kernel.", BOARD, "one for the FPGA's core")
    ] = None,
    ext: Annotated[
        str | None, option("--ext", "NAME", "The FPGA's compute extension.", BOARD)
    ] = None,
) -> Outcome:
    """List each tool with its version, or find a board's first fault.

    Exits with 3 if a tool is missing or the board has a fault.
    """
    result = leaklab.doctor(
        board, kernel=kernel, build=build, ext=ext, setup=BOARD_SETUP.given(context)
    )
    return Outcome(result, SUCCESS if result.ok else NO_ANSWER)
