"""The sliced engine against Verilator, Unicorn and itself, on aes128."""

import statistics
import sys
import time
from collections.abc import Callable
from functools import cache, partial

from tables import ROOT, Rows, table, write_tables
from unicorn_baseline import UnicornSimulator

import leaklab
from leaklab import _native
from leaklab.core.described.description import SHIPPED
from leaklab.kernels.builds import compared_builds
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.manifest.reference import load_reference
from leaklab.sim import circuit
from leaklab.sim.cores.finding import build_on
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
TRACES = {"overwrite": (2_000_000, 200), "datapath": (300_000, 200), "gates": (10_000, 12)}
OTHER_CORES_SLOWER = 8
LONG = 3_000_000
UNICORN_TRACES = 20

Rate = Callable[[], float]


@cache
def hardened_aes() -> str:
    folder = ROOT / "out/bench/hardened"
    leaklab.harden("aes128", "ise-latency", traces=20_000, output=folder)
    return str(folder)


@cache
def target_of(kernel: str, build: str, model: str, engine: str, core: str = "base") -> Target:
    plain = compile_kernel(find_kernel(kernel))
    target = prepare(plain, build_on(build, core), find_model(model), engine)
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
    source.batch(range(1))  # segments are lowered on their first use
    source = WholeBatches(source, traces) if target.model.needs_history else source
    start = time.perf_counter()
    measured = measure(source, traces, design.classes, **options)
    seconds = time.perf_counter() - start
    _native.use_vector_path(widest)
    if measured.traces != traces:
        sys.exit(measured.problem)
    return traces / seconds


def engines(kernel: str, build: str, model: str, core: str = "base") -> list[Rate]:
    targets = (target_of(kernel, build, model, name, core) for name in ("sliced", "verilator"))
    counts = (count // (1 if core == "base" else OTHER_CORES_SLOWER) for count in TRACES[model])
    return [partial(test_rate, *pair) for pair in zip(targets, counts, strict=True)]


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


def race(ours: Rate, other: Rate) -> list[str]:
    turns = [(ours(), other()) for _ in range(TURNS)]
    rates = [statistics.median(side) for side in zip(*turns, strict=True)]
    ratio = statistics.median(first / second for first, second in turns)
    return [f"{x:,.0f}" if x >= 100 else f"{x:.3g}" for x in (*rates, ratio)]


@table
def against_verilator() -> Rows:
    yield "Kernel", "Build", "Model", "Traces/s", "Verilator's", "Ratio"
    jobs = [("aes128", build, "overwrite") for build in compared_builds()]
    jobs += [("aes128", "plain", "datapath"), (hardened_aes(), "ise-latency", "datapath")]
    jobs += [("aes128", "plain", "gates"), ("aes128-table", "plain", "overwrite")]
    for kernel, build, model in jobs:
        name = "`aes128`, hardened" if kernel == hardened_aes() else f"`{kernel}`"
        yield name, f"`{build}`", f"`{model}`", *race(*engines(kernel, build, model))
        target_of.cache_clear()


@table
def variations() -> Rows:
    yield "Job", "Traces/s", "The other's", "Ratio"
    plain = target_of("aes128", "plain", "overwrite", "sliced")
    short, verilator = engines("aes128", "plain", "overwrite")
    long = partial(test_rate, plain, LONG)
    yield "Orders 1 to 3, against order 1", *race(partial(long, order=3), long)
    yield "Two threads, against one", *race(partial(long, jobs=2), long)
    job = "Specialising, counted as 200 traces, against Verilator"
    yield job, *race(partial(specialising_rate, plain), verilator)
    yield "Against Unicorn with a Python hook", *race(short, partial(unicorn_rate, plain))
    *narrower, widest = _native.vector_paths()
    brief = partial(test_rate, plain, LONG // 6)
    for path in narrower:
        yield f"`{path}`, against `{widest}`", *race(partial(brief, path=path), brief)


@table
def other_cores() -> Rows:
    yield "Core", "Model", "Traces/s", "Verilator's", "Ratio"
    for core in SHIPPED:
        for model in ("overwrite", "datapath"):
            yield f"`{core}`", f"`{model}`", *race(*engines("aes128", "plain", model, core))
            target_of.cache_clear()


if __name__ == "__main__":
    write_tables()
