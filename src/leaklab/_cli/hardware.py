"""The commands about the cores themselves."""

from pathlib import Path
from typing import Annotated

import typer

import leaklab
from leaklab._cli import options
from leaklab._cli.session import finish

app = typer.Typer()


@app.command()
def area(
    cores: Annotated[
        list[str] | None,
        typer.Option(
            "--core",
            metavar="NAME",
            help="Only this one beside base: area, latency, area-class1 or latency-class1.",
        ),
    ] = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Synthesise the cores for Artix-7, and compare their sizes."""
    finish(lambda: leaklab.area(cores, jobs=jobs), as_json)


@app.command()
def export_rtl(
    core: Annotated[str, typer.Option("--core", metavar="NAME", help="base, area or latency.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write to.")
    ],
    as_json: options.Json = False,
) -> None:
    """Write a core's SystemVerilog, for use without the lab."""
    finish(lambda: leaklab.export_rtl(core, output), as_json)
