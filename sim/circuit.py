"""Specialises the netlist to one program: what is left is the part that depends on the inputs."""

import math
import tempfile
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from leaklab import _native, _progress
from leaklab._batch import split
from leaklab._cache import cached, code_digest
from leaklab._errors import InputError
from leaklab._random import BLOCK, PLANE_BYTES, from_planes
from leaklab.core.signals import NETS
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.faults import require_clean_return, stray_reader, stray_writer
from leaklab.sim import stepping
from leaklab.sim.engine import Execution
from leaklab.sim.graph import Words
from leaklab.sim.hardware import probed_key
from leaklab.sim.models import overwrite
from leaklab.sim.paths.guide import Decision, Route
from leaklab.sim.paths.path_condition import Redraw
from leaklab.sim.paths.taken import PathTaken
from leaklab.sim.probes import LeakageModel
from leaklab.sim.segments import tables
from leaklab.sim.segments.steering import is_steered_by_data
from leaklab.sim.segments.tables import SegmentedCircuit, SegmentWriter
from leaklab.sim.source import example_inputs, example_planes
from leaklab.sim.stepping import ANY_ROUTE, Run, constant_bytes

SEGMENTS_FROM = 3_000_000
"""Nodes and flips. Two-share AES has half as many."""
WHOLE_UP_TO = 40_000_000
"""Likewise, for code that branches on randomness or declassifies, of which a cut hides more."""
STEPS_AROUND_UNMASKING = 4000
"""With no cut, so that the shares of a declassified value can be told for what they are."""

_CYCLES_PER_STEP = 500
_MOST_WHOLE = 200_000_000
_TOO_LONG = (
    "{} is too long for one circuit, which passed {:,} gates and flips. It needs one under "
    "`gates` and `glitch`, and where it declassifies all the time. Test a part of it, or use "
    "--engine verilator."
)
_GOES_ON = (_native.State.RUNNING, _native.State.SEGMENT_ENDS)
_BLOCKS_FOR_STRAY_READS = 64
_NATIVE = "specialiser symbolic_soc cuts graph ram segments soc steps substitutions"
_SOURCES = (
    *("circuit.py", "forcing.py", "graph.py", "stepping.py", "paths/*.py", "segments/tables.py"),
    "declassifying/public_flips.py",
    *(f"native/{name}.*" for name in _NATIVE.split()),
)


class TooLongError(InputError):
    pass


@dataclass(frozen=True)
class Circuit(PathTaken):
    """The specialiser's tables. Input i is bit i % 8 of input byte i // 8."""

    nodes: Words
    flips: Words
    samples: Words
    outputs: Words
    timeline: Words
    path_conditions: Words
    """It holds for the inputs that satisfy these. See `path_conditions_in`."""
    decisions: Words
    history: Words
    """If the model needs it: how the flip-flops and input ports change in each cycle from reset."""

    @property
    def size(self) -> int:
        return len(self.nodes) + len(self.flips) + len(self.history) // 8


def specialise(
    image: Image,
    model: LeakageModel,
    known: Mapping[int, int],
    watch: Callable[[int], None] = lambda _size: None,
    *,
    keep: bool = True,
    route: Route = ANY_ROUTE,
) -> Circuit:
    """`known` gives the input bytes that are the same in every trace, by their number.

    `watch` is told the count of nodes and flips as it grows, and may raise to stop the work.
    Circuits are large, so one that will not be needed again should not `keep` a place in the cache.
    """
    circuit = _Job(image, model, known, route).done(watch, keep=keep)
    assert isinstance(circuit, Circuit)
    return circuit


def specialise_any_length(
    image: Image,
    model: LeakageModel,
    known: Mapping[int, int],
    watch: Callable[[int], None] = lambda _size: None,
    *,
    keep: bool = True,
    route: Route = ANY_ROUTE,
) -> Circuit | SegmentedCircuit:
    """In segments if it is long."""
    if model.needs_history or NETS in model.probes(image.core):
        return specialise(image, model, known, watch, keep=keep, route=route)
    circuit = _Job(image, model, known, route, cuts=None).done(watch, keep=keep)
    if isinstance(circuit, Circuit) or circuit.stopped_at is None:
        return circuit
    # A cut hides how a condition or an address came about, and one circuit may yet show it.
    # That takes memory in proportion, so a large one is not made for a branch that is real.
    if circuit.size < WHOLE_UP_TO or (
        circuit.size < _MOST_WHOLE and not is_steered_by_data(image, known, len(circuit.timeline))
    ):
        with suppress(TooLongError):
            return specialise(image, model, known, watch, keep=keep, route=route)
    return circuit


