"""The sliced engine against Verilator on each shipped core, on aes128. Prints Markdown."""

import time
from collections.abc import Iterator

from measuring import print_table, processor

from leaklab.core.described.description import SHIPPED
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.manifest.reference import load_reference
from leaklab.sim.cores.finding import build_on
from leaklab.sim.designs import design_for
from leaklab.sim.simulation import Simulation
from leaklab.sim.target import Target
from leaklab.tvla.battery import Battery
from leaklab.tvla.measurement import measure
from leaklab.tvla.outputs import OutputAudit

TRACES = {"sliced": 60_000, "verilator": 40}


def rate(target: Target) -> float:
    """Traces a CPU second, with inputs, randomness, simulation, output checks and statistics."""
    kernel, traces = target.image.kernel, TRACES[target.engine.name]
    design = design_for(kernel, seed=0, fixed_inputs=4)
    source, audit = target.source(design), OutputAudit(design, load_reference(kernel))
    source.batch(range(1))
    start = time.process_time()
    measured = measure(
        source, traces, design.classes, jobs=1, description="", audit=audit, battery=Battery(1)
    )
    assert measured.traces == traces, measured.problem
    return traces / (time.process_time() - start)


def rows() -> Iterator[list[object]]:
    for core in SHIPPED:
        for model in ("overwrite", "datapath"):
            simulations = (Simulation.of(find_kernel("aes128"), model, engine=e) for e in TRACES)
            sliced, verilated = (rate(s.target(build_on("plain", core))) for s in simulations)
            ratio = f"{sliced / verilated:,.0f}"
            yield [f"`{core}`", f"`{model}`", f"{sliced:,.0f}", f"{verilated:,.1f}", ratio]


if __name__ == "__main__":
    print(processor())
    print_table(("Core", "Model", "Sliced", "Verilator", "Ratio"), rows(), left=2)
