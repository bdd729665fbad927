"""Samples are joined or compared only if their files agree on what they measure."""

import math
from collections.abc import Mapping
from typing import Any

from leaklab._errors import InputError

# For each key of a provenance: how to say a value, and the remedy.
_MUST_AGREE = {
    "unit": ("samples in {}", "Export them all in one unit"),
    "y_scale": ("samples in steps of {}", "Record them all with one vertical setting"),
    "y_offset": ("samples with an offset of {}", "Record them all with one vertical setting"),
    "x_scale": ("a sample every {} s", "Record them all at one sample rate"),
    "channel": ("samples of channel {}", "Keep to one channel"),
}


def require_alike(
    first: object, ours: Mapping[str, Any], second: object, theirs: Mapping[str, Any]
) -> None:
    """Takes two names, each with its provenance. Most files state none of this."""
    for key, (wording, remedy) in _MUST_AGREE.items():
        if key in ours and key in theirs and not _agree(ours[key], theirs[key]):
            raise InputError(
                f"{first} has {wording.format(ours[key])}, and {second} has "
                f"{wording.format(theirs[key])}. {remedy}."
            )


def _agree(ours: object, theirs: object) -> bool:
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-6)  # one format keeps float32, another float64
    return ours == theirs
