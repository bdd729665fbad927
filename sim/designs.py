"""The classes of a test, from a kernel's inputs."""

from dataclasses import replace

from leaklab._errors import InputError, unknown_name
from leaklab._options import seed_number, whole_number
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.sim.source import example_value
from leaklab.tvla.design import FixedVersusRandom
from leaklab.tvla.options import DESIGNS

_MAX_FIXED_INPUTS = 255


def design_for(kernel: Kernel, seed: int, fixed_inputs: int, fewest: int = 1) -> FixedVersusRandom:
    design = FixedVersusRandom(
        varied={
            argument.name: argument.size for argument in kernel.inputs if argument.held is None
        },
        held={
            argument.name: argument.held for argument in kernel.inputs if argument.held is not None
        },
        ranges=kernel.ranges,
        examples=kernel.examples,
        seed=seed_number(seed),
        fixed_inputs=whole_number("--fixed-inputs", fixed_inputs, fewest, _MAX_FIXED_INPUTS),
    )
    if design.fixed_inputs and not any(design.varied.values()):
        raise InputError(
            f"No input of {kernel.name} varies, so its classes cannot differ. Give an argument "
            "the role 'secret', and do not hold it at one value."
        )
    return design


def design_named(name: str, design: FixedVersusRandom) -> FixedVersusRandom:
    """One of `DESIGNS`, from the first."""
    if name not in DESIGNS:
        raise unknown_name("design", name, DESIGNS)
    if name == "fixed-vs-random-key":
        if "key" not in design.varied:
            raise InputError(f"The design {name} needs an input named 'key' that is not held.")
        return replace(design, always_random=frozenset(design.varied) - {"key"})
    return replace(design, against_fixed=name == "fixed-vs-fixed")


def with_publics_pinned(kernel: Kernel, design: FixedVersusRandom) -> FixedVersusRandom:
    """A public input that differed between the classes would pass for a leak.

    It goes on varying where it is random in every class, and where nothing else varies.
    """
    publics = [
        argument
        for argument in kernel.inputs
        if argument.role == "public" and argument.held is None
    ]
    pinned = {public.name: example_value(public) for public in publics}
    varied = {name: size for name, size in design.varied.items() if name not in pinned}
    if not (design.constant_classes and design.fixed_inputs and any(varied.values())):
        return design
    return replace(design, varied=varied, held={**design.held, **pinned})
