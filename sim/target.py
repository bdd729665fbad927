"""One build of a kernel on the engine that can run it."""

import copy
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leaklab import _progress
from leaklab._errors import InputError, unknown_name
from leaklab._random import derive_key
from leaklab.core.signals import NETS
from leaklab.core.timeline import Timeline, ranges_of
from leaklab.kernels.builds import Build
from leaklab.kernels.compile.image import Image
from leaklab.kernels.compile.layout import Redraw
from leaklab.kernels.compile.places import places_in
from leaklab.kernels.declassifying.substitution import VALUE
from leaklab.kernels.execution.call_stacks import CallStacks
from leaklab.kernels.execution.moved_code import moved_out
from leaklab.kernels.execution.pointers import require_reads_within_buffers
from leaklab.kernels.execution.taint import TaintRecord, track_taint
from leaklab.kernels.isa.instructions import Kind
from leaklab.kernels.manifest.kernel import Argument
from leaklab.sim import verilator
from leaklab.sim.building import build_image
from leaklab.sim.circuit import Circuit, specialise, specialise_any_length
from leaklab.sim.declassifying.implied import edges_with_all_shares
from leaklab.sim.declassifying.public_flips import without_public_flips
from leaklab.sim.declassifying.substituting import RefusedError, substituted
from leaklab.sim.engine import Engine
from leaklab.sim.identity import identity_of
from leaklab.sim.paths.guide import Decision, Route
from leaklab.sim.probes import LeakageModel
from leaklab.sim.segments.engine import SegmentedEngine
from leaklab.sim.segments.tables import SegmentedCircuit
from leaklab.sim.sliced import SlicedEngine
from leaklab.sim.source import Noise, SimulatedSource, example_inputs, known_bytes
from leaklab.sim.timed.engine import TimedEngine
from leaklab.sim.timed.of_cores import with_nets
from leaklab.sim.verilator import VerilatorEngine
from leaklab.tvla.design import FixedVersusRandom

ENGINES = {
    "sliced": "the netlist specialised to the kernel, hundreds of traces at a time",
    "verilator": "the RTL, one trace at a time: the reference",
}
DEFAULT_TRACES = {"sliced": 100_000, "verilator": 5_000}

_FALLBACK = "{}, so the traces come from Verilator, which is far slower."
_NO_GLITCHES = (
    "{}, and Verilator has no gate delays, so it sees no glitches. Make the code constant-time, or "
    "choose another --model."
)
_MOST_TRIALS = 16
# With its nodes, a circuit that has so many flips of nets takes about 2 GB.
_MOST_NET_FLIPS = 8_000_000

_AnyCircuit = Circuit | SegmentedCircuit
_Specialised = tuple[_AnyCircuit, tuple[Argument, ...], Mapping[int, int]]
"""With the `symbolic` and `known` of its target."""


