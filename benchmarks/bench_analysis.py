"""The analyses beside SCALib and scared, and their memory on a 20 GB set."""

import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import metadata
from pathlib import Path

import numpy as np
import zarr
from measuring import timed_command
from tables import Rows, table, write_tables

from leaklab import _files
from leaklab._batch import TraceBatch, available_cpus
from leaklab.analysis.aes import SBOX
from leaklab.analysis.cpa import Attack
from leaklab.analysis.moments import Moments
from leaklab.analysis.snr import measure_snr
from leaklab.analysis.sources import cropped
from leaklab.analysis.targets import choose_target
from leaklab.tvla.battery import Battery
from leaklab.tvla.measurement import measure

THREADS = available_cpus()
# The tools take turns, so that all meet the same load. A slow one gets a single turn.
TURNS = 5
SLOW_SECONDS = 2.5

SAMPLES, TEST_TRACES, ATTACK_TRACES, WARM_UP_TRACES = 5_000, 100_000, 20_000, 1_000
LARGE_BYTES, CHUNK_TRACES = 20 * 10**9, 256
KEY = np.arange(16, dtype=np.uint8) * 7
WEIGHTS = np.array([byte.bit_count() for byte in range(256)])


@dataclass(frozen=True)
class Data:
    """Noise, with one fixed-class leak and sixteen S-box leaks. It is a trace source."""

    samples: np.ndarray
    classes: np.ndarray
    plaintexts: np.ndarray
    batch_size = 4096

    @staticmethod
    def make(traces: int) -> "Data":
        rng = np.random.default_rng(0)
        samples = rng.integers(-32, 32, (traces, SAMPLES), np.int16)
        classes = rng.integers(0, 2, traces, np.uint8)
        plaintexts = rng.integers(0, 256, (traces, 16), np.uint8)
        samples[:, 50] += 8 * classes
        samples[:, 100:116] += (4 * WEIGHTS[SBOX[plaintexts ^ KEY]]).astype(np.int16)
        return Data(samples, classes, plaintexts)

    def __len__(self) -> int:
        return len(self.samples)

    def first(self, traces: int) -> "Data":
        return Data(self.samples[:traces], self.classes[:traces], self.plaintexts[:traces])

    def batch(self, traces: range) -> TraceBatch:
        rows = slice(traces.start, traces.stop)
        inputs = {"plaintext": self.plaintexts[rows]}
        return TraceBatch(traces.start, self.samples[rows], self.classes[rows], inputs)


# Each tool's function prepares what the tool wants, untimed, and returns the work to time.
# That work returns its answer: the strongest sample, each byte's strongest sample, or the key.
Work = Callable[[], object]


def our_ttest(data: Data, order: int) -> Work:
    def work() -> object:
        measured = measure(
            data,
            len(data),
            2,
            jobs=THREADS,
            description="",
            battery=Battery(order),
            make_sums=lambda tests: Moments(2, tests.order),
        )
        return np.abs(measured.statistic.t[0]).argmax()

    return work


def our_cpa(data: Data) -> Work:
    attack = Attack(choose_target("aes-sbox", "hw", {}), range(SAMPLES), jobs=THREADS)
    run = partial(attack.run, partial(cropped, data), [range(len(data))], "", keep_history=False)
    return lambda: run()[0][-1].scores.argmax(axis=1)


def our_snr(data: Data) -> Work:
    def label(batch: TraceBatch) -> np.ndarray:
        return batch.inputs["plaintext"]

    run = partial(
        measure_snr, partial(cropped, data), range(SAMPLES), len(data), label, 16, THREADS
    )
    return lambda: run().values.argmax(axis=1)


def scalib_ttest(data: Data, order: int) -> Work:
    from scalib.metrics import Ttest

    classes = data.classes.astype(np.uint16)

    def work() -> object:
        test = Ttest(order)
        test.fit_u(data.samples, classes)
        return np.abs(test.get_ttest()[0]).argmax()

    return work


def scalib_cpa(data: Data) -> Work:
    from scalib.attacks import Cpa

    labels = data.plaintexts.astype(np.uint16)
    models = np.tile(WEIGHTS[SBOX].astype(np.float64)[None, :, None], (16, 1, SAMPLES))

    def work() -> object:
        attack = Cpa(256, Cpa.Xor)
        attack.fit_u(data.samples, labels)
        return attack.get_correlation(models).max(axis=2).argmax(axis=1)

    return work


def scalib_snr(data: Data) -> Work:
    from scalib.metrics import SNR

    labels = data.plaintexts.astype(np.uint16)

    def work() -> object:
        snr = SNR(256)
        snr.fit_u(data.samples, labels)
        return snr.get_snr().argmax(axis=1)

    return work


