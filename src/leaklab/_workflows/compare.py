"""`leaklab compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike

from leaklab._board_options import BoardOptions
from leaklab._cluster import connected
from leaklab._errors import InputError
from leaklab._options import FileName, Span
from leaklab._results.simulation import CompareResult
from leaklab._workflows.reporting import Reporting, recorded
from leaklab.kernels.manifest.selection import Inputs, KernelName, held_kernel
from leaklab.reports.ci.files import CiFiles, case_of
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.checking.comparison import compare_simulated
from leaklab.sim.checking.examination import Examination
from leaklab.sim.checking.matrix import Matrix, exts_named, models_named
from leaklab.sim.cores.finding import CoreName, build_for, builds_on
from leaklab.sim.live_attack import LiveAttack
from leaklab.sim.simulation import Simulation
from leaklab.tvla.options import TTestOptions


@recorded
def compare(
    kernel: KernelName,
    output: str | PathLike[str] | None = None,
    *,
    core: CoreName = "base",
    ext: str | None = None,
    traces: int | None = None,
    model: str = "overwrite",
    models: str | Sequence[str] | None = None,
    exts: str | Sequence[str] | None = None,
    weights: Mapping[str, int] | None = None,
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
    cpa: bool = False,
    cpa_target: str | None = None,
    prove: bool = True,
    engine: str = "sliced",
    seed: int = 0,
    jobs: int | None = None,
    checkpoint: FileName = None,
    scheduler: str | None = None,
    junit: FileName = None,
    sarif: FileName = None,
    board: str | None = None,
    setup: BoardOptions | None = None,
) -> CompareResult:
    """Checks all builds of a kernel on the same inputs, and runs both controls at length.

    `output` is a folder for the report, or its page's name; without it nothing is written. With
    `cpa`, each build is also attacked at first order, with as many traces. The attack follows from
    the kernel's name, unless `cpa_target` names one of those that `cpa` has.

    The main table is under `overwrite`, the model that the extension is made for, unless `model`
    names another. `under_default` has each build's verdict under the model that `check` would use.
    `matrix` has it under each of `models`: some names, or `all`. A proof under a stronger model or
    a leak under a weaker one then spares a run. Likewise, `by_ext` has each build's cycles and
    verdict with each of the compute extensions `exts`, under the main table's model.

    On another `core`, the builds are `plain` and `flush`. The build `fence` is there only with
    `core="fence"`, which adds it to the five.

    Builds differ in length, so the same `cycles` cover other code in each. Markers do not.

    With `board` and `setup`, the traces are captured as by `acquire`, 10,000 unless `traces` says
    more. Their sets go in `output`, which a real board needs, and a repeated call resumes them.

    The other arguments and the errors are those of `check`.
    """
    ci_files, reporting = CiFiles(junit, sarif), Reporting(output)
    if board is None and setup not in (None, BoardOptions()):
        raise InputError("The options that set up a board need --board. Add it.")
    if board is not None and (specific or cycles or stop_early or cpa or cpa_target):
        raise InputError(
            "--board does not go with --specific, --cycles, --stop-early or --cpa. Store traces "
            "with `leaklab capture`, and give them to `leaklab tvla` or `leaklab cpa`."
        )
    if board is not None and (checkpoint is not None or scheduler is not None):
        raise InputError(
            "--checkpoint and --scheduler are for simulated traces. Leave them out: the same "
            "command resumes a capture."
        )
    if board is not None and core != "base":
        raise InputError("The boards hold Ibex, so --board does not go with --core.")
    loaded = held_kernel(kernel, shares, inputs, ext)
    simulation = Simulation.of(loaded, model, weights, noise, engine, cycles).with_delays(delays)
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
    assessment = Assessment.of(loaded, options, on_board=board is not None)
    builds = builds_on(core)
    variants = [held_kernel(kernel, shares, inputs, name) for name in exts_named(exts, loaded)]
    for variant in variants:  # one that the core cannot have shows before any test runs
        build_for(variant, builds[0])
    for_cases = None if inputs or cycles or specific else options  # these are about one call
    matrix = Matrix(simulation, options, prove, models_named(models), variants, bool(for_cases))
    attack = LiveAttack.of(loaded, assessment, cpa_target) if cpa or cpa_target else None

    if board is None:
        with connected(scheduler) as cluster:
            examination = Examination(replace(assessment, cluster=cluster), prove)
            result = compare_simulated(simulation, builds, examination, attack, for_cases)
    else:
        from leaklab.capture.comparison import compare_on_board

        folder = reporting.destination.folder if reporting.destination else None
        result = compare_on_board(
            loaded, assessment, simulation.model, engine, board, setup, folder, for_cases
        )
    result, further_checks = matrix.added_to(result, builds)
    result = reporting.finish(result, simulates=True)
    ci_files.write(list(map(case_of, (*result.builds.values(), *further_checks))))
    return result
