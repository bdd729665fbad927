"""The commands about the cores themselves."""

from typing import Annotated

import leaklab
from leaklab._cli import options
from leaklab._cli.options import option
from leaklab._cli.session import Outcome


def area(
    cores: Annotated[
        list[str] | None,
        option(
            "--core",
            "NAME",
            "Only this one beside base: area, latency, isolated, fence, area-class1 or "
            "latency-class1. Repeatable.",
        ),
    ] = None,
    ext: options.CoreExt = None,
    kernel: options.ExtKernel = None,
    jobs: options.Jobs = None,
) -> Outcome:
    """Synthesise the cores for Artix-7, and compare their sizes."""
    return Outcome(leaklab.area(cores=cores, ext=ext, kernel=kernel, jobs=jobs))


def export_rtl(
    core: Annotated[str, option("--core", "NAME", "base, area, latency, isolated or fence.")],
    output: options.Folder,
    ext: options.CoreExt = None,
    kernel: options.ExtKernel = None,
) -> Outcome:
    """Write a core's SystemVerilog, for use without the lab."""
    return Outcome(leaklab.export_rtl(core=core, output=output, ext=ext, kernel=kernel))
