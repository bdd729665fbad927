"""`leaklab compare`."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike

from leaklab._board_options import BoardOptions
from leaklab._cluster import connected
from leaklab._errors import InputError
from leaklab._results.analysis import CpaResult
from leaklab._results.base import Verdict
from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.simulation import CheckResult, CompareResult
from leaklab._workflows.analysing.live_attack import LiveAttack
from leaklab._workflows.checking.assessment import Assessment
from leaklab._workflows.checking.examination import Examination
from leaklab._workflows.shared import options
from leaklab._workflows.shared.ci_files import CiFiles, FileName, case_of
from leaklab._workflows.shared.reporting import Reporting
from leaklab.kernels.builds import BUILDS, PLAIN
from leaklab.kernels.compiler import compile_kernel
from leaklab.kernels.kernel import Kernel
from leaklab.sim.models import find_model, model_for
from leaklab.sim.probes import LeakageModel
from leaklab.sim.target import prepare


def compare(
    kernel: options.KernelName,
    output: str | PathLike[str] | None = None,
    *,
    traces: int | None = None,
    model: str = "overwrite",
    weights: Mapping[str, int] | None = None,
    noise: float = 0.0,
    order: int = 1,
    window: int | None = None,
    chi_squared: bool = False,
    design: str = "fixed-vs-random",
    specific: str | None = None,
    shares: int | None = None,
    inputs: options.Inputs | None = None,
    fixed_inputs: int = 4,
    cycles: options.Span | None = None,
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
    """Checks all four builds of a kernel on the same inputs, and runs both controls at length.

    `output` is a folder for the report, or its page's name; without it nothing is written. With
    `cpa`, each build is also attacked at first order, with as many traces. The attack follows from
    the kernel's name, unless `cpa_target` names one of those that `cpa` has.

    The main table is under `overwrite`, the model that the extension is made for, unless `model`
    names another. `under_default` has each build's verdict under the model that `check` would use.

    Builds differ in length, so the same `cycles` cover other code in each. Markers do not.

    With `board` and `setup`, the traces are captured as by `acquire`, 10,000 unless `traces` says
    more. Their sets go in `output`, which a real board needs, and a repeated call resumes them.

    The other arguments and the errors are those of `check`.
    """
    arguments = dict(locals())
    ci_files, reporting = CiFiles(junit, sarif), Reporting(compare, arguments)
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
    leakage_model = find_model(model, weights, noise)
    options.require_engine(engine)
    loaded = options.held_kernel(kernel, shares, inputs)
    assessment = Assessment.asked_for(loaded, arguments)
    span = options.cycle_range(cycles)
    attack = LiveAttack.of(loaded, assessment, cpa_target) if cpa or cpa_target else None
    default_model = find_model(model_for(loaded, None))

    if board is None:
        checkpoints = options.checkpoints_in(checkpoint)
        with connected(scheduler) as cluster:
            assessment = replace(assessment, checkpoints=checkpoints, cluster=cluster)
            examination = Examination(assessment, prove)
            result = _simulated(loaded, examination, leakage_model, engine, span, attack)
    else:
        from leaklab._workflows.capturing.board_comparison import compare_on_board

        folder = reporting.destination.folder if reporting.destination else None
        result = compare_on_board(loaded, assessment, leakage_model, engine, board, setup, folder)

    if default_model.name != model and loaded.has_varying_secret:
        brief = Assessment.of(
            loaded, traces=traces, fixed_inputs=4, seed=seed, jobs=jobs, stop_early=True
        )
        examination = Examination(brief, prove, stops_at_a_leak=True)
        result = _beside_the_default(result, loaded, examination, default_model, engine, span)
    result = reporting.finish(result, simulates=True)
    ci_files.write([case_of(check) for check in result.builds.values()])
    return result


def _simulated(
    kernel: Kernel,
    examination: Examination,
    model: LeakageModel,
    engine: str,
    cycles: range | None,
    attack: LiveAttack | None,
) -> CompareResult:
    plain, assessment = compile_kernel(kernel), examination.assessment
    builds: dict[str, CheckResult] = {}
    controls: dict[str, CheckResult] = {}
    attacks: dict[str, CpaResult] = {}
    for build in BUILDS.values():
        target = prepare(plain, build, model, engine, cycles)
        if build is PLAIN:
            controls = assessment.controls(target)
        builds[build.name] = examination.run(target, controls)
        if attack and builds[build.name].verdict is not Verdict.INVALID:
            attacks[build.name] = attack.run(target, assessment.length(target))
    proofs = {name: check.proof_result for name, check in builds.items()}
    return CompareResult(
        kernel=kernel.name,
        builds=builds,
        controls=controls,
        attacks=attacks,
        proofs={name: proof for name, proof in proofs.items() if proof is not None},
    )


def _beside_the_default(
    result: CompareResult,
    kernel: Kernel,
    examination: Examination,
    model: LeakageModel,
    engine: str,
    cycles: range | None,
) -> CompareResult:
    plain, builds, beside = compile_kernel(kernel), dict(result.builds), {}
    for name, check in result.builds.items():
        beside[name] = examination.run(prepare(plain, BUILDS[name], model, engine, cycles))
        if check.verdict is Verdict.NO_LEAK_DETECTED and beside[name].verdict is Verdict.LEAK:
            text = (
                f"Under {model.name}, which `check` uses by default, this is not enough: the build "
                "leaks until `harden` repairs it."
            )
            caveat = Caveat(kind=CaveatKind.DEFAULT_MODEL, text=text)
            builds[name] = replace(check, caveats=(caveat, *check.caveats))
    return replace(result, builds=builds, under_default=beside)