@dataclass(frozen=True)
class Target:
    build: Build
    image: Image
    model: LeakageModel
    engine: Engine
    timeline: Timeline
    """From reset to the halt. If timing varies, it is that of one example."""
    specialised: _AnyCircuit | None = None
    """The sliced engine's."""
    symbolic: tuple[Argument, ...] = ()
    """The free public inputs whose every value the circuit covers. Of the others, it may cover
    the bytes that steer nothing."""
    obstacle: str | None = None
    """Why there is no circuit, if one was asked for."""
    path: tuple[Decision, ...] = ()
    """The way that all its traces take at each branch on randomness."""
    known: Mapping[int, int] = field(default_factory=dict)
    """The input bytes that the circuit takes for constants."""
    is_kept: bool = True
    """Its circuits have a place in the cache."""

    @cached_property
    def circuit(self) -> Circuit | None:
        """In one piece, as the prover needs it. That takes memory in proportion to its size.

        Segments may have none: a condition that is plainly constant after a cut need not be so
        with all that came before.
        """
        if not isinstance(self.specialised, SegmentedCircuit):
            return self.specialised
        with suppress(InputError):
            route = Route(self.path)
            whole = specialise(self.image, self.model, self.known, keep=self.is_kept, route=route)
            if whole.runs_like(self.specialised):
                return whole
        return None

    @property
    def fallback(self) -> str | None:
        return self.obstacle and _FALLBACK.format(self.obstacle)

    @property
    def blind_spot(self) -> str | None:
        """Why it cannot see all of its model."""
        if self.specialised is None and self.model.glitches:
            return _NO_GLITCHES.format(self.obstacle or "The engine is not the sliced one")
        return None

    @cached_property
    def triggered(self) -> Timeline:
        """The cycles with the trigger high."""
        return self.timeline.triggered()

    @cached_property
    def tested(self) -> NDArray[np.intp]:
        """Each sample's cycle in `triggered`."""
        return self.image.tested_cycles(self.triggered)

    @cached_property
    def taint(self) -> TaintRecord:
        return track_taint(self.image, self.timeline)

    @cached_property
    def stacks(self) -> CallStacks:
        """For the cycles in `triggered`."""
        return CallStacks(self.image, self.triggered)

    @property
    def identity(self) -> tuple[str | bytes, ...]:
        """All that decides its samples, for given inputs."""
        return identity_of(self.image, self.model, self.engine.name, self.tested.tobytes())

    @property
    def steering(self) -> list[Argument]:
        """The free public inputs that need a target of their own for each value."""
        return [free for free in free_publics(self.image) if free not in self.symbolic]

    def executions(self) -> list[tuple[Timeline, TaintRecord]]:
        """The example, and traces so far that took other paths."""
        others = (*self.engine.divergences.values(), *self.engine.paths.values())
        tracked = [(timeline, track_taint(self.image, timeline)) for timeline in others]
        return [(self.timeline, self.taint), *tracked]

    def secret_timing(self) -> set[int]:
        """The instructions whose timing depends on a share, as far as the traces so far show."""
        if self.specialised:  # which shows by existing that timing depends on no share
            return set()
        parted, found = self.engine.divergences.keys(), set()
        for timeline, seen in self.executions():
            triggered = timeline.triggered()
            tested = set(
                triggered.pc[self.image.tested_cycles(triggered, may_end_early=True)].tolist()
            )
            found |= (seen.secret_timing | parted & seen.secret_addresses) & tested
        return found

    def straddling_samples(self) -> NDArray[np.intp]:
        """Those whose wires already show the first instruction after a stop marker.

        Their sums cannot be judged, and are left to the proof or the test of single probes.
        """
        if not self.model.wires(self.image.core).any():
            return np.zeros(0, np.intp)
        return np.flatnonzero(np.isin(self.tested, self.image.last_marked_cycles(self.triggered)))

    @cached_property
    def declassifying_samples(self) -> NDArray[np.intp]:
        """Those in which glitches may show what is declassified. No sum of them can be judged."""
        if not (self.image.substitution and self.model.glitches and self.circuit):
            return np.zeros(0, np.intp)
        edges = np.flatnonzero(self.timeline.trigger)[self.tested]
        return np.flatnonzero(edges_with_all_shares(self.circuit, self.image)[edges])

    def unjudged_samples(self) -> NDArray[np.intp]:
        return np.union1d(self.straddling_samples(), self.declassifying_samples)

    def stretches(self) -> tuple[tuple[int, int], ...]:
        """The runs of tested cycles in `triggered`, each as its start and stop."""
        return ranges_of(self.tested)

    def source(self, design: FixedVersusRandom, *, masked: bool = True) -> SimulatedSource:
        sigma = self.model.noise
        for value in (found for found in self.image.kernel.inputs if found.name == VALUE):
            design = replace(design, held={VALUE: value.held or b"", **design.held})
        noise = Noise(sigma, derive_key(design.seed, design.run, "noise")) if sigma else None
        key = design.mask_key if masked else None
        # Randomness that steers cannot be zero, or rejection sampling would never end.
        is_steered = not masked and self.specialised is None and not self.taint.fixed_path
        set_bits = _example_randomness(self.image) if is_steered else None
        return SimulatedSource(self.engine, self.image.layout, design, key, noise, set_bits)


def _example_randomness(image: Image) -> NDArray[np.uint8]:
    layout = image.layout
    is_random = np.repeat(
        [buffer.argument.role == "random" and buffer != layout.seeds for buffer in layout.inputs],
        [len(buffer.addresses) for buffer in layout.inputs],
    )
    is_random = np.append(is_random, np.ones(layout.fresh_bytes, np.bool_))
    example = np.frombuffer(example_inputs(image), np.uint8)
    return np.unpackbits(example * is_random, bitorder="little")


def require_engine(name: str) -> None:
    if name not in ENGINES:
        raise unknown_name("engine", name, ENGINES)


def free_publics(image: Image) -> list[Argument]:
    return [argument for argument in image.kernel.inputs if argument.is_free and argument.size]


