"""The commands that describe and convert stored sets."""

from pathlib import Path
from typing import Annotated

import typer

import leaklab
from leaklab._cli import options
from leaklab._cli.options import option, output_option
from leaklab._cli.session import Outcome
from leaklab._cli.set_options import READING, Set
from leaklab._errors import InputError


@READING.offered
def info(
    context: typer.Context,
    path: Set,
    *,
    verify: Annotated[
        bool, option("--verify", None, "Also read every trace, and stop at damage or NaN.")
    ] = False,
) -> Outcome:
    """Describe a stored trace set."""
    return Outcome(leaklab.info(path, verify=verify, read=READING.given(context)))


@READING.offered
def convert(
    context: typer.Context,
    path: Set,
    second: Annotated[Path | None, typer.Argument(metavar="OUT", help=options.NEW_SET)] = None,
    *,
    output: Annotated[Path | None, output_option("SET", "In place of OUT.")] = None,
    overwrite: options.Overwrite = False,
) -> Outcome:
    """Copy a stored trace set to another format."""
    new_set = output or second
    if new_set is None or (output and second):
        raise InputError("Name the new set once, as OUT or with -o.")
    return Outcome(leaklab.convert(path, new_set, overwrite=overwrite, read=READING.given(context)))
