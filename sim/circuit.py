"""Specialises the netlist to one program: what is left is the part that depends on the inputs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab import _native, _progress
from leaklab._batch import split
from leaklab._cache import cached, code_digest
from leaklab._errors import InputError
from leaklab._random import BLOCK, PLANE_BYTES, from_planes
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.faults import require_clean_return, stray_reader, stray_writer
from leaklab.sim.engine import Execution
from leaklab.sim.hardware import load_netlist, probed_key
from leaklab.sim.models import overwrite
from leaklab.sim.paths.guide import Decision, Guide, Route
from leaklab.sim.paths.path_condition import Redraw, path_conditions_in
from leaklab.sim.probes import LeakageModel
from leaklab.sim.source import example_inputs, example_planes, fresh_bytes

_CYCLES_PER_STEP = 500
_MAX_NODES_AND_FLIPS = 200_000_000
_BLOCKS_FOR_STRAY_READS = 64
_SOURCES = (
    "circuit.py",
    "forcing.py",
    "paths/*.py",
    *(
        f"native/{name}.*"
        for name in ("specialiser", "symbolic_soc", "cuts", "graph", "ram", "soc", "substitutions")
    ),
)
_ANY_ROUTE = Route()

Words = NDArray[np.uint32]


@dataclass(frozen=True)
class Circuit:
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
    def path(self) -> tuple[Decision, ...]:
        """The way that it takes at each branch on randomness."""
        return tuple(Decision(*row) for row in self.decisions.tolist())

    @property
    def redraw(self) -> Redraw | None:
        return (
            Redraw(path_conditions_in(self.path_conditions)) if len(self.path_conditions) else None
        )

    @property
    def size(self) -> int:
        return len(self.nodes) + len(self.flips) + len(self.history) // 8

    @property
    def stopped_at(self) -> int | None:
        """The instruction at which timing, or an address beyond a table, depends on the inputs.

        The circuit then ends there, and only Verilator can run the kernel.
        """
        return None if Timeline(self.timeline).halted else int(self.timeline[-1, 0])


def specialise(
    image: Image,
    model: LeakageModel,
    known: Mapping[int, int],
    watch: Callable[[int], None] = lambda _size: None,
    *,
    keep: bool = True,
    route: Route = _ANY_ROUTE,
) -> Circuit:
    """`known` gives the input bytes that are the same in every trace, by their number.

    `watch` is told the count of nodes and flips as it grows, and may raise to stop the work.
    Circuits are large, so one that will not be needed again should not `keep` a place in the cache.
    """
    if not keep:
        return _specialise(image, model, known, watch, route)

    def build(entry: Path) -> None:
        circuit = _specialise(image, model, known, watch, route)
        arrays: dict[str, Any] = vars(circuit)
        np.savez(entry / "circuit.npz", **arrays)

    weights = model.probe_weights(image.core).tolist()
    key: list[str | bytes] = [
        probed_key(image.core, model.probes(image.core)),
        repr(model.needs_history),
        code_digest("sim", *_SOURCES),
        code_digest("kernels", "execution/faults.py", "isa/*.py"),
        image.memory,
        example_inputs(image),
        repr((image.layout, image.writable, image.max_cycles, model.measure, weights, known)),
        image.generator_words.tobytes(),
        repr(route),
        image.substitution_table.tobytes(),
    ]
    with np.load(cached("circuit", key, build) / "circuit.npz") as stored:
        circuit = Circuit(*(stored[field.name] for field in fields(Circuit)))
    watch(circuit.size)  # one from the cache has not been watched
    return circuit


def execute(image: Image, inputs: bytes) -> Execution:
    """With every input known, specialising is an ordinary simulation of the netlist."""
    circuit = specialise(image, overwrite.MODEL, dict(enumerate(inputs)))
    timeline = Timeline(circuit.timeline, image.core.ram)
    return Execution(timeline, _constant_bytes(circuit.outputs))


def probe_values(image: Image, model: LeakageModel, inputs: bytes, cycles: range) -> Words:
    """(cycles, signals): what each of the model's signals holds. Cycles count from reset."""
    without_nets = replace(model.without_nets(image.core), glitches=False, is_long=False)
    run = _Run(image, without_nets, dict(enumerate(inputs)))
    for step in split(range(cycles.start), _CYCLES_PER_STEP):
        run.advance(len(step))
    rows = []
    for _ in cycles:
        rows.append(np.frombuffer(_constant_bytes(run.specialiser.read(run.probes).ravel()), "<u4"))
        run.advance(1)
    return np.array(rows, np.uint32)