def with_openings(
    circuit: SegmentedCircuit,
    image: Image,
    model: LeakageModel,
    known: Mapping[int, int],
    openings: tuple[int, ...],
    *,
    keep: bool,
) -> SegmentedCircuit:
    """The same, but these samples also have what each probe held.

    It is cut where the other is, since a cut elsewhere might hide an address and end it early.
    """
    job = _Job(image, model, known, Route(circuit.path), circuit.cuts, openings)
    opened = job.done(lambda _size: None, keep=keep)
    assert isinstance(opened, SegmentedCircuit)
    assert opened.runs_like(circuit)
    return opened


def execute(image: Image, inputs: bytes, most_cycles: float = math.inf) -> Execution:
    """With every input known, specialising is an ordinary simulation of the netlist."""
    job = _Job(image, overwrite.MODEL, dict(enumerate(inputs)), ANY_ROUTE, most_cycles=most_cycles)
    circuit = job.done(lambda _size: None, keep=True)
    assert isinstance(circuit, Circuit)
    timeline = Timeline(circuit.timeline, image.core.ram)
    return Execution(timeline, constant_bytes(circuit.outputs), "sliced")


def probe_values(image: Image, model: LeakageModel, inputs: bytes, cycles: range) -> Words:
    """(cycles, signals): what each of the model's signals holds. Cycles count from reset."""
    without_nets = replace(model.without_nets(image.core), glitches=False, is_long=False)
    run = Run(image, without_nets, dict(enumerate(inputs)))
    for step in split(range(cycles.start), _CYCLES_PER_STEP):
        run.advance(len(step))
    rows = []
    for _ in cycles:
        rows.append(np.frombuffer(constant_bytes(run.specialiser.read(run.probes).ravel()), "<u4"))
        run.advance(1)
    return np.array(rows, np.uint32)


@dataclass(frozen=True)
class _Job:
    image: Image
    model: LeakageModel
    known: Mapping[int, int]
    route: Route
    cuts: tuple[int, ...] | None = ()
    """The cycles after which segments end. None lets them end where they are due."""
    openings: tuple[int, ...] = ()
    most_cycles: float = math.inf

    def done(self, watch: Callable[[int], None], *, keep: bool) -> Circuit | SegmentedCircuit:
        if not keep:
            with tempfile.TemporaryDirectory() as folder:
                return self._run(watch, Path(folder)) or SegmentedCircuit(Path(folder))

        def build(entry: Path) -> None:
            if circuit := self._run(watch, entry):
                arrays: dict[str, Any] = vars(circuit)
                np.savez(entry / "circuit.npz", **arrays)

        entry = cached("circuit", self._key(), build)
        if not (entry / "circuit.npz").exists():
            segmented = SegmentedCircuit(entry)
            watch(segmented.size)
            return segmented
        with np.load(entry / "circuit.npz") as stored:
            circuit = Circuit(*(stored[field.name] for field in fields(Circuit)))
        watch(circuit.size)  # one from the cache has not been watched
        return circuit

    def _key(self) -> list[str | bytes]:
        image, model = self.image, self.model
        weights = model.probe_weights(image.core).tolist()
        return [
            probed_key(image.core, model.probes(image.core)),
            repr((model.needs_history, model.measure, weights)),
            code_digest("sim", *_SOURCES),
            code_digest("kernels", "execution/faults.py", "isa/*.py"),
            image.memory,
            example_inputs(image),
            repr((image.layout, image.writable, image.max_cycles)),
            image.generator_words.tobytes(),
            repr((SEGMENTS_FROM, WHOLE_UP_TO, stepping.STEPS_FROM, tables.USUAL_CYCLES)),
            repr((self.known, self.route, self.cuts, self.openings)),
            image.substitution_table.tobytes(),
        ]

    def _run(self, watch: Callable[[int], None], folder: Path) -> Circuit | None:
        """Segments go into the folder."""
        image, run = self.image, Run(self.image, self.model, self.known, self.route)
        specialiser, soc = run.specialiser, run.soc
        specialiser.show_held_in(np.array(self.openings, np.uint32))
        verb = "Specialising" if run.is_symbolic else "Running"
        state, stops = _native.State.RUNNING, deque((*(self.cuts or ()), image.max_cycles))
        with (
            _progress.task(f"{verb} {image.kernel.name} on the {image.core.name} core"),
            closing(SegmentWriter(folder, soc, image)) as segments,
        ):
            while state in _GOES_ON and (remaining := stops[0] - soc.cycles()) > 0:
                state = run.advance(min(remaining, _CYCLES_PER_STEP))
                if is_given := soc.cycles() == stops[0] < image.max_cycles:
                    stops.popleft()
                if is_given or self._is_cut_due(run, state):
                    segments.cut()
                    run.start_segment()
                watch(segments.size or specialiser.size())
                if specialiser.size() > _MOST_WHOLE or soc.cycles() > self.most_cycles:
                    raise TooLongError(_TOO_LONG.format(image.kernel.name, _MOST_WHOLE))
            timeline = _timeline_of(image, run, state)
            conditions = (part.as_words() for part in run.guide.path_conditions())
            path_conditions = np.concatenate([np.zeros(0, np.uint32), *conditions])
            decisions = np.array(run.guide.decisions, np.uint32).reshape(-1, len(Decision._fields))
            if not run.is_whole:
                segments.finish(timeline, path_conditions, decisions)
                return None
        outputs = soc.read_bytes(image.output_offsets).ravel()
        return Circuit(
            specialiser.nodes(),
            specialiser.flips(),
            specialiser.samples(),
            outputs,
            timeline,
            path_conditions,
            decisions,
            specialiser.history(),
        )

    def _is_cut_due(self, run: Run, state: _native.State) -> bool:
        substitution = self.image.substitution
        if run.is_whole:
            size = WHOLE_UP_TO if substitution or run.guide.decisions else SEGMENTS_FROM
            is_due = state is _native.State.RUNNING and run.specialiser.size() > size
        else:
            is_due = state is _native.State.SEGMENT_ENDS
        if not (is_due and self.cuts is None):
            return False
        steps = [site.step for site in substitution.sites] if substitution else []
        return all(abs(step - run.soc.retired()) > STEPS_AROUND_UNMASKING for step in steps)


