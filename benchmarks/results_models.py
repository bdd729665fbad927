"""Holds the engines to the same samples, on the models that the tests have no time to build."""

import numpy as np
from cells import require
from results_aes import GADGET

from leaklab.kernels.builds import compared_builds
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.designs import design_for
from leaklab.sim.models import MODELS
from leaklab.sim.target import prepare

if __name__ == "__main__":
    kernel = find_kernel(GADGET)
    plain, design = compile_kernel(kernel), design_for(kernel, seed=0, fixed_inputs=4)
    for build in compared_builds().values():
        # Verilator has no gate delays.
        for model in (model for model in MODELS.values() if not model.glitches):
            targets = (prepare(plain, build, model, engine) for engine in ("sliced", "verilator"))
            samples = (target.source(design).batch(range(64)).samples for target in targets)
            require(np.array_equal(*samples), f"the engines differ: {build.name}, {model.name}.")
        print(f"{build.name}: both engines give the same samples under each model", flush=True)
