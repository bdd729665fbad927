"""The sliced engine against Verilator, Unicorn and itself, on aes128. Prints Markdown."""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, partial

from measuring import print_table, processor
from unicorn_baseline import UnicornSimulator

from leaklab import _native
from leaklab.kernels.builds import compared_builds, find_build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.manifest.reference import load_reference
from leaklab.sim import circuit
from leaklab.sim.designs import design_for
from leaklab.sim.models import find_model
from leaklab.sim.sliced import SlicedEngine
from leaklab.sim.source import known_bytes
from leaklab.sim.target import Target, prepare
from leaklab.sim.timed.whole_batches import WholeBatches
from leaklab.tvla.battery import Battery
from leaklab.tvla.measurement import measure
from leaklab.tvla.outputs import OutputAudit

# The two sides of a ratio take turns, so that both meet the same load on a shared machine.
TURNS = 3
# For the sliced engine and for Verilator: a few seconds of each.
TRACES = {"overwrite": (1_000_000, 300), "datapath": (300_000, 300), "gates": (10_000, 12)}
LONG = 3_000_000
UNICORN_TRACES = 20

Rate = Callable[[], float]


@cache
def target_of(kernel: str, build: str, model: str, engine: str) -> Target:
    plain = compile_kernel(find_kernel(kernel))
    target = prepare(plain, find_build(build), find_model(model), engine)
    if target.engine.name != engine:
        sys.exit(f"{kernel} left the {engine} engine.")
    return target


def test_rate(target: Target, traces: int, order: int = 1, jobs: int = 1, path: str = "") -> float:
    """Traces a second, with inputs, randomness, simulation, output checks and statistics."""
    kernel, widest = target.image.kernel, _native.vector_path()
    design = design_for(kernel, seed=0, fixed_inputs=4)
    audit = OutputAudit(design, load_reference(kernel))
    options = {"jobs": jobs, "description": "", "audit": audit, "battery": Battery(order)}
    _native.use_vector_path(path or widest)
    source = target.source(design)
    source = WholeBatches(source, traces) if target.model.needs_history else source
    start = time.perf_counter()
    measured = measure(source, traces, design.classes, **options)
    seconds = time.perf_counter() - start
    _native.use_vector_path(widest)
    if measured.traces != traces:
        sys.exit(measured.problem)
    return traces / seconds


def engines(kernel: str, build: str, model: str) -> list[Rate]:
    targets = (target_of(kernel, build, model, engine) for engine in ("sliced", "verilator"))
    return [partial(test_rate, *pair) for pair in zip(targets, TRACES[model], strict=True)]


def specialising_rate(target: Target) -> float:
    """For each time that Verilator's rate is that of 200 traces."""
    start = time.perf_counter()
    specialised = circuit.specialise(
        target.image, target.model, known_bytes(target.image.layout), keep=False
    )
    SlicedEngine(target.image, target.model, specialised)
    return 200 / (time.perf_counter() - start)


def unicorn_rate(target: Target) -> float:
    simulator, start = UnicornSimulator(target.image), time.perf_counter()
    for number in range(UNICORN_TRACES):
        simulator.trace(number)
    return UNICORN_TRACES / (time.perf_counter() - start)


def row(job: str, wanted: str, ours: Rate, other: Rate) -> tuple[str, ...]:
    turns = [(ours(), other()) for _ in range(TURNS)]
    rates = [statistics.median(side) for side in zip(*turns, strict=True)]
    ratio = statistics.median(first / second for first, second in turns)
    return job, *(f"{x:,.0f}" if x >= 100 else f"{x:.3g}" for x in (*rates, ratio)), wanted


def rows() -> Iterator[tuple[str, ...]]:
    for build in compared_builds():
        yield row(f"`{build}`, against Verilator", "1,000", *engines("aes128", build, "overwrite"))
    yield row("`datapath`, against Verilator", "300", *engines("aes128", "plain", "datapath"))
    job = "`gates`, against Verilator on the netlist"
    yield row(job, "100", *engines("aes128", "plain", "gates"))
    job = "`aes128-table`, against Verilator"
    yield row(job, "50", *engines("aes128-table", "plain", "overwrite"))

    plain = target_of("aes128", "plain", "overwrite", "sliced")
    short, verilator = engines("aes128", "plain", "overwrite")
    long = partial(test_rate, plain, LONG)
    yield row("Orders 1 to 3, against order 1", "0.5", partial(long, order=3), long)
    yield row("Two threads, against one", "1.8", partial(long, jobs=2), long)
    job = "Specialising, counted as 200 traces, against Verilator"
    yield row(job, "1", partial(specialising_rate, plain), verilator)
    yield row("Against Unicorn with a Python hook", "", short, partial(unicorn_rate, plain))
    paths = _native.vector_paths()
    if "avx2" in paths:
        avx2 = partial(short, path="avx2")
        yield row("Portable code, against AVX2", "", partial(short, path="portable"), avx2)
    if "avx512" in paths:
        yield row("AVX2, against AVX-512", "0.4", avx2, partial(short, path="avx512"))
    else:
        yield "AVX2, against AVX-512", "", "no AVX-512 here", "", "0.4"


def main() -> None:
    print(f"{processor()}, {_native.vector_path()}; medians of {TURNS} turns\n")
    print_table(("Job", "Traces/s", "The other's", "Ratio", "Target"), rows())


if __name__ == "__main__":
    main()
