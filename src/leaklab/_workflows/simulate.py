"""`leaklab simulate`."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from leaklab import _files, _progress
from leaklab._batch import TraceBatch, map_in_order, split
from leaklab._errors import LeaklabError
from leaklab._options import Span, job_count, trace_count
from leaklab._results.simulation import SimulateResult
from leaklab._tools import RISCV_GCC
from leaklab.core.ibex.sources import IBEX_REVISION
from leaklab.kernels.manifest.reference import load_reference
from leaklab.kernels.manifest.selection import Inputs, KernelName, held_kernel
from leaklab.sim import coverage
from leaklab.sim.cores.finding import CoreName, build_on
from leaklab.sim.declassifying.real_traces import exposure_of
from leaklab.sim.designs import design_for, design_named, with_publics_pinned
from leaklab.sim.known_shares import known_shares
from leaklab.sim.simulation import Simulation
from leaklab.sim.target import Target
from leaklab.tvla.declassified import DECLASSIFIED_SAMPLES
from leaklab.tvla.design import FixedVersusRandom
from leaklab.tvla.outputs import OutputAudit


def simulate(
    kernel: KernelName,
    build: str = "plain",
    *,
    output: str | PathLike[str],
    core: CoreName = "base",
    traces: int = 10_000,
    model: str = "overwrite",
    weights: Mapping[str, int] | None = None,
    noise: float = 0.0,
    delays: str | None = None,
    design: str = "fixed-vs-random",
    shares: int | None = None,
    inputs: Inputs | None = None,
    fixed_inputs: int = 4,
    profiling: bool = False,
    cycles: Span | None = None,
    overwrite: bool = False,
    engine: str = "sliced",
    seed: int = 0,
    jobs: int | None = None,
) -> SimulateResult:
    """Stores the traces that `check` tests for the same arguments: uint16, or float32 with noise.

    `output` ends in `.zarr`, `.ets` or `.trs`, which also keep classes, inputs, outputs and
    provenance, or in `.npy`. An existing set is replaced only with `overwrite`.
    With `fixed_inputs=0` every trace is in the random class. So it is with `profiling`, which also
    stores each input's shares, and draws other inputs and masks than a set without it has.
    The rest is as for `check`.
    """
    chosen, loaded = build_on(build, core), held_kernel(kernel, shares, inputs)
    simulation = Simulation.of(loaded, model, weights, noise, engine, cycles, delays=delays)
    stimulus = design_for(loaded, seed, 0 if profiling else fixed_inputs, fewest=0)
    stimulus = design_named(design, replace(stimulus, run="profiling") if profiling else stimulus)
    stimulus = with_publics_pinned(loaded, stimulus)
    numbers, threads = range(trace_count(traces) or 0), job_count(jobs)
    audit = OutputAudit(stimulus, load_reference(loaded))
    path = Path(output)
    _files.require_room(path, overwrite)

    target = simulation.real_target(chosen)
    source = target.source(stimulus)

    def produce(part: range) -> TraceBatch:
        batch = source.batch(part)
        if problem := audit(batch):
            raise LeaklabError(problem)
        if profiling:
            batch = replace(batch, inputs={**known_shares(loaded, source, part), **batch.inputs})
        stored = np.float32 if noise else np.uint16
        return replace(batch, samples=np.ascontiguousarray(batch.samples, stored))

    samples, provenance = 0, _provenance(target, stimulus, design)
    provenance |= {"profiling": True} if profiling else {}
    with (
        _files.writing(path, provenance, overwrite) as writer,
        _progress.task(f"Simulating {chosen.name}", len(numbers)) as advance,
        closing(map_in_order(produce, split(numbers, source.batch_size), threads)) as batches,
    ):
        for batch in batches:
            writer.append(batch)
            samples = max(samples, batch.samples.shape[1])
            advance(len(batch))
    return SimulateResult(
        path=path,
        traces=len(numbers),
        samples=samples,
        kernel=loaded.name,
        build=chosen.name,
        simulated=True,
        engine=target.engine.name,
        model=simulation.model.name,
        delays=simulation.model.named_delays,
        seed=stimulus.seed,
        notes=tuple(provenance["cautions"]),
    )


def _provenance(target: Target, design: FixedVersusRandom, name: str) -> dict[str, Any]:
    cautions = list(coverage.of_target(target))
    if design.fixed_inputs:  # without classes, the traces are for an attack on a held key
        cautions += coverage.of_held_secrets(target.image.kernel)
    exposure = exposure_of(target.image, target.build, target.model, target.engine.name, design)
    # Where timing varies, other traces may be longer than the example.
    cycles = np.append(target.tested, np.arange(len(target.triggered), target.image.max_cycles))
    declassified = {DECLASSIFIED_SAMPLES: exposure.samples(cycles)} if exposure.cautions else {}
    return {
        **declassified,
        "origin": "simulated",
        "kernel": target.image.kernel.name,
        "shares": target.image.kernel.shares,
        "build": target.build.name,
        "elf_sha256": target.image.sha256,
        "core": target.image.core.name,
        "model": target.model.name,
        "weights": target.model.named_weights,
        "noise": target.model.noise,
        **({"delays": str(target.model.delays)} if target.model.glitches else {}),
        "engine": target.engine.name,
        "seed": design.seed,
        "design": name,
        "fixed_inputs": design.fixed_inputs,
        "cautions": [*(caveat.text for caveat in cautions), *exposure.cautions],
        "versions": {
            "leaklab": metadata.version("leaklab"),
            "ibex": IBEX_REVISION,
            "gcc": RISCV_GCC.version(),
        },
    }
