"""The Verilator engine: simulates the RTL, one trace at a time. It runs any program."""

import ctypes
import queue
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leaklab._random import from_planes
from leaklab.core.timeline import Timeline
from leaklab.kernels.faults import require_clean_return
from leaklab.kernels.image import Image
from leaklab.kernels.layout import TRAP_RECORD, ram_offsets
from leaklab.sim.engine import ALL_PROBES, Execution, Tap, Traces
from leaklab.sim.hardware import verilated_library
from leaklab.sim.probes import LeakageModel

_CYCLES_PER_BATCH = 250_000


class _Job(ctypes.Structure):
    """`Job` in native/testbench.cpp. Each field is a pointer or a size."""

    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in (
            *("image", "image_words", "input_offsets", "inputs", "input_bytes"),
            *("output_offsets", "outputs", "output_bytes", "max_cycles", "samples", "timeline"),
            *("split_samples", "split_flips", "splits", "cycles", "sample_count"),
        )
    )


class _Model:
    """A Verilated library. Each thread borrows an instance of the SoC."""

    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path))
        self._library.leaklab_create.restype = ctypes.c_void_p
        self._library.leaklab_run.argtypes = [ctypes.c_void_p, ctypes.POINTER(_Job)]
        self._idle: queue.SimpleQueue[int] = queue.SimpleQueue()

    @contextmanager
    def _instance(self) -> Iterator[int]:
        try:
            instance = self._idle.get_nowait()
        except queue.Empty:
            instance = self._library.leaklab_create()
        try:
            yield instance
        finally:
            self._idle.put(instance)

    def run(self, job: _Job) -> None:
        with self._instance() as instance:
            self._library.leaklab_run(instance, job)


_load_model = cache(_Model)


class _Runner:
    """The buffers of one thread's executions. Each run overwrites the last one's results."""

    def __init__(
        self, model: _Model, image: Image, probes: int, splits: NDArray[np.uint32]
    ) -> None:
        self._model, self._image, self._splits = model, image, splits
        self._observed = np.concatenate([image.output_offsets, ram_offsets(TRAP_RECORD)])
        self._inputs = np.empty(len(image.input_offsets), np.uint8)
        self._memory = np.empty(len(self._observed), np.uint8)
        self._samples = np.empty(image.max_cycles, np.uint16)
        self._timeline = np.empty((image.max_cycles, 2), np.uint32)
        self.split_flips = np.empty((len(splits), probes), np.uint8)
        self._job = _Job(
            image=image.words.ctypes.data,
            image_words=len(image.words),
            input_offsets=image.input_offsets.ctypes.data,
            inputs=self._inputs.ctypes.data,
            input_bytes=len(self._inputs),
            output_offsets=self._observed.ctypes.data,
            outputs=self._memory.ctypes.data,
            output_bytes=len(self._memory),
            max_cycles=image.max_cycles,
            samples=self._samples.ctypes.data,
            timeline=self._timeline.ctypes.data,
            split_samples=splits.ctypes.data,
            split_flips=self.split_flips.ctypes.data,
            splits=len(splits),
        )
        self._checked = b""

    def run(self, inputs: NDArray[np.uint8]) -> bool:
        """Returns whether the timeline differs from the last run's."""
        self._inputs[:] = inputs
        self.split_flips.fill(0)
        self._model.run(self._job)
        # A constant-time kernel repeats one timeline, which needs checking once.
        if (rows := self.timeline.rows.tobytes()) == self._checked:
            return False
        record = self._memory[-len(TRAP_RECORD) :].tobytes()
        require_clean_return(self._image, self.timeline, record)
        self._checked = rows
        return True

    @property
    def timeline(self) -> Timeline:
        return Timeline(self._timeline[: self._job.cycles])

    @property
    def samples(self) -> NDArray[np.uint16]:
        return self._samples[: self._job.sample_count]

    @property
    def outputs(self) -> NDArray[np.uint8]:
        return self._memory[: -len(TRAP_RECORD)]


class VerilatorEngine:
    name = "verilator"

    def __init__(
        self, image: Image, model: LeakageModel, cycles: int = 1, taps: list[Tap] | None = None
    ) -> None:
        """`cycles` is about how long the kernel runs, and only sizes the batches."""
        self._image, self._leakage_model, self._cycles = image, model, cycles
        self._model = _load_model(verilated_library(image.core, model))
        self._probes = len(model.probes(image.core))
        self._taps = None if taps is None else np.array(taps).T
        tapped_samples = [] if taps is None else [tap.sample for tap in taps]
        self._splits = np.unique(np.array(tapped_samples, np.uint32))
        self._paths: set[bytes] = set()
        # A power of two, so that no batch straddles two blocks of inputs.
        self.batch_size = 1 << min(9, max(1, _CYCLES_PER_BATCH // cycles).bit_length() - 1)

    @property
    def saw_timing_vary(self) -> bool:
        return len(self._paths) > 1

    def execute(self, inputs: bytes) -> Execution:
        runner = self._runner()
        runner.run(np.frombuffer(inputs, np.uint8))
        return Execution(Timeline(runner.timeline.rows.copy()), runner.outputs.tobytes())

    def simulate(self, planes: NDArray[np.uint8], lanes: slice) -> Traces:
        runner = self._runner()
        rows, outputs = [], []
        for inputs in from_planes(planes)[lanes]:
            if runner.run(inputs) and not self.saw_timing_vary:
                self._paths.add(runner.timeline.pc.tobytes())
            rows.append(self._columns(runner))
            outputs.append(runner.outputs.copy())
        samples = np.zeros((len(rows), max(map(len, rows))), np.uint16)
        for padded, row in zip(samples, rows, strict=True):
            padded[: len(row)] = row
        return Traces(samples, np.array(outputs))

    def tapped(self, taps: list[Tap]) -> "VerilatorEngine":
        return VerilatorEngine(self._image, self._leakage_model, self._cycles, taps)

    def varying_probes(self, sample: int) -> list[int]:
        return list(range(self._probes))

    def _runner(self) -> _Runner:
        return _Runner(self._model, self._image, self._probes, self._splits)

    def _columns(self, runner: _Runner) -> NDArray[np.uint16]:
        if self._taps is None:
            return runner.samples.copy()
        samples, probes = self._taps
        rows = np.searchsorted(self._splits, samples)
        totals = runner.split_flips.sum(axis=1, dtype=np.uint16)
        columns = np.where(probes == ALL_PROBES, totals[rows], runner.split_flips[rows, probes])
        return np.asarray(columns, np.uint16)
