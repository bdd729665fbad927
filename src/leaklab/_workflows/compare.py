"""`leaklab compare`."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike

from leaklab._board_options import BoardOptions
from leaklab._cluster import connected
from leaklab._errors import InputError
from leaklab._results.analysis import CpaResult
from leaklab._results.base import Verdict
from leaklab._results.proofs import ProofResult
from leaklab._results.simulation import CheckResult, CompareResult
from leaklab._workflows.analysing.live_attack import LiveAttack
from leaklab._workflows.checking.assessment import Assessment
from leaklab._workflows.checking.check_result import subject_to
from leaklab._workflows.proving.proof import Proof
from leaklab._workflows.shared import options
from leaklab._workflows.shared.ci_files import CiFiles, FileName, case_of
from leaklab._workflows.shared.reporting import Reporting
from leaklab.kernels.builds import BUILDS, PLAIN
from leaklab.kernels.compiler import compile_kernel
from leaklab.kernels.kernel import Kernel
from leaklab.sim.models import find_model
from leaklab.sim.probes import LeakageModel
from leaklab.sim.sliced import SlicedEngine
from leaklab.sim.target import prepare

_PROOF_SECONDS = 120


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
    the kernel's name, unless `cpa_target` names one of those that `cpa` has. Unless `prove` is
    false or the engine is Verilator, the prover also gets two minutes on each build.

    Builds differ in length, so the same `cycles` cover other code in each. Markers do not.

    With `board` and `setup`, the traces are captured as by `acquire`, 10,000 unless `traces` says
    more. Their sets go in `output`, which a real board needs, and a repeated call resumes them.

    The other arguments and the errors are those of `check`.
    """
    arguments = dict(locals())
    reporting = Reporting(compare, arguments)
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
    ci_files = CiFiles(junit, sarif)

    if board is None:
        proof = None
        if prove and engine == SlicedEngine.name:
            pairs = min(assessment.battery.order, 2)
            proof = Proof.of(loaded, order=pairs, time_limit=_PROOF_SECONDS, jobs=jobs)
        checkpoints = options.checkpoints_in(checkpoint)
        with connected(scheduler) as cluster:
            assessment = replace(assessment, checkpoints=checkpoints, cluster=cluster)
            result = _simulated(loaded, assessment, leakage_model, engine, span, attack, proof)
    else:
        from leaklab._workflows.capturing.board_comparison import compare_on_board

        folder = reporting.destination.folder if reporting.destination else None
        result = compare_on_board(loaded, assessment, leakage_model, engine, board, setup, folder)

    judged = (
        _with_proved_leaks(one, result.proofs.get(name)) for name, one in result.builds.items()
    )
    ci_files.write([case_of(one) for one in judged])
    return reporting.finish(result, simulates=True)


def _with_proved_leaks(check: CheckResult, proof: ProofResult | None) -> CheckResult:
    """For CI, where a build that is known to leak must not pass on a quiet test."""
    if check.verdict is not Verdict.NO_LEAK_DETECTED or not (proof and proof.leaks):
        return check
    note = "The t-test was quiet. The prover found these leaks, which may recur in other cycles."
    return replace(
        check,
        verdict=Verdict.LEAK,
        leaks=proof.leaks,
        leaking_samples=len({leak.cycle for leak in proof.leaks}),
        notes=(note, *check.notes),
    )


def _simulated(
    kernel: Kernel,
    assessment: Assessment,
    model: LeakageModel,
    engine: str,
    cycles: range | None,
    attack: LiveAttack | None,
    proof: Proof | None,
) -> CompareResult:
    plain = compile_kernel(kernel)
    builds: dict[str, CheckResult] = {}
    controls: dict[str, CheckResult] = {}
    attacks: dict[str, CpaResult] = {}
    proofs: dict[str, ProofResult] = {}
    for build in BUILDS.values():
        target = prepare(plain, build, model, engine, cycles)
        if build is PLAIN:
            controls = assessment.controls(target)
        builds[build.name] = subject_to(assessment.with_controls(target), controls)
        if proof:
            proofs[build.name] = proof.run(target.image, build, model, builds[build.name])
        if attack and builds[build.name].verdict is not Verdict.INVALID:
            attacks[build.name] = attack.run(
                target, assessment.traces or options.DEFAULT_TRACES[target.engine.name]
            )
    return CompareResult(
        kernel=kernel.name,
        builds=builds,
        controls=controls,
        attacks=attacks,
        report=None,
        proofs=proofs,
    )