def _constant_bytes(literals: Words) -> bytes:
    return np.packbits(literals.astype(np.uint8), bitorder="little").tobytes()


class _Run:
    """A specialiser in its SoC, with the generator's bytes made as they are read."""

    def __init__(
        self, image: Image, model: LeakageModel, known: Mapping[int, int], route: Route = _ANY_ROUTE
    ) -> None:
        probes = model.signals(image.core) if model.needs_history else model.probes(image.core)
        netlist = load_netlist(image.core, probes, forced=bool(image.substitution))
        placed = len(image.input_offsets)
        memory = np.frombuffer(image.memory, np.uint8).copy()
        numbers = [number for number in known if number < placed]
        memory[image.input_offsets[numbers]] = [known[number] for number in numbers]
        offsets = image.input_offsets.copy()
        offsets[numbers] = np.iinfo(np.uint32).max  # nowhere, so that they never become symbols
        self.is_symbolic = len(numbers) < placed
        example = example_inputs(image) if self.is_symbolic else bytes(known.values())
        self._fresh = _endless(image, example)
        self.probes, weights = netlist.ports["probes_o"], model.probe_weights(image.core)
        self.specialiser = _native.Specialiser(
            netlist.gates, netlist.flip_flops, self.probes, weights, model.measure
        )
        if model.needs_history:
            self.specialiser.keep_history()
        words, generator = memory.view(np.uint32), image.generator_words
        self.soc = _native.SymbolicSoc(
            self.specialiser,
            netlist.ports,
            words,
            offsets,
            example[:placed],
            generator,
            image.substitution_table,
        )
        self._example = bytearray(example[:placed])
        self.guide = Guide(self.specialiser, self.soc, image.layout, route, self._example)

    def advance(self, cycles: int) -> _native.State:
        end = self.soc.cycles() + cycles
        state = self.soc.advance(cycles)
        while True:
            if state is _native.State.NEEDS_RANDOMNESS:
                self._example.append(next(self._fresh))
                self.soc.supply(self._example[-1], self.is_symbolic)
            elif not (state is _native.State.DATA_DEPENDENT and self.guide.decide()):
                return state
            state = self.soc.advance(end - self.soc.cycles() + 1)


def _endless(image: Image, inputs: bytes) -> Iterator[int]:
    size = 0
    while True:
        yield from fresh_bytes(image, inputs, 2 * size + 256)[size:]
        size = 2 * size + 256


def _specialise(
    image: Image,
    model: LeakageModel,
    known: Mapping[int, int],
    watch: Callable[[int], None],
    route: Route,
) -> Circuit:
    run = _Run(image, model, known, route)
    specialiser, soc = run.specialiser, run.soc
    verb = "Specialising" if run.is_symbolic else "Running"
    state, remaining = _native.State.RUNNING, image.max_cycles
    with _progress.task(f"{verb} {image.kernel.name} on the {image.core.name} core"):
        while state is _native.State.RUNNING and remaining > 0:
            state = run.advance(min(remaining, _CYCLES_PER_STEP))
            remaining -= _CYCLES_PER_STEP
            watch(specialiser.size())
            if specialiser.size() > _MAX_NODES_AND_FLIPS:
                raise InputError(
                    f"{image.kernel.name} is too long for the sliced engine: its circuit passed "
                    f"{_MAX_NODES_AND_FLIPS:,} gates. Test a part of it, or use --engine verilator."
                )

    timeline = soc.timeline()
    path_conditions = run.guide.path_conditions()
    image = image.supplied_for(Timeline(timeline, image.core.ram), Redraw(path_conditions))
    # The bound on an address may be loose, so only real traces can convict it.
    possible = Timeline(soc.possible_accesses(), image.core.ram)
    doubtful = stray_writer(image, possible) or _seen_reading_astray(
        image, specialiser, soc, possible
    )
    if doubtful is not None:
        timeline = timeline[: np.flatnonzero(timeline[:, 0] == doubtful)[0] + 1]
    elif state is not _native.State.DATA_DEPENDENT:
        record = _constant_bytes(
            soc.read_bytes(image.core.ram.offsets(image.layout.trap_record)).ravel()
        )
        require_clean_return(image, Timeline(timeline, image.core.ram), record)
    outputs = soc.read_bytes(image.output_offsets).ravel()
    return Circuit(
        specialiser.nodes(),
        specialiser.flips(),
        specialiser.samples(),
        outputs,
        timeline,
        np.concatenate([np.zeros(0, np.uint32), *(part.as_words() for part in path_conditions)]),
        np.array(run.guide.decisions, np.uint32).reshape(-1, len(Decision._fields)),
        specialiser.history(),
    )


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
