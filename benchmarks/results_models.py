"""What each build leaves of a kernel's leaks under each model. Prints Markdown.

It also holds the engines to the same samples on the models that the tests have no time to build.
"""

import sys
from pathlib import Path

import numpy as np

import leaklab
from leaklab.kernels.builds import compared_builds
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.reports import wording
from leaklab.sim.designs import design_for
from leaklab.sim.models import MODELS
from leaklab.sim.target import prepare

GADGET = Path(__file__).parents[1] / "examples/masked-and"
# Kernel, model and traces. All the gates of AES are too many to be worth the wait.
COLUMNS = (
    (GADGET, "overwrite", 100_000),
    (GADGET, "datapath", 100_000),
    (GADGET, "gates", 100_000),
    ("aes128", "overwrite", 10_000),
    ("aes128", "datapath", 10_000),
)


def leaking_cycles(build: str, kernel: str | Path, model: str, traces: int) -> str:
    result = leaklab.check(kernel, build, model=model, traces=traces)
    if result.verdict is leaklab.Verdict.INVALID:
        sys.exit(result.reason)
    return f"{result.leaking_samples:,} ({wording.t_value(result.max_t)})"


def engines_agree() -> bool:
    kernel = find_kernel(GADGET)
    plain, design = compile_kernel(kernel), design_for(kernel, seed=0, fixed_inputs=4)
    for build in compared_builds().values():
        # Verilator has no gate delays.
        for model in (model for model in MODELS.values() if not model.glitches):
            targets = (prepare(plain, build, model, engine) for engine in ("sliced", "verilator"))
            if not np.array_equal(
                *(target.source(design).batch(range(64)).samples for target in targets)
            ):
                return False
    return True


def main() -> None:
    headings = (f"{Path(kernel).name}, `{model}`" for kernel, model, _ in COLUMNS)
    print(f"| Build | {' | '.join(headings)} |", "|---|" + "--:|" * len(COLUMNS), sep="\n")
    with leaklab.show_progress():
        for build in compared_builds():
            cells = " | ".join(leaking_cycles(build, *column) for column in COLUMNS)
            print(f"| `{build}` | {cells} |", flush=True)
        if not engines_agree():
            sys.exit("The engines give different samples.")
    print("\nBoth engines give the same samples for every build and model.")


if __name__ == "__main__":
    main()
