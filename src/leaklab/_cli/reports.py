"""The command that draws stored results."""

from pathlib import Path
from typing import Annotated

import typer

import leaklab
from leaklab._cli import options
from leaklab._cli.options import option, output_option
from leaklab._cli.session import Outcome


def report(
    results: Annotated[
        list[Path],
        typer.Argument(metavar="RESULT...", help="A .leaklab file, or a report's folder."),
    ],
    output: Annotated[
        Path | None, output_option("DIR", options.REPORT, "beside one result, else leaklab-report")
    ] = None,
    title: Annotated[
        list[str] | None,
        option("--title", "TEXT", "The result's name in figures and tables. Give one for each."),
    ] = None,
    sample_rate: Annotated[
        int | None,
        option(
            "--sample-rate",
            "HZ",
            "Samples or cycles in a second, such as 250M. Plots then show time.",
            parser=options.count,
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        option("--threshold", "T", "Draw the line at this |t|. No verdict changes."),
    ] = None,
) -> Outcome:
    """Draw a stored result again, or several side by side.

    Exits with 0 whatever their verdicts.
    """
    return Outcome(
        leaklab.report(results, output, title=title, sample_rate=sample_rate, threshold=threshold)
    )
