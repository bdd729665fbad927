"""What `prove` decides of the gadgets modulo q. Prints Markdown. Arguments choose the gadgets."""

import sys
import time
from collections.abc import Iterator

from measuring import print_table

from leaklab.kernels.builds import find_build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.selection import held_kernel
from leaklab.sim.building import build_image
from leaklab.sim.models import find_model
from leaklab.sim.prover.proof import Proof
from leaklab.sim.target import target_of

GADGETS = (
    *("compare", "compress", "decompress", "binomial2", "binomial3"),
    *("modq-a2b", "modq-b2a", "modq-linear", "modq-refresh", "modq-multiply"),
)
COLUMNS = {
    "`values`": ("plain", "values", 2),
    "`ise-area`": ("ise-area", "overwrite", 2),
    "`ise-latency`": ("ise-latency", "overwrite", 2),
    "`values`, 3 shares": ("plain", "values", 3),
}


def cell(name: str, build_name: str, model: str, shares: int) -> str:
    """With the work that `check` allows, so that the counts are the same on every machine."""
    kernel, build = held_kernel(name, shares, None), find_build(build_name)
    image = build_image(compile_kernel(kernel), build, "sliced")
    target = target_of(image, build, find_model(model), "sliced")
    proof, start = Proof.of(kernel, time_limit=None), time.process_time()
    result = proof.attempt(target, proof.limits()).result
    text = f"{result.probes:,}" + "*" * result.assumes_ideal_masks
    if result.probes_leaking or result.probes_undecided:
        text += f", {result.probes_leaking:,} leak, {result.probes_undecided:,} undecided"
    return f"{text} ({time.process_time() - start:.1f} s)"


def rows() -> Iterator[list[str]]:
    for name in sys.argv[1:] or GADGETS:
        yield [f"`gadget-{name}`", *(cell(f"gadget-{name}", *case) for case in COLUMNS.values())]


if __name__ == "__main__":
    print_table(("Kernel", *COLUMNS), rows())
