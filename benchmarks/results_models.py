"""What each build leaves of aes128's leaks under each model. Prints Markdown.

It also holds the engines to the same samples on the models that the tests have no time to build.
"""

import sys
from pathlib import Path

import numpy as np

import leaklab
from leaklab._workflows.options import design_for
from leaklab._workflows.target import prepare
from leaklab.kernels.builds import BUILDS
from leaklab.kernels.catalogue import find_kernel
from leaklab.kernels.compiler import compile_kernel
from leaklab.sim.models import all_models

TRACES = 2_000
GADGET = Path(__file__).parents[1] / "examples/masked-and"


def leaking_cycles(build: str, model: str) -> str:
    result = leaklab.check("aes128", build, model=model, traces=TRACES)
    if result.verdict is leaklab.Verdict.INVALID:
        sys.exit(result.reason)
    return f"{result.leaking_samples:,} ({result.max_t:,.1f})"


def engines_agree() -> bool:
    kernel = find_kernel(GADGET)
    plain, design = compile_kernel(kernel), design_for(kernel, seed=0, fixed_inputs=4)
    for build in BUILDS.values():
        for model in all_models().values():
            targets = (prepare(plain, build, model, engine) for engine in ("sliced", "verilator"))
            if not np.array_equal(
                *(one.source(design).batch(range(64)).samples for one in targets)
            ):
                return False
    return True


def main() -> None:
    models = list(all_models())
    print("| Build | " + " | ".join(f"`{model}`" for model in models) + " |")
    print("|---|" + "--:|" * len(models))
    with leaklab.show_progress():
        for build in BUILDS:
            cells = " | ".join(leaking_cycles(build, model) for model in models)
            print(f"| `{build}` | {cells} |", flush=True)
        if not engines_agree():
            sys.exit("The engines give different samples.")
    print("\nBoth engines give the same samples for every build and model.")


if __name__ == "__main__":
    main()
