"""How to read a stored set, where its file does not say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Protocol


class _Array(Protocol):
    def __array__(self) -> Any: ...


FilePath = str | PathLike[str]
FileOrArray = FilePath | _Array | Sequence[Any]
Traces = FileOrArray | Mapping[str, Any]
"""A stored set, an array with a trace in each row, or arrays by name as in an `.npz` file."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What every function on stored sets takes as `read`. Most sets need none of it.

    Attributes:
        plaintexts: A file or an array with one row of bytes per trace. It replaces any
            plaintexts in the set.
        ciphertexts: Likewise.
        keys: Likewise, or with a single row for all traces.
        classes: Likewise, with one number per trace: 0 for the random class, k for fixed input k.
        format: The format's name or usual extension, for a file with another extension.
        files: Which files of a folder to read, as a pattern such as "C1*.trc".
        array: The name of the samples in an `.npz`, HDF5 or MATLAB file with several candidates.
        array_traces: "rows" or "columns": which way the traces of an array run.
        sample_type: The type of the samples in a `.trs` or SQLite file, such as "uint8".
        trs_data: The parts of a `.trs` file's data field, in order, with their sizes in bytes,
            such as "plaintext:16,skip:4,ciphertext:16".
        csv_traces: "rows" or "columns": which way the traces of a CSV file run.
        csv_decimal: "point" or "comma": the decimal mark of a CSV file.
        csv_channel: The heading of the column to read, in a CSV file with several channels.
        origin: "measured" or "simulated": the label for results, if the file does not say.
    """

    plaintexts: FileOrArray | None = None
    ciphertexts: FileOrArray | None = None
    keys: FileOrArray | None = None
    classes: FileOrArray | None = None
    format: str | None = None
    files: str | None = None
    array: str | None = None
    array_traces: str | None = None
    sample_type: str | None = None
    trs_data: str | None = None
    csv_traces: str | None = None
    csv_decimal: str | None = None
    csv_channel: str | None = None
    origin: str | None = None
