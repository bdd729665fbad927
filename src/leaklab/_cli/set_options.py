"""The options that say how to read a stored set, for every command that takes one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from leaklab._cli.help import READ
from leaklab._cli.option_groups import OptionGroup
from leaklab._cli.options import option
from leaklab._read_options import ReadOptions

Set = Annotated[
    Path,
    typer.Argument(
        metavar="SET",
        help="A trace set: .zarr, .cwp, .ets, .h5, .trs, .npy, .npz, .mat, .db, .trc, .wfm, "
        ".isf, .csv, or a folder with a file for each trace.",
    ),
]


def _option(flag: str, placeholder: str, text: str) -> Any:
    return option(flag, placeholder, text, READ)


@dataclass(frozen=True, kw_only=True)
class _ReadOptions(ReadOptions):
    plaintexts: Annotated[
        str | None,
        _option("--plaintexts", "FILE", "One plaintext per trace: an array, .bin or text."),
    ] = None
    ciphertexts: Annotated[
        str | None, _option("--ciphertexts", "FILE", "One ciphertext per trace.")
    ] = None
    keys: Annotated[str | None, _option("--keys", "FILE", "One key per trace, or one for all.")] = (
        None
    )
    classes: Annotated[
        str | None,
        _option("--classes", "FILE", "One class per trace: 0 is random, 1 and up are fixed."),
    ] = None
    format: Annotated[
        str | None, _option("--format", "NAME", "The format of a file with another extension.")
    ] = None
    files: Annotated[
        str | None, _option("--files", "PATTERN", "Which files of a folder to read, as 'C1*'.")
    ] = None
    array: Annotated[
        str | None, _option("--array", "NAME", "The samples' name in an .npz, HDF5 or MATLAB file.")
    ] = None
    array_traces: Annotated[
        str | None,
        _option("--array-traces", "rows|columns", "Which way the traces of an array run."),
    ] = None
    sample_type: Annotated[
        str | None,
        _option("--sample-type", "TYPE", "The samples' type in a .trs or SQLite file, as uint8."),
    ] = None
    trs_data: Annotated[
        str | None,
        _option(
            "--trs-data", "LAYOUT", "A .trs data field, such as plaintext:16,skip:4,ciphertext:16."
        ),
    ] = None
    csv_traces: Annotated[
        str | None,
        _option("--csv-traces", "rows|columns", "Which way the traces of a CSV file run."),
    ] = None
    csv_decimal: Annotated[
        str | None, _option("--csv-decimal", "point|comma", "The decimal mark of a CSV file.")
    ] = None
    csv_channel: Annotated[
        str | None,
        _option(
            "--csv-channel",
            "NAME",
            "The column to read from an oscilloscope's CSV file, such as CH1.",
        ),
    ] = None
    origin: Annotated[
        str | None,
        _option(
            "--origin",
            "measured|simulated",
            "Where the traces came from, if the file does not say.",
        ),
    ] = None


READING = OptionGroup(_ReadOptions)
