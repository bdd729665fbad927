"""From a kernel to something that gives traces: compile, rewrite, and choose an engine."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leaklab._random import derive_key
from leaklab.core.timeline import Timeline, ranges_of
from leaklab.kernels.builds import PLAIN, Build
from leaklab.kernels.image import Image
from leaklab.kernels.isa import Kind
from leaklab.kernels.kernel import Kernel
from leaklab.kernels.profile import Profile, profile
from leaklab.sim import circuit, verilator
from leaklab.sim.building import build_image
from leaklab.sim.engine import Engine
from leaklab.sim.hardware import netlist_key
from leaklab.sim.probes import LeakageModel
from leaklab.sim.sliced import SlicedEngine
from leaklab.sim.source import Noise, SimulatedSource, example_inputs, known_bytes
from leaklab.sim.verilator import VerilatorEngine
from leaklab.tvla.design import FixedVersusRandom

_AS_WRITTEN = (
    "The kernel runs as written: it has sec.* code, is prebuilt or says 'rewrite = false'."
)
_ONLY_REJECTIONS = (
    "A held ciphertext is rejected under keys that vary, so the code after the check of the tag "
    "was not tested on an accepted message."
)


@dataclass(frozen=True)
class Target:
    """One build of a kernel, on one engine."""

    build: Build
    image: Image
    model: LeakageModel
    engine: Engine
    timeline: Timeline
    """From reset to the halt. If timing varies, it is that of one example."""
    profile: Profile | None = None
    """Only Verilator needs one: a circuit shows by existing that timing depends on no input."""
    notes: tuple[str, ...] = ()

    @cached_property
    def window(self) -> Timeline:
        """The cycles with the trigger high."""
        return self.timeline.window()

    @cached_property
    def tested(self) -> NDArray[np.intp]:
        """Each sample's cycle in `window`."""
        return self.image.tested_cycles(self.window)

    @property
    def identity(self) -> tuple[str | bytes, ...]:
        """All that decides its samples, for given inputs."""
        image, model = self.image, self.model
        settings = (self.engine.name, image.layout, model.every_net, model.weights, model.noise)
        return image.memory, netlist_key(image.core, model), self.tested.tobytes(), repr(settings)

    def secret_timing(self) -> set[int]:
        """The instructions whose timing depends on a share, as far as the traces so far show."""
        if self.profile is None:
            return set()
        parted, found = self.engine.divergences, set()
        others = ((timeline, profile(self.image, timeline)) for timeline in parted.values())
        for timeline, seen in ((self.timeline, self.profile), *others):
            window = timeline.window()
            tested = set(window.pc[self.image.tested_cycles(window, may_end_early=True)].tolist())
            found |= (seen.secret_timing | parted.keys() & seen.secret_addresses) & tested
        return found

    def stretches(self) -> tuple[tuple[int, int], ...]:
        """The runs of tested cycles in `window`, each as its start and stop."""
        return ranges_of(self.tested)

    def markers_note(self) -> list[str]:
        if len(self.tested) == len(self.window):
            return []
        ends = self.window.pc[self.tested[[0, -1]]].tolist()
        places = self.image.locate(ends)
        start, stop = (
            "the harness" if pc in self.image.harness else places[pc].source for pc in ends
        )
        chosen = "between the markers" if self.image.cycles is None else "that --cycles chose"
        return [
            f"Only {len(self.tested):,} of {len(self.window):,} cycles were tested, for power and "
            f"timing: those {chosen}, from {start} to {stop}."
        ]

    def source(self, design: FixedVersusRandom, *, masked: bool = True) -> SimulatedSource:
        sigma = self.model.noise
        noise = Noise(sigma, derive_key(design.seed, design.run, "noise")) if sigma else None
        key = design.mask_key if masked else None
        return SimulatedSource(self.engine, self.image.layout, design, key, noise)


def prepare(
    plain: Image, build: Build, model: LeakageModel, engine: str, cycles: range | None = None
) -> Target:
    target = target_of(build_image(plain, build, engine).narrowed(cycles), build, model, engine)
    return replace(target, notes=(*build_notes(target.image, build), *target.notes))


def build_notes(image: Image, build: Build) -> list[str]:
    """Where the names of a kernel and a build promise more than is run."""
    as_written = build is not PLAIN and image.plain is None
    return [_AS_WRITTEN] * as_written + [_ONLY_REJECTIONS] * image.kernel.decrypts


def held_secrets_note(kernel: Kernel) -> list[str]:
    held = [one.name for one in kernel.inputs if one.role == "secret" and one.held]
    if not held:
        return []
    return [
        f"Every trace had the same value of the secret {' and '.join(held)}. Leakage of that "
        "alone cannot show, and other values may leak where this one does not."
    ]


def target_of(
    image: Image, build: Build, model: LeakageModel, engine: str, *, keep: bool = True
) -> Target:
    notes = []
    if engine == SlicedEngine.name:
        specialised = circuit.specialise(image, model, known_bytes(image.layout), keep=keep)
        if specialised.stopped_at is None:
            timeline = Timeline(specialised.timeline, image.core.ram_base)
            return Target(build, image, model, SlicedEngine(image, model, specialised), timeline)
        notes.append(_explain_fallback(image, specialised.stopped_at))

    timeline = verilator.execute(image, example_inputs(image)).timeline
    fallback = VerilatorEngine(image, model, timeline)
    return Target(build, image, model, fallback, timeline, profile(image, timeline), tuple(notes))


def _explain_fallback(image: Image, pc: int) -> str:
    location = image.locate([pc])[pc]
    is_access = location.instruction and location.instruction.kind in (Kind.LOAD, Kind.STORE)
    what = "Control flow or timing depends on data"
    if is_access:
        what = "An address depends on data, and may be misaligned or leave a table of 4 KiB,"
    return f"{what} at {location}, so the traces come from Verilator, which is far slower."
