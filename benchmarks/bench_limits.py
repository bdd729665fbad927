"""The machine, and how far each inner loop of the sliced engine is from what it can do."""

import platform
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from bench_engines import target_of
from measuring import processor
from tables import Rows, table, write_tables

from leaklab import _native
from leaklab._batch import available_cpus
from leaklab._random import BLOCK, random_planes
from leaklab._tools import CXX, VERILATOR
from leaklab.analysis.moments import Moments
from leaklab.analysis.sums import ClassSums
from leaklab.sim import circuit
from leaklab.sim.source import example_planes, known_bytes

BLOCKS, TURNS = 5, 20
# For each plane: 8 rounds of 4 quarter rounds of 12 operations, and 16 additions, make 16 planes.
CHACHA_OPERATIONS = (8 * 4 * 12 + 16) / 16
# For each 32 samples: a shuffle, a subtraction, an addition and seven multiplications.
POWER_OPERATIONS = 10


def limits() -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "limits"), Path(__file__).with_name("limits.cpp")
        subprocess.check_call([CXX.find(), "-O3", "-march=native", source, "-o", program])
        return [float(word) for word in subprocess.check_output([program]).split()]


def seconds_a_block(work: Callable[[], object]) -> float:
    times = []
    for _ in range(TURNS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times)) / BLOCKS


class Lowered:
    def __init__(self, model: str) -> None:
        target = target_of("aes128", "ise-latency", model, "sliced")
        image, weights = target.image, target.model.probe_weights(target.image.core)
        whole = circuit.specialise(image, target.model, known_bytes(image.layout))
        tables = (whole.nodes, whole.flips, whole.samples, whole.outputs)
        self.code = _native.LoweredCircuit(*tables, weights)
        self.planes = example_planes(image, range(BLOCKS))

    def seconds_into(self, sums: ClassSums | Moments | None) -> float:
        classes = np.random.default_rng(0).integers(2, size=BLOCKS * BLOCK, dtype=np.uint8)
        nowhere = _native.LaneSink(np.empty((self.code.samples, 0), np.uint8), 0)

        def stream() -> None:
            sink = sums.sink(classes, 0, self.code.samples) if sums else nowhere
            self.code.stream(self.planes, sink, self.planes[:, :0].copy())

        return seconds_a_block(stream)


@table
def machine() -> Rows:
    yield "Processor", "Cores", "Vector path", "Python", "Verilator"
    version = subprocess.check_output([VERILATOR.find(), "--version"], text=True).split()[1]
    yield (
        processor(),
        available_cpus(),
        f"`{_native.vector_path()}`",
        platform.python_version(),
        version,
    )


@table
def inner_loops() -> Rows:
    yield "Loop", "Bound by", "Thousands a block", "Least µs", "Measured µs", "Share of the limit"
    accesses, operations, products = limits()

    def row(loop: str, bound: str, count: float, rate: float, seconds: float) -> tuple[object, ...]:
        least = count / rate
        figures = (count / 1e3, least * 1e6, seconds * 1e6)
        return loop, bound, *map(round, figures), f"{least / seconds:.0%}"

    lowered = Lowered("overwrite")
    planes, code = lowered.planes.shape[1], lowered.code
    seconds = seconds_a_block(lambda: random_planes(bytes(32), range(BLOCKS), planes // 8))
    yield row("ChaCha8", "logic operations", planes * CHACHA_OPERATIONS, operations, seconds)
    alone = lowered.seconds_into(None)
    yield row("Gates and flips, `overwrite`", "cache accesses", code.accesses, accesses, alone)
    seconds = lowered.seconds_into(ClassSums(2))
    yield row("The same with first-order sums", "cache accesses", code.accesses, accesses, seconds)
    seconds = lowered.seconds_into(Moments(2, 3)) - alone
    count = code.samples * BLOCK / 32 * POWER_OPERATIONS
    yield row("Sums for orders 1 to 3", "16-bit arithmetic", count, products, seconds)
    lowered = Lowered("datapath")
    seconds, count = lowered.seconds_into(None), lowered.code.accesses
    yield row("Gates and flips, `datapath`", "cache accesses", count, accesses, seconds)


if __name__ == "__main__":
    write_tables()