def scared_ttest(data: Data, order: int) -> Work:
    """It has no higher orders, so each is one more run on centred or standardised powers."""
    import scared

    sets = [
        scared.traces.read_ths_from_ram(data.samples[data.classes == number]) for number in (0, 1)
    ]

    def standardised_cube(traces: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # it first tries the function on a single trace
            z = scared.preprocesses.standardize(traces)
        return z * z * z

    steps = [
        [],
        [scared.preprocesses.center, scared.preprocesses.square],
        [scared.preprocess(standardised_cube)],
    ]

    def work() -> object:
        tests = [scared.TTestAnalysis() for _ in range(order)]
        for test, preprocesses in zip(tests, steps, strict=False):
            test.run(scared.TTestContainer(*sets, preprocesses=preprocesses))
        return np.abs(tests[0].result).argmax()

    return work


def scared_cpa(data: Data) -> Work:
    import scared

    traces = scared.traces.read_ths_from_ram(data.samples, plaintext=data.plaintexts)

    def work() -> object:
        attack = scared.CPAAttack(
            selection_function=scared.aes.selection_functions.encrypt.FirstSubBytes(),
            model=scared.HammingWeight(),
            discriminant=scared.maxabs,
        )
        attack.run(scared.Container(traces))
        return attack.scores.argmax(axis=0)

    return work


def scared_snr(data: Data) -> Work:
    import scared

    traces = scared.traces.read_ths_from_ram(data.samples, plaintext=data.plaintexts)
    plaintexts = scared.reverse_selection_function(lambda plaintext: plaintext)

    def work() -> object:
        snr = scared.SNRReverse(
            selection_function=plaintexts, model=scared.Value(), partitions=range(256)
        )
        snr.run(scared.Container(traces))
        return snr.results.argmax(axis=1)

    return work


def race(tools: list[Callable[[Data], Work]], data: Data, answer: object) -> list[float]:
    """Each tool's median rate, in million samples a second."""
    for tool in tools:  # so that scared's compiling is not timed
        tool(data.first(WARM_UP_TRACES))()
    works = [tool(data) for tool in tools]
    seconds: list[list[float]] = [[] for _ in tools]
    for _ in range(TURNS):
        for work, own in zip(works, seconds, strict=True):
            if own and own[0] > SLOW_SECONDS:
                continue
            time.sleep(0.15)  # a thread pool spins for a while after its work
            start = time.perf_counter()
            found = work()
            own.append(time.perf_counter() - start)
            if not np.array_equal(found, answer):
                sys.exit(f"{work} answered {found}, not {answer}")
    return [data.samples.size / statistics.median(own) / 1e6 for own in seconds]


def write_large_set(path: Path) -> int:
    """Writes one chunk and links the others to it, which takes no disk. Returns the traces."""
    data = Data.make(CHUNK_TRACES)
    data.samples[:, 200:] = 0  # so that the time goes to the analysis, and not to zstd
    batch = replace(data.batch(range(CHUNK_TRACES)), samples=data.samples.astype(np.float32))
    with _files.writing(path, {"origin": "simulated"}, overwrite=False) as writer:
        writer.append(batch)
    chunks = -(-LARGE_BYTES // batch.samples.nbytes)
    for first in [entry for entry in path.glob("**/c/0*") if entry.name == "0"]:
        for number in range(1, chunks):
            copy = first.with_name(str(number))
            if first.is_dir():
                shutil.copytree(first, copy, copy_function=os.link)
            else:
                os.link(first, copy)
    group = zarr.open_group(path, mode="r+")
    for name in ("samples", "classes", "inputs/plaintext"):
        assert group[name].chunks[0] == CHUNK_TRACES
        group[name].resize((chunks * CHUNK_TRACES, *group[name].shape[1:]))
    group.update_attributes({"traces": chunks * CHUNK_TRACES})
    return chunks * CHUNK_TRACES


# It goes first, because a child's peak starts at the size of its parent.
@table
def memory() -> Rows:
    yield "Command", "Peak memory, MB"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "set.zarr")
        traces = write_large_set(path)
        for command in ("tvla --order 3", "cpa"):
            result, _, megabytes = timed_command(*command.split(), str(path))
            if result.get("traces") != traces:
                sys.exit(f"leaklab {command} did not read every trace: {result}")
            yield f"`{command}`", round(megabytes)


@table
def speed() -> Rows:
    for variable in ("SCALIB_NUM_THREADS", "NUMBA_NUM_THREADS"):
        os.environ[variable] = str(THREADS)
    tests = Data.make(TEST_TRACES)
    attacks = tests.first(ATTACK_TRACES)
    ttests = (our_ttest, scalib_ttest, scared_ttest)
    jobs = [
        ("t-test, order 1", [partial(ttest, order=1) for ttest in ttests], tests, 50),
        ("t-test, orders 1 to 3", [partial(ttest, order=3) for ttest in ttests], tests, 50),
        ("CPA, 16 bytes", [our_cpa, scalib_cpa, scared_cpa], attacks, KEY),
        ("SNR, 16 variables", [our_snr, scalib_snr, scared_snr], attacks, range(100, 116)),
    ]
    peers = [f"{name} {metadata.version(name)}" for name in ("SCALib", "scared")]
    yield "Job", "Traces", "leaklab", *peers
    for name, tools, data, answer in jobs:
        yield name, len(data), *map(round, race(tools, data, answer))


if __name__ == "__main__":
    write_tables()
