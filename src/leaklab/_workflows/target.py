"""From a kernel to something that gives traces: compile, rewrite, and choose an engine."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leaklab import _progress
from leaklab._cache import cached, code_digest
from leaklab._errors import ToolError
from leaklab._random import derive_key, random_bytes
from leaklab._tools import RISCV_GCC
from leaklab.core.timeline import Timeline
from leaklab.kernels.builds import PLAIN, Build
from leaklab.kernels.compiler import compile_kernel
from leaklab.kernels.image import Image
from leaklab.kernels.isa import Kind
from leaklab.kernels.profile import profile
from leaklab.kernels.rewriter import rewrite, runs_as_written
from leaklab.sim import circuit
from leaklab.sim.engine import Engine, Execution
from leaklab.sim.probes import LeakageModel
from leaklab.sim.sliced import SlicedEngine
from leaklab.sim.source import known_bytes, recombine, share_one
from leaklab.sim.verilator import VerilatorEngine


@dataclass(frozen=True)
class Target:
    """One build of a kernel, on one engine."""

    build: Build
    image: Image
    model: LeakageModel
    engine: Engine
    window: Timeline
    """The cycles behind the samples. If timing varies, they are those of one example."""
    secret_timing: frozenset[int] = frozenset()
    notes: tuple[str, ...] = ()


def prepare(plain: Image, build: Build, model: LeakageModel, engine: str) -> Target:
    image = build_image(plain, build, model, engine)
    notes = []
    if build is not PLAIN and image.plain is None:
        notes.append("The kernel runs as written: it has sec.* code or says 'rewrite = false'.")
    if engine == SlicedEngine.name:
        specialised = circuit.specialise(image, model, known_bytes(image.layout))
        if specialised.stopped_at is None:
            sliced = SlicedEngine(specialised, len(image.input_offsets))
            window = Timeline(specialised.timeline).window()
            return Target(build, image, model, sliced, window, notes=tuple(notes))
        notes.append(_explain_fallback(image, specialised.stopped_at))

    timeline = execute(image, model, VerilatorEngine.name, _example_inputs(image)).timeline
    verilator = VerilatorEngine(image, model, len(timeline))
    secret_timing = frozenset(profile(image, timeline).secret_timing)
    return Target(build, image, model, verilator, timeline.window(), secret_timing, tuple(notes))


def execute(image: Image, model: LeakageModel, engine: str, inputs: bytes) -> Execution:
    if engine == SlicedEngine.name:
        return circuit.execute(image, model, inputs)
    return VerilatorEngine(image, model).execute(inputs)


def outputs_of(image: Image, execution: Execution) -> dict[str, bytes]:
    shared = np.frombuffer(execution.outputs, np.uint8)[None]
    return {name: value.tobytes() for name, value in recombine(image.layout, shared).items()}


def build_image(plain: Image, build: Build, model: LeakageModel, engine: str) -> Image:
    """The engine and model only serve to run the plain build: they do not affect the result."""
    if build is PLAIN:
        return plain
    if runs_as_written(plain):
        return compile_kernel(plain.kernel, build.core)

    def image_of(elf: Path) -> Image:
        return Image(plain.kernel, plain.layout, build.core, elf, plain)

    def make(entry: Path) -> None:
        inputs = _example_inputs(plain)
        original = execute(plain, model, engine, inputs)
        step = f"Rewriting {plain.kernel.name} for {build.name}"
        with _progress.task(step), tempfile.TemporaryDirectory() as scratch:
            elf = rewrite(plain, profile(plain, original.timeline), build.core, Path(scratch))
            image = image_of(Path(shutil.copy(elf, entry)))
        # With a reference, the campaign checks this and much more.
        if plain.kernel.reference is None:
            rewritten = execute(image, model, engine, inputs)
            if outputs_of(image, rewritten) != outputs_of(plain, original):
                raise ToolError(
                    f"The {build.name} build of {plain.kernel.name} computes something else than "
                    "the plain one. The kernel must keep nothing below sp, read no counters, and "
                    "reach code by labels and not by computed offsets."
                )

    key = [
        plain.sha256,
        repr((plain.layout, plain.kernel.reference, build.core)),
        RISCV_GCC.identity(),
        code_digest("kernels", "*.py", "include/*", "target/*"),
    ]
    return image_of(cached("build", key, make) / "kernel.elf")


def _example_inputs(image: Image) -> bytes:
    """The same for every seed, so that the builds are too."""
    values = {
        argument.name: argument.held
        or random_bytes(derive_key(0, argument.name), range(1), argument.size)[0].tobytes()
        for argument in image.kernel.inputs
    }
    return share_one(image.layout, values, derive_key(0, "example masks"))


def _explain_fallback(image: Image, pc: int) -> str:
    location = image.locate([pc])[pc]
    is_access = location.instruction and location.instruction.kind in (Kind.LOAD, Kind.STORE)
    return (
        f"{'An address' if is_access else 'Control flow or timing'} depends on data at "
        f"{location}, so the traces come from Verilator, which is far slower."
    )
