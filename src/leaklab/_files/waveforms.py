"""What the binary files of oscilloscopes share: codes that stand for volts."""

import math
from typing import Any

import numpy as np

from leaklab._errors import InputError
from leaklab._files.blobs import Blob
from leaklab._files.contents import Contents, Rows
from leaklab._files.errors import damaged, truncated
from leaklab._files.rows import Computed
from leaklab._text import printable


def scaled(codes: Rows, gain: float, offset: float, **stated: Any) -> Contents:
    """Each file has its own gain, so only scaled samples can be joined or compared."""
    if not (math.isfinite(gain) and math.isfinite(offset) and gain):
        raise damaged(codes.name, f"it declares a gain of {gain} and an offset of {offset}")
    dtype = np.dtype(np.float64)
    return Contents(
        samples=Computed(
            codes.name,
            codes.shape,
            dtype,
            lambda rows: codes.read(rows).astype(dtype) * gain + offset,
        ),
        provenance={"origin": "measured", **{key: value for key, value in stated.items() if value}},
    )


def text_of(field: bytes) -> str:
    return printable(field.partition(b"\0")[0].decode("latin-1")).strip()


def require_bytes(blob: Blob, declared: int) -> None:
    if declared > blob.size:
        raise truncated(blob.name, declared, blob.size)


def no_samples_over_time(where: object, what: str) -> InputError:
    return InputError(
        f"{where} holds {what}, and not plain samples over time. Save an analog channel, "
        "acquired in sample mode."
    )
