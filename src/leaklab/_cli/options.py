"""The arguments and options that several commands share."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from leaklab._cli.help import INPUTS, MODEL, OUTPUT, TEST, WORK
from leaklab._counts import parse_count
from leaklab._errors import InputError


def count(text: str | int) -> int:
    try:
        return parse_count(text)
    except InputError as error:
        raise typer.BadParameter(str(error)) from None


def count_option(text: str, default: str | bool = True) -> Any:
    return option("--traces", "COUNT", text, None, default, "-n", count)


def output_option(placeholder: str, text: str, default: str | bool = True) -> Any:
    return option("--output", placeholder, text, OUTPUT, default, short="-o")


def option(
    flag: str,
    placeholder: str | None,
    text: str,
    section: str | None = None,
    default: str | bool = True,
    short: str | None = None,
    parser: Callable[[str], object] | None = None,
) -> Any:
    """A switch has no placeholder. `default` says in words what that is."""
    names = [flag, short] if short else [flag]
    return typer.Option(
        *names,
        metavar=placeholder,
        help=text,
        rich_help_panel=section,
        show_default=default,
        parser=parser,
    )


def _assignments(texts: Sequence[str] | None, option: str, form: str) -> dict[str, str]:
    values = {}
    for text in texts or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise InputError(f"{option} takes {form}, not '{text}'.")
        if name in values:
            raise InputError(f"{option} gives '{name}' twice. Remove one.")
        values[name] = value
    return values


def named_inputs(texts: Sequence[str] | None) -> dict[str, str]:
    return _assignments(texts, "--input", "NAME=HEX")


def named_weights(texts: Sequence[str] | None) -> dict[str, int]:
    weights = _assignments(texts, "--weight", "GROUP=N")
    for group, text in weights.items():
        if not re.fullmatch(r"[0-9]{1,9}", text):
            raise InputError(
                f"The weight of {group} must be a whole number, not '{text}'. For a fraction, "
                "raise the other groups."
            )
    return {group: int(text) for group, text in weights.items()}


Kernel = Annotated[
    str,
    typer.Argument(metavar="KERNEL", help="A built-in name, a manifest, or a manifest's folder."),
]
Build = Annotated[
    str, option("--build", "NAME", "plain, flush, ise-area, ise-latency, ise-isolated or fence.")
]
Core = Annotated[
    str,
    option("--core", "NAME", "base, ibex-3stage, picorv32, cv32e40p, or a description's path."),
]
Ext = Annotated[
    str | None,
    option(
        "--ext", "NAME", "A compute extension: none, zbb, zbkb or custom.", None, "the manifest's"
    ),
]
CoreExt = Annotated[
    str | None, option("--ext", "NAME", "With a compute extension: zbb, zbkb or custom.")
]
ExtKernel = Annotated[
    str | None, option("--kernel", "KERNEL", "The kernel whose extension custom is.")
]
Traces = Annotated[
    int | None,
    count_option("Traces in all classes, such as 50000, 100k or 1e6.", "100k, or 5k on Verilator"),
]

Order = Annotated[int, option("--order", "N", "Test every order up to this one, at most 4.", TEST)]
ChiSquared = Annotated[
    bool, option("--chi-squared", None, "Also compare each sample's whole distribution.", TEST)
]
Specific = Annotated[
    str | None,
    option(
        "--specific",
        "VALUE:BYTE:BIT",
        "Split random inputs by a bit (aes-sbox:0:7) or by a byte's value (aes-sbox:0=ff).",
        TEST,
    ),
]
Cycles = Annotated[
    str | None, option("--cycles", "START:STOP", "Only these cycles, STOP excluded.")
]

Design = Annotated[
    str,
    option("--design", "NAME", "fixed-vs-random, fixed-vs-fixed or fixed-vs-random-key.", INPUTS),
]
Shares = Annotated[
    int | None, option("--shares", "N", "How many shares.", INPUTS, "the manifest's")
]
HeldInputs = Annotated[
    list[str] | None,
    option(
        "--input",
        "NAME=HEX",
        "Hold an input at this value. NAME=length:N only sets its length. Repeatable.",
        INPUTS,
    ),
]
FixedInputs = Annotated[
    int, option("--fixed-inputs", "N", "How many fixed classes; the first is all zeros.", INPUTS)
]
Seed = Annotated[int, option("--seed", "N", "Decides every input and mask.", INPUTS)]

_MODELS = "values, overwrite, datapath, gates or glitch."
Model = Annotated[str, option("--model", "NAME", _MODELS, MODEL)]
GatingModel = Annotated[
    str | None, option("--model", "NAME", _MODELS, MODEL, "the manifest's, or datapath")
]
Prove = Annotated[
    bool, option("--prove/--no-prove", None, "Prove too, or only test each probe.", TEST)
]
Weights = Annotated[
    list[str] | None,
    option(
        "--weight",
        "GROUP=N",
        "Count a group's flips N times: registers, memory, buffers, pipeline, datapath or logic. "
        "Repeatable.",
        MODEL,
    ),
]
Noise = Annotated[float, option("--noise", "SIGMA", "Add Gaussian noise, in bit flips.", MODEL)]
Delays = Annotated[
    str | None,
    option(
        "--delays", "NAME", "Of gates, under glitch: unit, fanout or random:SEED.", MODEL, "unit"
    ),
]

Engine = Annotated[str, option("--engine", "NAME", "sliced or verilator.", WORK)]
Jobs = Annotated[int | None, option("--jobs", "N", "Threads.", WORK, "one per processor", "-j")]
Checkpoint = Annotated[
    Path | None,
    option("--checkpoint", "DIR", "Keep the state here. The same command goes on from it.", WORK),
]
Scheduler = Annotated[
    str | None, option("--scheduler", "ADDRESS", "Work on this Dask scheduler's cluster.", WORK)
]

REPORT = "Write an HTML report, figures and tables. FILE.html gives the page alone."
NEW_SET = "The new set: .zarr, .ets, .trs or .npy."
Report = Annotated[Path | None, output_option("DIR", REPORT)]
Folder = Annotated[Path, output_option("DIR", "The folder to write to.")]
NewSet = Annotated[Path, output_option("SET", NEW_SET)]
Overwrite = Annotated[bool, option("--overwrite", None, "Replace the set if it exists.", OUTPUT)]
Junit = Annotated[
    Path | None, option("--junit", "FILE", "Write the verdicts as JUnit XML.", OUTPUT)
]
Sarif = Annotated[
    Path | None, option("--sarif", "FILE", "Write the leaking lines as SARIF.", OUTPUT)
]
