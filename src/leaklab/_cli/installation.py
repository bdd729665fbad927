"""The commands that describe the installation."""

import typer

import leaklab
from leaklab._cli import options
from leaklab._cli.session import NO_ANSWER, SUCCESS, finish

app = typer.Typer()


@app.command("list")
def catalogue(as_json: options.Json = False) -> None:
    """List the built-in kernels, builds, models and engines."""
    finish(lambda: leaklab.catalogue(), as_json)


@app.command()
def doctor(as_json: options.Json = False) -> None:
    """List each tool with its version, or how to get it."""
    finish(lambda: leaklab.doctor(), as_json, lambda result: SUCCESS if result.ok else NO_ANSWER)