def prepare(
    plain: Image, build: Build, model: LeakageModel, engine: str, cycles: range | None = None
) -> Target:
    return target_of(build_image(plain, build, engine).narrowed(cycles), build, model, engine)


def target_of(
    image: Image,
    build: Build,
    model: LeakageModel,
    engine: str,
    *,
    keep: bool = True,
    quietly: bool = False,
) -> Target:
    obstacle = None
    if engine == SlicedEngine.name:
        found = _within_memory(image, build, model, keep=keep)
        if isinstance(found, Target):
            return found
        obstacle = found
        if not quietly:
            _progress.announce(_FALLBACK.format(obstacle))
    free = copy.copy(image)
    free.layout = replace(image.layout, redraw=None)  # it may come from a target on one path
    return _on_verilator(free, build, model, obstacle)


def _within_memory(image: Image, build: Build, model: LeakageModel, *, keep: bool) -> Target | str:
    """Only a circuit that holds its nets can leave out their declassified flips."""
    if image.substitution:
        model = replace(model, is_long=False)
    elif NETS in model.probes(image.core) and not model.needs_history:
        long = sliced_target(image, build, replace(model, is_long=True), keep=keep)
        if isinstance(long, str) or _net_flips(long) > _MOST_NET_FLIPS:
            return long
    return sliced_target(image, build, model, keep=keep)


def _net_flips(target: Target) -> int:
    """A circuit would hold those of the untested cycles too."""
    assert isinstance(target.engine, TimedEngine)
    return target.engine.estimated_bits * len(target.triggered) // len(target.tested)


def _on_verilator(image: Image, build: Build, model: LeakageModel, obstacle: str | None) -> Target:
    if model.glitches:  # what leaks on the RTL's signals leaks with glitches too
        model = model.without_nets(image.core)
    timeline = verilator.execute(image, example_inputs(image)).timeline
    image = _as_run(image, timeline, image.layout.redraw)
    simulator = VerilatorEngine(
        image, model, timeline, None, verilator.public_flips_of(image, model)
    )
    return Target(build, image, model, simulator, timeline, obstacle=obstacle)


def sliced_target(
    image: Image,
    build: Build,
    model: LeakageModel,
    watch: Callable[[int], None] = lambda _size: None,
    *,
    keep: bool = True,
) -> Target | str:
    """Or else, why there is no one circuit. `watch` and `keep` are those of `specialise`."""
    image, (circuit, symbolic, known) = _settled(
        image, lambda image: _widest_circuit(image, model, watch, keep=keep)
    )
    if circuit.stopped_at is not None:
        return _obstacle(image, circuit)
    return replace(_with_circuit(image, build, model, circuit, symbolic, known), is_kept=keep)


def _settled(image: Image, make: Callable[[Image], _Specialised]) -> tuple[Image, _Specialised]:
    """What is declassified was found on one path, and the circuit may follow another."""
    for _ in range(_MOST_TRIALS):
        circuit, _, _ = made = make(image)
        if not (image.substitution and circuit.path):
            return image, made
        timeline = Timeline(circuit.timeline, image.core.ram)
        along = substituted(image.supplied_for(timeline, circuit.redraw), SlicedEngine.name)
        if np.array_equal(along.substitution_table, image.substitution_table):
            return along, made
        image = along
    raise RefusedError(
        f"What {image.kernel.name} declassifies depends on its branches on randomness in too many "
        "ways. Test a smaller part, or fix that randomness for the test."
    )


def _widest_circuit(
    image: Image, model: LeakageModel, watch: Callable[[int], None], *, keep: bool
) -> _Specialised:
    def with_known(known: Mapping[int, int]) -> _AnyCircuit:
        return specialise_any_length(image, model, known, watch, keep=keep)

    def with_symbolic(publics: Sequence[Argument]) -> _AnyCircuit:
        return with_known(known_bytes(image.layout, [public.name for public in publics]))

    symbolic = free = free_publics(image)
    circuit = with_symbolic(free)
    # One that varies from trace to trace has no value to fall back on.
    varying = [public for public in free if public.held is None]
    if circuit.stopped_at is not None and varying != free:
        symbolic, circuit = varying, with_symbolic(varying)
        for public in free:
            wider = [*symbolic, public]
            if circuit.stopped_at is None and public not in symbolic and len(wider) < len(free):
                trial = with_symbolic(wider)
                if trial.stopped_at is None:
                    symbolic, circuit = wider, trial
    if circuit.stopped_at is not None:
        return circuit, (), {}
    known = known_bytes(image.layout, [public.name for public in symbolic])
    held = known_bytes(image.layout, [public.name for public in free])
    steering = sorted(known.keys() - held.keys())
    circuit, constant = _with_most_bytes_free(circuit, known, steering, with_known)
    route = Route.usual_on(circuit.path)
    if any(route.usual[decision.site] != decision.way for decision in circuit.path):
        with suppress(InputError):
            shortest = specialise_any_length(image, model, constant, watch, keep=keep, route=route)
            circuit = circuit if shortest.stopped_at else shortest
    return circuit, tuple(symbolic), constant


