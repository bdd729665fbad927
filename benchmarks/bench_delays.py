"""The traces of `glitch` against Icarus Verilog on the same netlist, on aes128."""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tables import Rows, table, write_tables

from leaklab._random import BLOCK, from_planes
from leaklab.kernels.builds import find_build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.hardware import load_netlist
from leaklab.sim.models import MODELS, find_model
from leaklab.sim.source import example_planes
from leaklab.sim.target import prepare

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.icarus import Icarus

CASES = (("ise-isolated", "unit"), ("ise-isolated", "random"), ("plain", "unit"))
CYCLES, BLOCKS = 1_000, 8


def row(build: str, delays: str, folder: Path) -> tuple[str, ...]:
    """Ours has the following of the waveforms in its time, and Icarus not its compiling."""
    weights = {group.value: int(group.value == "logic") for group in MODELS["glitch"].groups}
    model, plain = (
        find_model("glitch", weights, delays=delays),
        compile_kernel(find_kernel("aes128")),
    )
    target = prepare(plain, find_build(build), model, "sliced", range(CYCLES))
    activity, planes = target.engine.activity, example_planes(target.image, range(BLOCKS))
    start = time.process_time()
    samples = target.engine.simulate(planes, slice(None)).samples
    ours = BLOCKS * BLOCK * CYCLES / (time.process_time() - start)

    icarus = Icarus(load_netlist(target.image.core, ()), activity.nets, folder)
    inputs = icarus.ram_answers(target, from_planes(planes[:1])[0], activity.cycles[-1] + 2)
    start = os.times().children_user
    (counts,) = icarus.counts(inputs[None])
    theirs = len(counts) / (os.times().children_user - start)
    if not np.array_equal(samples[0], counts[activity.cycles]):
        sys.exit(f"The samples of {build} differ from Icarus's.")
    return f"`{build}`", f"`{delays}`", *(f"{x:,.0f}" for x in (ours, theirs, ours / theirs))


@table
def against_icarus() -> Rows:
    yield "Build", "Delays", "Trace-cycles/s", "Icarus's", "Ratio"
    with tempfile.TemporaryDirectory() as folder:
        yield from (row(*case, Path(folder)) for case in CASES)


if __name__ == "__main__":
    write_tables()