def _timeline_of(image: Image, run: Run, state: _native.State) -> Words:
    """It ends early at an access that the circuit cannot be trusted with."""
    soc, ram = run.soc, image.core.ram
    timeline = soc.timeline()
    image = image.supplied_for(Timeline(timeline, ram), Redraw(run.guide.path_conditions()))
    # The bound on an address may be loose, so only real traces can convict it.
    possible = Timeline(soc.possible_accesses(), ram)
    doubtful = stray_writer(image, possible) or (
        _seen_reading_astray(image, run.specialiser, soc, possible)
        if run.is_whole
        else stray_reader(image, possible)
    )
    if doubtful is not None:
        return timeline[: np.flatnonzero(timeline[:, 0] == doubtful)[0] + 1]
    if state is not _native.State.DATA_DEPENDENT:
        record = run.constant_bytes(ram.offsets(image.layout.trap_record))
        require_clean_return(image, Timeline(timeline, ram), record)
    return timeline


def _seen_reading_astray(
    image: Image, specialiser: _native.Specialiser, soc: _native.SymbolicSoc, possible: Timeline
) -> int | None:
    """Tries each read that might, on random inputs. The circuit stays exact if a rare one does."""
    reads = soc.varying_reads().reshape(-1, 33)
    while (pc := stray_reader(image, possible)) is not None:
        statuses = np.unique(reads[reads[:, 0] == pc, 1:], axis=0)
        nothing, weights = np.zeros((0, 3), np.uint32), np.ones(2, np.uint32)
        code = _native.LoweredCircuit(
            specialiser.nodes(), nothing, nothing[:, :2].copy(), statuses.ravel(), weights
        )
        for block in range(_BLOCKS_FOR_STRAY_READS):
            planes = example_planes(image, range(block, block + 1))
            bits = np.empty((1, code.outputs, PLANE_BYTES), np.uint8)
            code.evaluate(planes, np.empty((0, BLOCK), np.uint8), bits)
            seen = np.unique(np.ascontiguousarray(from_planes(bits)).view("<u4"))
            rows = np.column_stack([np.full_like(seen, pc), seen])
            if stray_reader(image, Timeline(rows, possible.ram)):
                return pc
        possible = possible[possible.pc != pc]
    return None