def _with_circuit(
    image: Image,
    build: Build,
    model: LeakageModel,
    circuit: _AnyCircuit,
    symbolic: tuple[Argument, ...],
    known: Mapping[int, int],
) -> Target:
    timeline = Timeline(circuit.timeline, image.core.ram)
    image = _as_run(image, timeline, circuit.redraw)
    engine: Engine
    if isinstance(circuit, SegmentedCircuit):
        tested, weights = image.tested_cycles(timeline.triggered()), model.probe_weights(image.core)
        engine = SegmentedEngine(circuit, tested, weights, image.input_bytes)
    else:
        engine = SlicedEngine(image, model, without_public_flips(circuit, image))
        if len(circuit.history):
            engine = with_nets(engine, image, model, circuit)
    return Target(
        build, image, model, engine, timeline, circuit, symbolic, None, circuit.path, known
    )


def target_along(target: Target, route: Route) -> Target:
    """The same on another path. If no circuit follows that to its end, Verilator does."""
    build, model = target.build, target.model

    def along(image: Image) -> _Specialised:
        # The input that stands for declassified values may have another size here.
        known = {n: byte for n, byte in target.known.items() if n < image.layout.bytes_to_seeds_end}
        steering = {public.name for public in target.steering}
        symbolic = tuple(free for free in free_publics(image) if free.name not in steering)
        held = known_bytes(image.layout, [public.name for public in symbolic])
        known |= {n: byte for n, byte in held.items() if n >= image.layout.bytes_to_seeds_end}
        return specialise_any_length(image, model, known, route=route), symbolic, known

    image, (circuit, symbolic, known) = _settled(target.image, along)
    if circuit.stopped_at is None:
        return _with_circuit(image, build, model, circuit, symbolic, known)
    image = image.supplied_for(Timeline(circuit.timeline, image.core.ram), circuit.redraw)
    other = _on_verilator(image, build, model, _obstacle(image, circuit))
    return replace(other, path=circuit.path)


def _with_most_bytes_free(
    circuit: _AnyCircuit,
    known: Mapping[int, int],
    candidates: list[int],
    with_known: Callable[[Mapping[int, int]], _AnyCircuit],
) -> tuple[_AnyCircuit, Mapping[int, int]]:
    """One byte that steers should not hold its whole buffer at one value."""
    parts = deque(_halves(candidates))
    for _ in range(_MOST_TRIALS):
        if not parts:
            break
        part = parts.popleft()
        fewer = {number: known[number] for number in sorted(known.keys() - set(part))}
        if (trial := with_known(fewer)).stopped_at is None:
            circuit, known = trial, fewer
        else:
            parts += _halves(part)
    return circuit, known


def _halves(numbers: list[int]) -> list[list[int]]:
    middle = len(numbers) // 2
    return [numbers[:middle], numbers[middle:]] if middle else []


def _as_run(image: Image, timeline: Timeline, redraw: Redraw | None) -> Image:
    """With what only an execution can tell."""
    require_reads_within_buffers(image, timeline)
    image = image.supplied_for(timeline, redraw)
    if not image.has_markers:
        return image
    image = image.with_moved(())
    seen = track_taint(image, timeline)
    moved = moved_out(
        image, timeline.triggered(), seen.sensitive, has_other_paths=not seen.fixed_path
    )
    return image.with_moved(moved)


def _obstacle(image: Image, circuit: _AnyCircuit) -> str:
    call = CallStacks(image, Timeline(circuit.timeline, image.core.ram)).at(-1)
    location = image.locate(call[:1])[call[0]]
    location = replace(location, source=places_in(image, [call])[call].source)
    if location.instruction and location.instruction.kind in (Kind.LOAD, Kind.STORE):
        return (
            "An address depends on data, and may be misaligned or leave a table of 4 KiB, at "
            f"{location}"
        )
    return f"Control flow or timing depends on data at {location}"
