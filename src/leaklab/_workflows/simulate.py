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
from leaklab._files.layout import data_of
from leaklab._files.npy_side_files import side_files_for
from leaklab._options import Span, job_count, trace_count
from leaklab._results.simulation import SimulateResult
from leaklab._tools import RISCV_GCC
from leaklab.core.ibex.sources import IBEX_REVISION
from leaklab.core.yosys import yosys_version
from leaklab.kernels.manifest.catalogue import find_module
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.manifest.reference import load_reference
from leaklab.kernels.manifest.selection import Inputs, KernelName, held_kernel
from leaklab.sim import coverage
from leaklab.sim.cores.finding import CoreName, build_on
from leaklab.sim.declassifying.real_traces import exposure_of
from leaklab.sim.designs import design_for, design_named, with_publics_pinned
from leaklab.sim.known_shares import known_shares
from leaklab.sim.modules.results import caveats_of
from leaklab.sim.modules.target import ModuleSimulation, ModuleTarget
from leaklab.sim.modules.values import PortDesign, reference_of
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
    ext: str | None = None,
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
    provenance, or in `.npy`, whose data go to side files as from `convert`. An existing set is
    replaced only with `overwrite`.
    With `fixed_inputs=0` every trace is in the random class. So it is with `profiling`, which also
    stores each input's shares, and draws other inputs and masks than a set without it has.
    The rest is as for `check`.
    """
    numbers, threads, path = range(trace_count(traces) or 0), job_count(jobs), Path(output)

    def classes_of(loaded: Kernel) -> FixedVersusRandom:
        classes = design_for(loaded, seed, 0 if profiling else fixed_inputs, fewest=0)
        named = design_named(design, replace(classes, run="profiling") if profiling else classes)
        return with_publics_pinned(loaded, named)

    if module := find_module(kernel, shares, ext):
        subject = ModuleSimulation.of(
            module, (build, core), inputs, model, weights, noise, engine, cycles, delays
        )
        loaded = subject.wiring.kernel
        stimulus: FixedVersusRandom = PortDesign.of(classes_of(loaded), subject.wiring)
        audit = OutputAudit(stimulus, reference_of(subject.wiring))
        _files.require_room(path, overwrite)
        rtl = subject.target()
        source, leakage, about = rtl.source(stimulus), rtl.model, _of_module(rtl, stimulus)
    else:
        chosen, loaded = build_on(build, core), held_kernel(kernel, shares, inputs, ext)
        simulation = Simulation.of(loaded, model, weights, noise, engine, cycles, delays=delays)
        stimulus = classes_of(loaded)
        audit = OutputAudit(stimulus, load_reference(loaded))
        _files.require_room(path, overwrite)
        target = simulation.real_target(chosen)
        source, leakage = target.source(stimulus), target.model
        about = _of_program(target, stimulus)

    def produce(part: range) -> TraceBatch:
        batch = source.batch(part)
        if problem := audit(batch):
            raise LeaklabError(problem)
        if profiling:
            batch = replace(batch, inputs={**known_shares(loaded, source, part), **batch.inputs})
        stored = np.float32 if noise else np.uint16
        return replace(batch, samples=np.ascontiguousarray(batch.samples, stored))

    samples = 0
    provenance = {
        "origin": "simulated",
        **about,
        "model": leakage.name,
        "weights": leakage.named_weights,
        "noise": leakage.noise,
        **({"delays": str(leakage.delays)} if leakage.glitches else {}),
        "engine": source.engine.name,
        "seed": stimulus.seed,
        "design": design,
        "fixed_inputs": stimulus.fixed_inputs,
        **({"profiling": True} if profiling else {}),
    }
    is_bare = _files.require_room(path, overwrite).bare
    side_files = side_files_for(path, data_of(produce(numbers[:1])) if is_bare else ())
    with (
        _files.writing(path, provenance, overwrite, side_files=side_files) as writer,
        _progress.task(f"Simulating {about['build']}", len(numbers)) as advance,
        closing(map_in_order(produce, split(numbers, source.batch_size), threads)) as batches,
    ):
        for batch in batches:
            writer.append(batch)
            samples = max(samples, batch.samples.shape[1])
            advance(len(batch))
    return SimulateResult(
        path=path,
        side_files=tuple(side_files.values()),
        traces=len(numbers),
        samples=samples,
        kernel=about["kernel"],
        build=about["build"],
        ext=about.get("ext"),
        simulated=True,
        engine=source.engine.name,
        model=leakage.name,
        delays=leakage.named_delays,
        seed=stimulus.seed,
        notes=(*about["cautions"], *writer.notes),
    )


def _of_module(target: ModuleTarget, design: FixedVersusRandom) -> dict[str, Any]:
    cautions = [caveat.text for caveat in caveats_of(target, has_classes=bool(design.fixed_inputs))]
    return {
        "kernel": target.kernel.name,
        "shares": target.kernel.shares,
        "build": target.design.form,
        "sources_sha256": target.design.staging.sha256,
        "cautions": [*cautions, *filter(None, [target.blind_spot])],
        "versions": {"leaklab": metadata.version("leaklab"), "yosys": yosys_version()},
    }


def _of_program(target: Target, design: FixedVersusRandom) -> dict[str, Any]:
    cautions = list(coverage.of_target(target))
    if design.fixed_inputs:  # without classes, the traces are for an attack on a held key
        cautions += coverage.of_held_secrets(target.image.kernel)
    exposure = exposure_of(target.image, target.build, target.model, target.engine.name, design)
    # Where timing varies, other traces may be longer than the example.
    cycles = np.append(target.tested, np.arange(len(target.triggered), target.image.max_cycles))
    declassified = {DECLASSIFIED_SAMPLES: exposure.samples(cycles)} if exposure.cautions else {}
    return {
        **declassified,
        "kernel": target.image.kernel.name,
        "shares": target.image.kernel.shares,
        "build": target.build.name,
        "elf_sha256": target.image.sha256,
        "core": target.image.core.name,
        **({"ext": ext} if (ext := target.image.core.ext) else {}),
        "cautions": [*(caveat.text for caveat in cautions), *exposure.cautions],
        "versions": {
            "leaklab": metadata.version("leaklab"),
            "ibex": IBEX_REVISION,
            "gcc": RISCV_GCC.version(),
        },
    }
