"""`leaklab check`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from leaklab._cluster import connected
from leaklab._errors import InputError
from leaklab._options import FileName, Span
from leaklab._outputs import report_file
from leaklab._results.simulation import CheckResult
from leaklab._workflows.reporting import Reporting, recorded
from leaklab.kernels.manifest.catalogue import find_module
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.manifest.selection import Inputs, KernelName, held_kernel
from leaklab.reports.ci.files import CiFiles, case_of
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.checking.cases import with_cases
from leaklab.sim.checking.examination import Examination
from leaklab.sim.cores.finding import CoreName, build_on
from leaklab.sim.models.fitted import with_fit
from leaklab.sim.simulation import Simulation
from leaklab.tvla.options import TTestOptions


@recorded
def check(
    kernel: KernelName,
    build: str = "plain",
    *,
    core: CoreName = "base",
    ext: str | None = None,
    traces: int | None = None,
    model: str | None = None,
    weights: Mapping[str, int] | None = None,
    fit: FileName = None,
    noise: float = 0.0,
    delays: str | None = None,
    order: int = 1,
    window: int | None = None,
    chi_squared: bool = False,
    design: str = "fixed-vs-random",
    specific: str | None = None,
    shares: int | None = None,
    inputs: Inputs | None = None,
    fixed_inputs: int = 4,
    cycles: Span | None = None,
    stop_early: bool = False,
    prove: bool = True,
    engine: str = "sliced",
    seed: int = 0,
    jobs: int | None = None,
    checkpoint: FileName = None,
    scheduler: str | None = None,
    output: FileName = None,
    junit: FileName = None,
    sarif: FileName = None,
    vcd: FileName = None,
) -> CheckResult:
    """Tests and proves one build of a kernel. The result is true only if it passes.

    It runs a t-test on simulated traces with both controls, and then the prover. Whatever that
    leaves undecided is tested probe by probe.

    Args:
        kernel: A built-in name or a manifest's path, of a program or of stand-alone RTL.
        build: `plain`, `flush`, `ise-area`, `ise-latency`, `ise-isolated` or `fence`.
        core: In place of unmodified Ibex: `ibex-3stage`, `picorv32`, `cv32e40p`, or the path of a
            description. It goes with the builds `plain` and `flush`.
        ext: A compute extension for the core and the compiler: `zbb`, `zbkb` (with Zbkx), `custom`
            (those and the kernel's own) or `none`. The default is the manifest's, or else none.
        traces: Over all classes. The default is 100,000, or 5,000 on Verilator. Under `gates`
            and `glitch` a long kernel gets fewer, down to 4,000.
        model: `values`, `overwrite`, `datapath` or `gates`. The default is the manifest's, or
            else `datapath`.
        weights: How often the flips of each probe group count, from 0 to 16. The default is 1.
        fit: A file of weights from `fit`, in place of those. A pass must also hold without them.
        noise: The standard deviation, in bit flips, of Gaussian noise added to each sample.
        delays: Of the gates in the traces of `glitch`: `unit`, `fanout` or `random:SEED`.
        order: Every statistical order up to this one is tested, at most 4.
        window: Also test pairs of cycles at most so far apart. From order 2 the default is 32.
        chi_squared: Also compare each cycle's whole distribution.
        design: `fixed-vs-random`, `fixed-vs-fixed` or `fixed-vs-random-key`.
        specific: Split random inputs by a bit or byte, such as `aes-sbox:0:7` or `x:3=ff`.
        shares: One of the kernel's share counts. The default is the manifest's.
        inputs: Values, as bytes or hex, at which to hold inputs in all classes.
        fixed_inputs: How many fixed classes to compare with the random one.
        cycles: Test only these, as "START:STOP" or (start, stop).
        stop_early: Stop at the first crossing, at the price of a slightly higher threshold.
        prove: If not, every probe is only tested.
        engine: `sliced` or `verilator`. They give the same samples, but Verilator no proof.
        seed: The same seed gives the same result, whatever the machine and `jobs`.
        jobs: Threads. The default is one for each available processor.
        checkpoint: A folder in which the tests keep their state. The same call goes on from it.
        scheduler: The address of a Dask scheduler, whose workers make the traces.
        output: A folder for the report, or a name that ends in `.html` for its page alone.
        junit: A file for the verdict as JUnit XML.
        sarif: A file for the leaking lines as SARIF.
        vcd: A file for a waveform around the first leak.

    Raises:
        InputError: An argument, the manifest or the kernel is wrong.
        ToolError: A tool is missing or failed.
    """
    ci_files, reporting = CiFiles(junit, sarif), Reporting(output)
    options = TTestOptions(
        traces=traces,
        order=order,
        window=window,
        chi_squared=chi_squared,
        design=design,
        specific=specific,
        fixed_inputs=fixed_inputs,
        stop_early=stop_early,
        seed=seed,
        jobs=jobs,
        checkpoint=checkpoint,
    )
    waveform = report_file(vcd, ".vcd")

    def finished(result: CheckResult) -> CheckResult:
        result = reporting.finish(result, simulates=True)
        ci_files.write([case_of(result)])
        return result

    if module := find_module(kernel, shares, ext):
        from leaklab.sim.modules.judging import ModuleCheck
        from leaklab.sim.modules.target import ModuleSimulation

        if fit is not None:
            raise InputError("A fit has a core's weights. For stand-alone RTL, give --weight.")
        subject = ModuleSimulation.of(
            module, (build, core), inputs, model, weights, noise, engine, cycles, delays
        )
        planned = ModuleCheck(subject, options, prove)
        with connected(scheduler) as cluster:
            result = planned.run(cluster)
        if waveform:
            from leaklab._workflows.waveform import save_module_waveform

            save_module_waveform(subject, result, waveform)
        return finished(result)

    chosen, loaded = (
        build_on(build, core),
        held_kernel(kernel, shares, inputs, ext, accepts_draft=True),
    )
    simulation = Simulation.of(loaded, model, weights, noise, engine, cycles, chosen.core, delays)
    if fit is not None:
        simulation = replace(simulation, model=with_fit(simulation.model, Path(fit)))
    assessment = Assessment.of(loaded, options)
    with connected(scheduler) as cluster:
        target = simulation.target(chosen)
        result = Examination(replace(assessment, cluster=cluster), prove).run(target)

        def judge(case: Kernel) -> CheckResult:
            nonlocal target, assessment
            target, assessment = (
                replace(simulation, kernel=case).target(chosen),
                Assessment.of(case, options),
            )
            return Examination(replace(assessment, cluster=cluster), prove).run(target)

        if not (inputs or cycles or specific):  # these are about one call
            result = with_cases(result, loaded, judge)
    if waveform:
        from leaklab._workflows.waveform import save_waveform

        save_waveform(target, assessment.design, result, waveform)
    return finished(result)
