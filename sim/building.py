"""Derives a build's image from the plain one, which it runs to see where the shares go."""

import inspect
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from leaklab import _progress
from leaklab._cache import cached, code_digest
from leaklab._errors import ToolError
from leaklab._tools import RISCV_GCC
from leaklab.kernels.builds import PLAIN, Build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.taint import track_taint
from leaklab.kernels.rewrite.rewriter import rewrite, runs_as_written
from leaklab.sim import circuit, verilator
from leaklab.sim.cores.finding import build_for
from leaklab.sim.engine import Execution
from leaklab.sim.sliced import SlicedEngine
from leaklab.sim.source import example_inputs, recombine

_REWRITING = (
    *(f"{folder}/*.py" for folder in ("compile", "execution", "isa", "manifest", "rewrite")),
    *("*.py", "rewrite/protections/*.py", "include/*", "target/*.*"),
)
# For a single run it is twenty times as fast, but must be installed and built first.
_CYCLES_WORTH_VERILATOR = 400_000
_long_programs: set[int] = set()
_source_of: Callable[[type], str] = cache(inspect.getsource)


def execute(image: Image, engine: str, inputs: bytes) -> Execution:
    if engine != SlicedEngine.name:
        return verilator.execute(image, inputs)
    if (program := hash(image.memory)) not in _long_programs:
        with suppress(circuit.TooLongError):
            return circuit.execute(image, inputs, _CYCLES_WORTH_VERILATOR)
        _long_programs.add(program)
    with suppress(ToolError):
        return verilator.execute(image, inputs)
    return circuit.execute(image, inputs)


def outputs_of(image: Image, execution: Execution) -> dict[str, bytes]:
    shared = np.frombuffer(execution.outputs, np.uint8)[None]
    return {name: value.tobytes() for name, value in recombine(image.layout, shared).items()}


def build_image(plain: Image, build: Build, engine: str) -> Image:
    """The engine only serves to run the plain build, and does not affect the result."""
    build = build_for(plain.kernel, build)
    if build.core.pipeline and plain.core.name != build.core.name:  # it may have another ISA
        plain = compile_kernel(plain.kernel, build.core)
    if build.name == PLAIN.name:
        return plain
    if build.protection is None or runs_as_written(plain):
        return compile_kernel(plain.kernel, build.core)

    def image_of(elf: Path) -> Image:
        return Image(plain.kernel, plain.layout, build.core, elf, plain)

    def make(entry: Path) -> None:
        seen = track_taint(plain, execute(plain, engine, example_inputs(plain)).timeline)
        step = f"Rewriting {plain.kernel.name} for {build.name}"
        with _progress.task(step), tempfile.TemporaryDirectory() as scratch:
            elf = rewrite(plain, seen, build, Path(scratch))
            image = image_of(Path(shutil.copy(elf, entry)))
        # With a reference, the t-test checks this and much more.
        if plain.kernel.reference is None:
            inputs = example_inputs(plain)
            before, after = (
                outputs_of(tested, execute(tested, engine, inputs)) for tested in (plain, image)
            )
            if before != after:
                raise ToolError(
                    f"Rewritten for {build.name}, {plain.kernel.name} computes something else than "
                    "as written. The kernel must keep nothing below sp, read no counters, and "
                    "reach code by labels and not by computed offsets."
                )

    key = [
        plain.sha256,
        repr(
            (
                plain.layout,
                plain.kernel.generator,
                plain.kernel.reference,
                plain.kernel.markers,
                build,
            )
        ),
        RISCV_GCC.identity(),
        code_digest("kernels", *_REWRITING),
        _source_of(build.protection),  # which may be from outside the package
    ]
    return image_of(cached("build", key, make) / "kernel.elf")
