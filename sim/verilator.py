"""The Verilator engine: simulates the RTL, one trace at a time. It runs any program."""

import ctypes
import queue
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError
from leaklab._random import BLOCK, from_planes
from leaklab.core.signals import Group
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.faults import require_clean_return
from leaklab.sim.declassifying.sampled_flips import TRACES, SampledFlips
from leaklab.sim.engine import ALL_PROBES, MAX_SAMPLE, TOO_HEAVY, Count, Execution, Tap, Traces
from leaklab.sim.graph import Words
from leaklab.sim.hardware import verilated
from leaklab.sim.models import overwrite
from leaklab.sim.probes import LeakageModel
from leaklab.sim.source import example_planes, fresh_bytes

_CYCLES_PER_BATCH = 250_000
_NETLIST_SLOWDOWN = 32
_DIVERGENCE, _PATH = "divergence.", "path."
_NO_SPLITS = np.zeros(0, np.uint32)


class _Job(ctypes.Structure):
    """`Job` in native/testbench.cpp. Each field is a pointer or a size."""

    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in (
            *("image", "image_words", "input_offsets", "inputs", "input_bytes"),
            *("output_offsets", "outputs", "output_bytes", "max_cycles", "samples", "timeline"),
            *(
                "weights",
                "probes",
                "words",
                "word_count",
                "split_samples",
                "split_counts",
                "splits",
            ),
            *("measure", "changes", "change_room", "generator", "fresh", "fresh_bytes"),
            *(
                "substitutions",
                "substitution_count",
                "drawn",
                "cycles",
                "sample_count",
                "change_count",
            ),
        )
    )


class _Library:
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


_load_library = cache(_Library)


class _Model:
    """A library, and the words of its port that one leakage model observes."""

    def __init__(self, image: Image, leakage: LeakageModel) -> None:
        core, forced = image.core, bool(len(image.substitution_table))
        path, self.words = verilated(core, leakage.probes(core), forced=forced)
        self.run = _load_library(path).run


class _Runner:
    """The buffers of one thread's executions. Each run overwrites the last one's results."""

    def __init__(
        self, model: _Model, image: Image, leakage: LeakageModel, splits: Words = _NO_SPLITS
    ) -> None:
        weights = leakage.probe_weights(image.core)
        self._model, self._image, self._weights, self._splits = model, image, weights, splits
        self._changes = np.empty((0, 4), np.uint32)
        self._observed = np.concatenate(
            [image.output_offsets, image.core.ram.offsets(image.layout.trap_record)]
        )
        self._inputs = np.empty(len(image.input_offsets), np.uint8)
        self._memory = np.empty(len(self._observed), np.uint8)
        self._samples = np.empty(image.max_cycles, np.uint16)
        self._timeline = np.empty((image.max_cycles, 2), np.uint32)
        self.split_counts = np.empty((len(splits), len(Count), len(weights)), np.uint16)
        self._generator = image.generator_words
        self._substitutions = image.substitution_table
        self._job = _Job(
            substitutions=self._substitutions.ctypes.data,
            substitution_count=len(self._substitutions),
            generator=self._generator.ctypes.data,
            fresh_bytes=image.layout.fresh_bytes,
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
            weights=weights.ctypes.data,
            probes=len(weights),
            words=model.words.ctypes.data,
            word_count=len(model.words),
            split_samples=splits.ctypes.data,
            split_counts=self.split_counts.ctypes.data,
            splits=len(splits),
            measure=leakage.measure,
        )
        self._last = b""
        self._checked: set[bytes] = set()

    def run(self, inputs: NDArray[np.uint8]) -> bool:
        """Returns whether the timeline differs from the last run's."""
        self._inputs[:] = inputs[: len(self._inputs)]
        while True:
            if self._job.fresh_bytes:
                drawn = fresh_bytes(self._image, inputs.tobytes(), self._job.fresh_bytes)
                fresh = np.frombuffer(drawn, np.uint8)
                self._job.fresh = fresh.ctypes.data
            self.split_counts.fill(0)
            self._model.run(self._job)
            if self._job.drawn <= self._job.fresh_bytes:
                break
            self._job.fresh_bytes = 4 * self._job.drawn + 256
        if (rows := self.timeline.rows.tobytes()) == self._last:
            return False
        # Most kernels have few timelines, and checking one takes longer than a short run.
        if rows not in self._checked:
            record = self._memory[len(self._image.output_offsets) :].tobytes()
            require_clean_return(self._image, self.timeline, record)
            self._checked.add(rows)
        self._last = rows
        return True

    def record(
        self, inputs: NDArray[np.uint8], public_flips: SampledFlips | None = None
    ) -> tuple[bool, Words]:
        """Like `run`, and also gives the words that changed: cycle, word, before and after."""
        is_new = False
        while True:
            self._job.changes, self._job.change_room = self._changes.ctypes.data, len(self._changes)
            is_new |= self.run(inputs)
            if self._job.change_count <= len(self._changes):
                break
            self._changes = np.empty((2 * self._job.change_count, 4), np.uint32)
        changes = self._changes[: self._job.change_count]
        for cycle, word in public_flips.take_from(changes, self.unmasked) if public_flips else ():
            probe = min(word, len(self._weights) - 1)
            self._samples[cycle] -= self._weights[probe]
            self.split_counts[self._splits == cycle, Count.FLIPS, probe] -= self._weights[probe]
        return is_new, changes

    @property
    def unmasked(self) -> NDArray[np.uint8]:
        """The record of what was declassified, which ends the outputs."""
        return self.outputs[len(self.outputs) - 4 * len(self._substitutions) :]

    @property
    def timeline(self) -> Timeline:
        return Timeline(self._timeline[: self._job.cycles], self._image.core.ram)

    @property
    def samples(self) -> NDArray[np.uint16]:
        return self._samples[: self._job.sample_count]

    @property
    def outputs(self) -> NDArray[np.uint8]:
        return self._memory[: len(self._image.output_offsets)]


