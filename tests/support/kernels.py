"""Writes small kernels for tests."""

from dataclasses import replace
from pathlib import Path

from leaklab.kernels.builds import find_build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.designs import design_for
from leaklab.sim.models import find_model
from leaklab.sim.target import prepare

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/masked-and/kernel.toml"
# The same under overwrite, where the three protected builds pass.
MASKED_AND = ROOT / "tests/support/masked-and/kernel.toml"
BUILDS = ("plain", "flush", "ise-area", "ise-latency")
PROTECTED_BUILDS = BUILDS[1:]
# What `compare` tests. The fifth has a default model, and tests, of its own.
ALL_BUILDS = (*BUILDS, "ise-isolated")

# a0, a1, a2
DEFAULT_ARGS = (("x", "secret", 4), ("r", "random", 16), ("y", "output", 4))

# y = x, without one share ever meeting the other.
CLEAN_COPY = """
    lw t0, 0(a0)
    sw t0, 0(a2)
    lw t1, 0(a1)
    sw t1, 4(a2)
    lw t2, 4(a0)
    sw t2, 4(a2)
"""


def write_kernel(
    folder,
    body=None,
    *,
    c=None,
    args=DEFAULT_ARGS,
    shares=2,
    reference=None,
    extra="",
    model="overwrite",
):
    """`body` is assembly that starts on line 1 and gets a `ret`; `c` defines `kernel` in C.

    `reference` is the source of a function `reference`. An argument's fourth item is more TOML.
    """
    folder.mkdir(parents=True, exist_ok=True)
    source = "kernel.c" if c else "kernel.S"
    start = '.include "sec.inc"; .text; .globl kernel; kernel: '
    (folder / source).write_text(c or f"{start}{body}\n.text\n    ret\n")
    lines = [f'name = "test"\nsources = ["{source}"]\nentry = "kernel"\nshares = {shares}', extra]
    if model:
        lines.append(f'model = "{model}"')
    if reference:
        (folder / "reference.py").write_text(reference)
        lines.append('reference = "reference.py:reference"')
    for name, role, size, *more in args:
        lines += [f'[[args]]\nname = "{name}"\nrole = "{role}"', *more]
        if size is not None:
            lines.append(f"bytes = {size}")
    (folder / "kernel.toml").write_text("\n".join(lines) + "\n")
    return folder / "kernel.toml"


def target_of(kernel, build="plain", engine="sliced", model="overwrite", cycles=None, **options):
    plain = compile_kernel(find_kernel(kernel))
    return prepare(plain, find_build(build), find_model(model, **options), engine, cycles)


def source_of(target, seed=0, engine=None):
    design = design_for(target.image.kernel, seed, 4)
    return replace(target.source(design), engine=engine or target.engine)
