"""The command that draws stored results."""

from pathlib import Path
from typing import Annotated

import typer

import leaklab
from leaklab._cli import options
from leaklab._cli.options import output_option
from leaklab._cli.session import Outcome


def report(
    results: Annotated[
        list[Path],
        typer.Argument(metavar="RESULT...", help="A .leaklab file, or a report's folder."),
    ],
    output: Annotated[
        Path | None, output_option("DIR", options.REPORT, "beside one result, else leaklab-report")
    ] = None,
) -> Outcome:
    """Draw a stored result again, or several side by side.

    Exits with 0 whatever their verdicts.
    """
    return Outcome(leaklab.report(results, output=output))
