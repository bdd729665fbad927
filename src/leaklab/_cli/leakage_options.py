"""The options of a leakage test of a kernel, which `check` and `compare` share."""

from collections.abc import Callable
from typing import Annotated, Any

from leaklab._cli import options
from leaklab._cli.help import TEST
from leaklab._cli.option_groups import with_group
from leaklab._cli.options import option

_Window = Annotated[
    int | None,
    option(
        "--window",
        "CYCLES",
        "From order 2, also test pairs of cycles at most so far apart.",
        TEST,
        "32",
    ),
]
_StopEarly = Annotated[
    bool, option("--stop-early", None, "Stop a test at its first crossing of the threshold.", TEST)
]

# A parameter of both functions, to its annotation and default.
_OPTIONS: dict[str, tuple[Any, object]] = {
    "traces": (options.Traces, None),
    "cycles": (options.Cycles, None),
    "order": (options.Order, 1),
    "window": (_Window, None),
    "chi_squared": (options.ChiSquared, False),
    "specific": (options.Specific, None),
    "stop_early": (_StopEarly, False),
    "prove": (options.Prove, True),
    "design": (options.Design, "fixed-vs-random"),
    "shares": (options.Shares, None),
    "inputs": (options.HeldInputs, None),
    "fixed_inputs": (options.FixedInputs, 4),
    "seed": (options.Seed, 0),
    "weights": (options.Weights, None),
    "noise": (options.Noise, 0.0),
    "engine": (options.Engine, "sliced"),
    "jobs": (options.Jobs, None),
    "checkpoint": (options.Checkpoint, None),
    "scheduler": (options.Scheduler, None),
    "junit": (options.Junit, None),
    "sarif": (options.Sarif, None),
}


def tests_for_leakage(command: Callable[..., None]) -> Callable[..., None]:
    """Turns a command's parameter `test` into the options above."""
    return with_group(command, "test", _OPTIONS, dict)
