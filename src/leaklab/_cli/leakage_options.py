"""The options of a leakage test of a kernel, which `check` and `compare` share."""

from pathlib import Path
from typing import Annotated, TypedDict

from leaklab._cli import options
from leaklab._cli.help import TEST
from leaklab._cli.option_groups import OptionGroup
from leaklab._cli.options import named_inputs, named_weights, option

_WINDOW = "From order 2, also test pairs of cycles at most so far apart."
_STOP_EARLY = "Stop a test at its first crossing of the threshold."


class _Keywords(TypedDict):
    traces: int | None
    cycles: str | None
    order: int
    window: int | None
    chi_squared: bool
    specific: str | None
    stop_early: bool
    prove: bool
    design: str
    shares: int | None
    inputs: dict[str, str]
    fixed_inputs: int
    seed: int
    weights: dict[str, int]
    noise: float
    delays: str | None
    engine: str
    jobs: int | None
    checkpoint: Path | None
    scheduler: str | None
    junit: Path | None
    sarif: Path | None


def _leakage_test(
    traces: options.Traces = None,
    cycles: options.Cycles = None,
    order: options.Order = 1,
    window: Annotated[int | None, option("--window", "CYCLES", _WINDOW, TEST, "32")] = None,
    chi_squared: options.ChiSquared = False,
    specific: options.Specific = None,
    stop_early: Annotated[bool, option("--stop-early", None, _STOP_EARLY, TEST)] = False,
    prove: options.Prove = True,
    design: options.Design = "fixed-vs-random",
    shares: options.Shares = None,
    inputs: options.HeldInputs = None,
    fixed_inputs: options.FixedInputs = 4,
    seed: options.Seed = 0,
    weights: options.Weights = None,
    noise: options.Noise = 0.0,
    delays: options.Delays = None,
    engine: options.Engine = "sliced",
    jobs: options.Jobs = None,
    checkpoint: options.Checkpoint = None,
    scheduler: options.Scheduler = None,
    junit: options.Junit = None,
    sarif: options.Sarif = None,
) -> _Keywords:
    return _Keywords(
        traces=traces,
        cycles=cycles,
        order=order,
        window=window,
        chi_squared=chi_squared,
        specific=specific,
        stop_early=stop_early,
        prove=prove,
        design=design,
        shares=shares,
        inputs=named_inputs(inputs),
        fixed_inputs=fixed_inputs,
        seed=seed,
        weights=named_weights(weights),
        noise=noise,
        delays=delays,
        engine=engine,
        jobs=jobs,
        checkpoint=checkpoint,
        scheduler=scheduler,
        junit=junit,
        sarif=sarif,
    )


LEAKAGE_TEST = OptionGroup(_leakage_test)
