"""A whole first-order test of aes128 on each engine, and its memory. Prints Markdown."""

import os
import platform
import statistics
import subprocess
import sys
import time
from pathlib import Path

from leaklab import _native
from leaklab._workflows.options import design_for
from leaklab._workflows.target import Target, prepare
from leaklab.kernels.builds import BUILDS
from leaklab.kernels.catalogue import find_kernel
from leaklab.kernels.compiler import compile_kernel
from leaklab.kernels.reference import load_reference
from leaklab.sim.models import find_model
from leaklab.tvla.campaign import measure
from leaklab.tvla.outputs import OutputAudit

# The engines take turns, so that both meet the same load on a shared machine.
TURNS = 3
TRACES = {"sliced": 250_000, "verilator": 250}
MEMORY_TRACES = (20_000, 200_000, 2_000_000)


def traces_per_second(target: Target) -> float:
    """Inputs, randomness, simulation, output checks and statistics, on one thread."""
    kernel, traces = target.image.kernel, TRACES[target.engine.name]
    design = design_for(kernel, seed=0, fixed_inputs=4)
    source = target.source(design)
    audit = OutputAudit(design, load_reference(kernel))
    start = time.perf_counter()
    measured = measure(source, traces, design.classes, jobs=1, description="", audit=audit)
    seconds = time.perf_counter() - start
    if measured.problem:
        sys.exit(measured.problem)
    return traces / seconds


def peak_megabytes(traces: int) -> float:
    command = [sys.executable, "-m", "leaklab", "check", "aes128", "--build", "ise-latency"]
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([*command, "-n", str(traces)], stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"leaklab check exited with {process.returncode}")
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def main() -> None:
    print(f"{processor()}, {_native.vector_path()}; medians of {TURNS} turns\n")
    # A child's peak starts from its parent's, so this comes while the parent is small.
    peak_megabytes(1000)  # fills the cache
    memory = [peak_megabytes(traces) for traces in MEMORY_TRACES]

    print("| Build | Sliced, traces/s | Verilator, traces/s | Verilator, cycles/s | Ratio |")
    print("|---|--:|--:|--:|--:|")
    plain, model = compile_kernel(find_kernel("aes128")), find_model("overwrite")
    for build in BUILDS.values():
        targets = [prepare(plain, build, model, engine) for engine in TRACES]
        turns = [[traces_per_second(target) for target in targets] for _ in range(TURNS)]
        sliced, verilator = (statistics.median(rates) for rates in zip(*turns, strict=True))
        print(
            f"| `{build.name}` | {sliced:,.0f} | {verilator:.1f} | "
            f"{verilator * len(targets[1].window) / 1e6:.2f} M | {sliced / verilator:.0f} |",
            flush=True,
        )

    print("\n| Traces | Peak memory |\n|--:|--:|")
    for traces, megabytes in zip(MEMORY_TRACES, memory, strict=True):
        print(f"| {traces:,} | {megabytes:.0f} MB |")


if __name__ == "__main__":
    main()
