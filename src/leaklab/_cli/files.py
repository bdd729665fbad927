"""The commands that describe and convert stored sets."""

from pathlib import Path
from typing import Annotated

import typer

import leaklab
from leaklab._cli import options
from leaklab._cli.options import option, output_option
from leaklab._cli.session import finish
from leaklab._cli.set_options import READING, Set


@READING.offered
def info(
    context: typer.Context,
    path: Set,
    *,
    verify: Annotated[
        bool, option("--verify", None, "Also read every trace, and stop at damage or NaN.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Describe a stored trace set."""
    finish(lambda: leaklab.info(path, verify=verify, read=READING.given(context)), as_json)


@READING.offered
def convert(
    context: typer.Context,
    path: Set,
    second: Annotated[Path | None, typer.Argument(metavar="OUT", help=options.NEW_SET)] = None,
    *,
    output: Annotated[Path | None, output_option("SET", "In place of OUT.")] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Copy a stored trace set to another format."""
    new_set = output or second
    if new_set is None or (output and second):
        raise typer.BadParameter("Name the new set once, as OUT or with -o.", param_hint="'OUT'")
    read = READING.given(context)
    finish(lambda: leaklab.convert(path, new_set, overwrite=overwrite, read=read), as_json)
