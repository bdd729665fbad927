"""`leaklab route`."""

import itertools
from collections.abc import Iterable
from multiprocessing.pool import ThreadPool
from statistics import median

from leaklab import _progress
from leaklab._options import job_count, whole_number
from leaklab._results.boards import RoutedCore, RouteResult
from leaklab.capture.board_rtl import board_cores
from leaklab.capture.boards import FASTEST_CLOCK_HZ
from leaklab.capture.fpga import routed
from leaklab.core import ecp5
from leaklab.core.configs import BASE
from leaklab.kernels.manifest.selection import KernelName, chosen_compute


def route(
    cores: str | Iterable[str] | None = None,
    *,
    ext: str | None = None,
    kernel: KernelName | None = None,
    seeds: int = 1,
    jobs: int | None = None,
) -> RouteResult:
    """Places and routes each core's FPGA design for an ECP5, with nextpnr. Each result is cached.

    Args:
        cores: The default is all that a board takes. `base` is always there, for the ratios.
        ext: A compute extension for each of those, as for `check`.
        kernel: Whose extension `custom` is.
        seeds: How many placements to make of each. The result has their median.
        jobs: How many to make at once. The default is one for each available processor.

    Raises:
        InputError: A core's name is unknown.
        ToolError: Yosys or nextpnr is missing or failed.
    """
    chosen = list(dict.fromkeys([BASE, *board_cores(cores, chosen_compute(ext, kernel))]))
    numbers = range(1, whole_number("--seeds", seeds, 1, 100) + 1)
    runs, version = list(itertools.product(numbers, chosen)), ecp5.nextpnr_version()
    designs: dict[str, list[ecp5.Routed]] = {core.label: [] for core in chosen}
    step = "Placing and routing for an ECP5 (once; minutes for each core)"
    # Unlike an executor, this pool does not wait for its threads after Ctrl-C.
    with _progress.task(step, len(runs)) as advance, ThreadPool(job_count(jobs)) as pool:
        for (_, core), design in zip(
            runs, pool.imap(lambda run: routed(run[1], run[0]), runs), strict=True
        ):
            designs[core.label].append(design)
            advance(1)
    clocks = {name: [design.megahertz for design in made] for name, made in designs.items()}
    rows = {
        name: RoutedCore(
            megahertz=median(clocks[name]),
            ratio=median(clocks[name]) / median(clocks[BASE.name]),
            placements=tuple(clocks[name]),
            meets_timing=max(clocks[name]) >= FASTEST_CLOCK_HZ / 1e6,
            luts=made[0].luts,
            flip_flops=made[0].flip_flops,
            block_rams=made[0].block_rams,
        )
        for name, made in designs.items()
    }
    return RouteResult(
        device=ecp5.DEVICE,
        wanted_megahertz=FASTEST_CLOCK_HZ / 1e6,
        cores=rows,
        nextpnr_version=version,
    )
