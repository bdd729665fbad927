"""The arguments and options that several commands share."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated

import typer

from leaklab._errors import InputError

_SUFFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


def parse_count(text: str | int) -> int:
    """Takes 1000000, 1,000,000, 1_000_000, 1e6 and 1M."""
    plain = str(text).strip().lower().replace("_", "")
    if re.fullmatch(r"\d{1,3}(,\d{3})+", plain):
        plain = plain.replace(",", "")
    # 100.000 could mean a hundred or a hundred thousand, so a point needs an exponent or suffix.
    found = re.fullmatch(r"(\d{1,20}(?:\.\d+(?=[ekmg]))?(?:e\d{1,2})?)([kmg]?)", plain)
    if found and (value := Decimal(found[1]) * _SUFFIXES[found[2]]) == int(value):
        return int(value)
    raise typer.BadParameter(f"'{text}' is no whole number. Write it like 100000, 100k or 1e5.")


def named_inputs(assignments: Sequence[str] | None) -> dict[str, str]:
    inputs = {}
    for assignment in assignments or ():
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--input takes NAME=HEX, not '{assignment}'.")
        if name in inputs:
            raise InputError(f"--input gives '{name}' twice. Remove one.")
        inputs[name] = value
    return inputs


Kernel = Annotated[
    str, typer.Argument(metavar="KERNEL", help="A built-in name, or a manifest's path.")
]
Build = Annotated[
    str, typer.Option("--build", metavar="NAME", help="plain, flush, ise-area or ise-latency.")
]
Traces = Annotated[
    int | None,
    typer.Option(
        "--traces",
        "-n",
        parser=parse_count,
        metavar="COUNT",
        help="Traces in all classes together, such as 50000, 100k or 1e6.",
        show_default="100k, or 5k on Verilator",
    ),
]
StoredTraces = Annotated[
    int,
    typer.Option("--traces", "-n", parser=parse_count, metavar="COUNT", help="Traces to store."),
]
Model = Annotated[str, typer.Option("--model", metavar="NAME", help="The leakage model.")]
Order = Annotated[int, typer.Option("--order", help="Test every order up to this one, at most 4.")]
LiveWindow = Annotated[
    int | None,
    typer.Option(
        "--window",
        metavar="CYCLES",
        help="Also test pairs of cycles at most so far apart.",
        show_default="32 from order 2",
    ),
]
ChiSquared = Annotated[
    bool, typer.Option("--chi-squared", help="Also compare each sample's whole distribution.")
]
Design = Annotated[
    str,
    typer.Option(
        "--design", metavar="NAME", help="fixed-vs-random, fixed-vs-fixed or fixed-vs-random-key."
    ),
]
Specific = Annotated[
    str | None,
    typer.Option(
        "--specific",
        metavar="VALUE:BYTE:BIT",
        help="Split random inputs by a bit (aes-sbox:0:7) or by a byte's value (aes-sbox:0=ff).",
    ),
]
Shares = Annotated[
    int | None,
    typer.Option("--shares", help="How many shares.", show_default="the manifest's"),
]
HeldInputs = Annotated[
    list[str] | None,
    typer.Option("--input", metavar="NAME=HEX", help="Hold an input at this value in all classes."),
]
FixedInputs = Annotated[
    int, typer.Option("--fixed-inputs", help="How many fixed classes; the first is all zeros.")
]
StopEarly = Annotated[
    bool, typer.Option("--stop-early", help="Stop a test at its first crossing of the threshold.")
]
Engine = Annotated[str, typer.Option("--engine", metavar="NAME", help="sliced or verilator.")]
Seed = Annotated[int, typer.Option("--seed", help="Decides every input and mask.")]
Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", help="Threads.", show_default="one per processor")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document on stdout.")]
