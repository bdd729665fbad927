"""`leaklab rewrite`."""

from os import PathLike
from pathlib import Path

from leaklab._errors import InputError
from leaklab._results.repair import HardenResult
from leaklab.kernels.builds import PLAIN
from leaklab.kernels.manifest.selection import Inputs, KernelName, held_kernel
from leaklab.reports.wording import trials_described
from leaklab.sim.cores.finding import CoreName
from leaklab.sim.hardening.job import write_library
from leaklab.sim.hardening.rounds import Settings
from leaklab.tvla.options import TTestOptions


def rewrite(
    kernel: KernelName,
    build: str = "flush",
    *,
    output: str | PathLike[str],
    core: CoreName = "base",
    ext: str | None = None,
    traces: int | None = None,
    model: str | None = None,
    shares: int | None = None,
    inputs: Inputs | None = None,
    fixed_inputs: int = 4,
    engine: str = "sliced",
    seed: int = 0,
    jobs: int | None = None,
) -> HardenResult:
    """Writes a fully protected build as a library, in the form that `harden` writes.

    Each instruction that moves a share or mask is protected, whether or not it would leak. What
    still leaks under `model` is repaired as by `harden`, whose arguments and errors these are.
    """
    if build == PLAIN.name:
        raise InputError("The plain build is the code as written. Choose another with --build.")
    loaded = held_kernel(kernel, shares, inputs, ext)
    test = TTestOptions(traces=traces, fixed_inputs=fixed_inputs, seed=seed, jobs=jobs)
    settings = Settings.of(loaded, build, model, None, engine, test, core=core)
    return write_library(
        loaded, inputs or {}, settings, Path(output), trials_described, in_full=True
    )