def execute(image: Image, inputs: bytes) -> Execution:
    model = _Model(image, overwrite.MODEL)
    runner = _Runner(model, image, overwrite.MODEL)
    runner.run(np.frombuffer(inputs, np.uint8))
    return Execution(runner.timeline, runner.outputs.tobytes(), VerilatorEngine.name)


def public_flips_of(image: Image, model: LeakageModel) -> SampledFlips | None:
    if not len(image.substitution_table):
        return None
    runner, traces = _Runner(_Model(image, model), image, model), []
    for inputs in from_planes(example_planes(image, range(1), varies_publics=False))[:TRACES]:
        traces.append((runner.record(inputs)[1].copy(), runner.unmasked.copy()))
    found = SampledFlips.of(traces)
    return found if len(found.keys) else None


class VerilatorEngine:
    name = "verilator"

    def __init__(
        self,
        image: Image,
        model: LeakageModel,
        example: Timeline,
        taps: list[Tap] | None = None,
        public_flips: SampledFlips | None = None,
    ) -> None:
        """`example` is one execution, with which the others' timing is compared."""
        self._image, self._leakage_model, self._example = image, model, example
        self._model = _Model(image, model)
        self._weights = model.probe_weights(image.core)
        self.divergences: dict[int, Timeline] = {}
        self.paths: dict[int, Timeline] = {}
        self._executed = example.executed
        self._public_flips = public_flips

        self._taps = None if taps is None else np.array(taps).T
        tested = image.tested_cycles(example.triggered())
        self._tapped_cycles = tested[[min(tap.sample, len(tested) - 1) for tap in taps or ()]]
        self._splits = np.unique(self._tapped_cycles).astype(np.uint32)
        slowdown = _NETLIST_SLOWDOWN if Group.LOGIC in model.groups else 1
        traces = _CYCLES_PER_BATCH // (len(example) * slowdown)
        # A power of two, so that no batch straddles two blocks of inputs.
        self.batch_size = min(BLOCK, 1 << max(1, traces).bit_length() - 1)

    def simulate(self, planes: NDArray[np.uint8], lanes: slice) -> Traces:
        runner = _Runner(self._model, self._image, self._leakage_model, self._splits)
        rows, outputs = [], []
        for inputs in from_planes(planes)[lanes]:
            if (
                runner.record(inputs, self._public_flips)[0]
                if self._public_flips
                else runner.run(inputs)
            ):
                self._note_divergence(runner.timeline)
                tested = self._image.tested_cycles(runner.timeline.triggered(), may_end_early=True)
            rows.append(self._columns(runner.samples[tested], runner.split_counts))
            outputs.append(runner.outputs.copy())
        samples = np.zeros((len(rows), max(1, *map(len, rows))), np.uint16)
        for padded, row in zip(samples, rows, strict=True):
            padded[: len(row)] = row
        if samples.max() == MAX_SAMPLE:
            raise InputError(TOO_HEAVY)
        return Traces(samples, np.array(outputs))

    def changes(self, inputs: NDArray[np.uint8]) -> Iterator[tuple[Timeline, Words]]:
        """For each row of input bytes: its timeline, and rows of cycle, word, before and after.

        Word 0 is the memory word, and the probes' words follow. The next trace overwrites both.
        """
        runner = _Runner(self._model, self._image, self._leakage_model)
        for row in inputs:
            is_new, changes = runner.record(row, self._public_flips)
            if is_new:
                self._note_divergence(runner.timeline)
            yield runner.timeline, changes

    def tapped(self, taps: list[Tap]) -> "VerilatorEngine":
        return VerilatorEngine(
            self._image, self._leakage_model, self._example, taps, self._public_flips
        )

    def varying_probes(self, sample: int) -> list[int]:
        return [int(probe) for probe in np.flatnonzero(self._weights)]

    def state(self) -> dict[str, NDArray[Any]]:
        kinds = {_DIVERGENCE: self.divergences.copy(), _PATH: self.paths.copy()}
        return {f"{kind}{pc}": seen.rows for kind in kinds for pc, seen in kinds[kind].items()}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        for kind, timelines in {_DIVERGENCE: self.divergences, _PATH: self.paths}.items():
            for name in (name for name in state if name.startswith(kind)):
                pc = int(name.removeprefix(kind))
                timelines[pc] = Timeline(state[name], self._example.ram)

    def _note_divergence(self, timeline: Timeline) -> None:
        if new := timeline.executed - self._executed:
            self.paths[min(new)] = Timeline(timeline.rows.copy(), timeline.ram)
            self._executed = self._executed | new
        common = min(len(timeline), len(self._example))
        ours, example = timeline[:common], self._example[:common]
        differs = (ours.pc != example.pc) | (ours.retires != example.retires)
        if differs.any():
            cycle = int(differs.argmax())
            if ours.pc[cycle] != example.pc[cycle]:  # an earlier jump has led elsewhere
                cycle = int(np.flatnonzero(example.retires[:cycle])[-1])
            if (pc := int(example.pc[cycle])) not in self.divergences:
                self.divergences[pc] = Timeline(timeline.rows.copy(), timeline.ram)

    def _columns(self, trace: NDArray[np.uint16], counts: NDArray[np.uint16]) -> NDArray[np.uint16]:
        if self._taps is None:
            return trace
        samples, probes, counted = self._taps
        whole = np.append(trace, 0).take(samples, mode="clip")
        of_one = counts[np.searchsorted(self._splits, self._tapped_cycles), counted, probes]
        return np.where(probes == ALL_PROBES, whole, of_one).astype(np.uint16)
