"""Checks the options that several commands share."""

import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from leaklab._batch import available_cpus
from leaklab._counts import parse_count
from leaklab._errors import InputError, unknown_name
from leaklab._outputs import require_folder
from leaklab.kernels.catalogue import find_kernel
from leaklab.kernels.kernel import Kernel
from leaklab.sim.source import example_value
from leaklab.tvla.battery import HIGHEST_ORDER, Battery
from leaklab.tvla.checkpoints import Checkpoints
from leaklab.tvla.design import FixedVersusRandom

KernelName = str | PathLike[str]
Inputs = Mapping[str, bytes | str]
Span = str | range | tuple[int, int]
"""As "START:STOP" or the two numbers. STOP is left out."""

ENGINES = {
    "sliced": "the netlist specialised to the kernel, hundreds of traces at a time",
    "verilator": "the RTL, one trace at a time: the reference",
}
DEFAULT_TRACES = {"sliced": 100_000, "verilator": 5_000}

DESIGNS = ("fixed-vs-random", "fixed-vs-fixed", "fixed-vs-random-key")

_MAX_WINDOW = 100_000
_MAX_TRACES = 10**12
_MAX_JOBS = 1024
_MAX_FIXED_INPUTS = 255


def require_engine(name: str) -> None:
    if name not in ENGINES:
        raise unknown_name("engine", name, ENGINES)


def whole_number(what: str, value: int, lowest: int, highest: int) -> int:
    """Also takes numpy's integers and floats such as 1e6."""
    try:
        if lowest <= value <= highest and value == int(value):
            return int(value)
    except TypeError:
        pass
    raise InputError(f"{what} must be a whole number from {lowest} to {highest:,}, not {value!r}.")


def trace_count(traces: int | str | None) -> int | None:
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
    return (*ends, *[given.step] * (given.step not in (1, None)))


def cycle_range(given: Span | None) -> range | None:
    if given is None:
        return None
    cycles, text = span_of("--cycles", given, sys.maxsize)
    if not cycles:
        raise InputError(f"--cycles {text} is empty. Let it stop after its start.")
    return cycles


def checkpoints_in(folder: str | PathLike[str] | None) -> Checkpoints | None:
    if folder is None:
        return None
    require_folder(Path(folder))
    return Checkpoints(Path(folder))


def held_kernel(name: KernelName, shares: int | None, inputs: Inputs | None) -> Kernel:
    if not isinstance(inputs or {}, Mapping):
        raise InputError('`inputs` maps names to values, as in {"key": "00ff"}.')
    kernel = find_kernel(name, shares, inputs or {})
    return kernel.holding(kernel.parse_inputs(inputs or {}))


def design_for(kernel: Kernel, seed: int, fixed_inputs: int, fewest: int = 1) -> FixedVersusRandom:
    design = FixedVersusRandom(
        varied={one.name: one.size for one in kernel.inputs if one.held is None},
        held={one.name: one.held for one in kernel.inputs if one.held is not None},
        seed=seed_number(seed),
        fixed_inputs=whole_number("--fixed-inputs", fixed_inputs, fewest, _MAX_FIXED_INPUTS),
    )
    if design.fixed_inputs and not any(design.varied.values()):
        raise InputError(
            f"No input of {kernel.name} varies, so its classes cannot differ. Give an argument "
            "the role 'secret', and do not hold it at one value."
        )
    return design


def design_named(name: str, design: FixedVersusRandom) -> FixedVersusRandom:
    """One of `DESIGNS`, from the first."""
    if name not in DESIGNS:
        raise unknown_name("design", name, DESIGNS)
    if name == "fixed-vs-random-key":
        if "key" not in design.varied:
            raise InputError(f"The design {name} needs an input named 'key' that is not held.")
        return replace(design, always_random=frozenset(design.varied) - {"key"})
    return replace(design, against_fixed=name == "fixed-vs-fixed")


def with_publics_pinned(kernel: Kernel, design: FixedVersusRandom) -> FixedVersusRandom:
    """A public input that differed between the classes would pass for a leak.

    It goes on varying where it is random in every class, and where nothing else varies.
    """
    publics = [one for one in kernel.inputs if one.role == "public" and one.held is None]
    pinned = {public.name: example_value(public) for public in publics}
    varied = {name: size for name, size in design.varied.items() if name not in pinned}
    if not (design.constant_classes and design.fixed_inputs and any(varied.values())):
        return design
    return replace(design, varied=varied, held={**design.held, **pinned})


def battery_of(order: int, window: int, chi_squared: bool) -> Battery:
    order = whole_number("--order", order, 1, HIGHEST_ORDER)
    window = whole_number("--window", window, 0, _MAX_WINDOW)
    if window and order == 1:
        raise InputError("--window tests pairs of samples at second order. Add --order 2.")
    return Battery(order, window, bool(chi_squared))
