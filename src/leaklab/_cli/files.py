"""The commands that describe and convert stored sets."""

from pathlib import Path
from typing import Annotated

import typer

import leaklab
from leaklab._cli import options, set_options
from leaklab._cli.session import finish
from leaklab._read_options import ReadOptions

app = typer.Typer()


@app.command()
@set_options.reads_sets
def info(
    path: set_options.Set,
    *,
    verify: Annotated[
        bool, typer.Option("--verify", help="Also read every trace, and stop at damage or NaN.")
    ] = False,
    as_json: options.Json = False,
    read: ReadOptions,
) -> None:
    """Describe a stored trace set."""
    finish(lambda: leaklab.info(path, verify=verify, read=read), as_json)


@app.command()
@set_options.reads_sets
def convert(
    path: set_options.Set,
    output: Annotated[
        Path, typer.Argument(metavar="OUT", help="Ends in .zarr, .ets, .trs or .npy.")
    ],
    *,
    overwrite: set_options.Overwrite = False,
    as_json: options.Json = False,
    read: ReadOptions,
) -> None:
    """Copy a stored trace set to another format."""
    finish(lambda: leaklab.convert(path, output, overwrite=overwrite, read=read), as_json)
