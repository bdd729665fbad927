"""`leaklab list`."""

from leaklab._results.installation import Catalogue, KernelInfo
from leaklab.core.configs import BASE
from leaklab.core.described.description import shipped_cores
from leaklab.kernels.builds import BUILDS
from leaklab.kernels.manifest.catalogue import built_in_kernels, built_in_modules
from leaklab.kernels.manifest.rtl import load_module
from leaklab.sim.models import MODELS
from leaklab.sim.target import ENGINES


def catalogue() -> Catalogue:
    """The built-in kernels, and the builds, cores, models and engines."""
    kernels = (
        KernelInfo(
            name=kernel.name,
            description=kernel.description,
            shares=kernel.shares,
            supported_shares=kernel.supported_shares,
            inputs=kernel.as_given(kernel.inputs),
            outputs={argument.name: argument.size for argument in kernel.outputs},
            manifest=kernel.manifest,
        )
        for kernel in built_in_kernels()
    )
    return Catalogue(
        kernels=tuple(kernels),
        modules={
            name: load_module(path).table.description for name, path in built_in_modules().items()
        },
        builds={name: build.description for name, build in BUILDS.items()},
        cores={BASE.name: BASE.description} | shipped_cores(),
        models={name: model.description for name, model in MODELS.items()},
        engines=dict(ENGINES),
    )
