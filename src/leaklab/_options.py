"""Checks the plain options that several commands share."""

import math
import re
import sys
from collections.abc import Iterable
from os import PathLike

from leaklab._batch import available_cpus
from leaklab._counts import parse_count
from leaklab._errors import InputError

FileName = str | PathLike[str] | None
Span = str | range | tuple[int, int]
"""As "START:STOP" or the two numbers. STOP is left out."""

_MAX_TRACES = 10**12
_MAX_JOBS = 1024


def whole_number(what: str, value: float, lowest: int, highest: int) -> int:
    """Also takes numpy's integers and floats such as 1e6."""
    try:
        if lowest <= value <= highest and value == int(value):
            return int(value)
    except TypeError:
        pass
    raise InputError(f"{what} must be a whole number from {lowest} to {highest:,}, not {value!r}.")


def positive_number(option: str, unit: str, value: float) -> float:
    if not (isinstance(value, int | float) and 0 < value < math.inf):
        raise InputError(f"{option} must be a number of {unit} above 0, not {value!r}.")
    return float(value)


def trace_count(traces: int | float | str | None) -> int | None:
    if isinstance(traces, str):
        traces = parse_count(traces)
    return None if traces is None else whole_number("The number of traces", traces, 1, _MAX_TRACES)


def job_count(jobs: int | None) -> int:
    return available_cpus() if jobs is None else whole_number("--jobs", jobs, 1, _MAX_JOBS)


def seed_number(seed: int) -> int:
    return whole_number("--seed", seed, 0, 2**64 - 1)


def span_of(flag: str, given: Span, end: int) -> tuple[range, str]:
    """Also returns it as the user would have typed it."""
    text = given if isinstance(given, str) else ":".join(map(str, _ends(given)))
    found = re.fullmatch(r"\s*(\d{0,12})\s*[:-]\s*(\d{0,12})\s*", text)
    if not found or text.strip().startswith("-"):
        raise InputError(f"{flag} takes START:STOP, such as 700:1700, not '{text}'.")
    return range(int(found[1] or 0), int(found[2] or end)), text


def _ends(given: object) -> tuple[object, ...]:
    if not isinstance(given, range | slice):
        return tuple(given) if isinstance(given, Iterable) else (given,)
    ends = ("" if end is None else end for end in (given.start, given.stop))
    return tuple(ends) if given.step in (1, None) else (*ends, given.step)


def cycle_range(given: Span | None) -> range | None:
    if given is None:
        return None
    cycles, text = span_of("--cycles", given, sys.maxsize)
    if not cycles:
        raise InputError(f"--cycles {text} is empty. Let it stop after its start.")
    return cycles
