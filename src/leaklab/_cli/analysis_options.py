"""The options that the analyses of stored traces share."""

from pathlib import Path
from typing import Annotated

from leaklab._cli.help import OUTPUT, WORK
from leaklab._cli.options import count_option, option

Traces = Annotated[int | None, count_option("Use only so many traces.", "all")]
Samples = Annotated[
    str | None, option("--samples", "START:STOP", "Only these samples, STOP excluded.")
]
Align = Annotated[
    str | None, option("--align", "START:STOP", "First align on these samples of trace 0.")
]
Key = Annotated[str | None, option("--key", "HEX", "The key.", default="the set's")]
Backend = Annotated[
    str, option("--backend", "NAME", "leaklab, or scared for a second opinion.", WORK)
]
Plot = Annotated[
    Path | None,
    option(
        "--plot",
        "FILE",
        "Draw the result: .png, .svg or .pdf. To set its title, time axis or threshold line, "
        "give -o and run 'leaklab report'.",
        OUTPUT,
    ),
]
