"""`leaklab harden`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from leaklab._errors import unknown_name
from leaklab._results.repair import HardenResult
from leaklab.kernels.manifest.selection import Inputs, KernelName, held_kernel
from leaklab.reports.wording import trials_described
from leaklab.sim.cores.finding import CoreName
from leaklab.sim.hardening.job import write_library
from leaklab.sim.hardening.rounds import Settings
from leaklab.tvla.options import TTestOptions

_JUDGES = ("prover", "t-test")


def harden(
    kernel: KernelName,
    build: str = "flush",
    *,
    output: str | PathLike[str],
    core: CoreName = "base",
    ext: str | None = None,
    judge: str = _JUDGES[0],
    traces: int | None = None,
    model: str | None = None,
    weights: Mapping[str, int] | None = None,
    shares: int | None = None,
    inputs: Inputs | None = None,
    fixed_inputs: int = 4,
    engine: str = "sliced",
    seed: int = 0,
    jobs: int | None = None,
    memory_limit: float | None = None,
) -> HardenResult:
    """Repairs a kernel's first-order leaks, and writes a library to link in place of its sources.

    It writes `kernel.s` and a manifest into `output`, to be checked with the same `build`. Each of
    the manifest's cases must pass, also when called twice with shares left everywhere. The prover
    judges, and what it leaves undecided is tested probe by probe. With `judge="t-test"`, all is.
    `traces` is the length of those tests: by default 1,000,000, or 10,000 on Verilator. A proof
    may take `memory_limit` gigabytes: by default half of the machine's, and at least 4. The other
    arguments and the errors are those of `check`.
    """
    if judge not in _JUDGES:
        raise unknown_name("judge", judge, _JUDGES)
    loaded = held_kernel(kernel, shares, inputs, ext)
    test = TTestOptions(traces=traces, fixed_inputs=fixed_inputs, seed=seed, jobs=jobs)
    settings = Settings.of(
        loaded,
        build,
        model,
        weights,
        engine,
        test,
        proves=judge == "prover",
        memory_limit=memory_limit,
        core=core,
    )
    return write_library(
        loaded, inputs or {}, settings, Path(output), trials_described, in_full=False
    )
