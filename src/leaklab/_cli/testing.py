"""The commands that test a kernel, or store the traces for a test."""

from pathlib import Path
from typing import Annotated

import typer

import leaklab
from leaklab._cli import options
from leaklab._cli.board_options import BOARD_SETUP
from leaklab._cli.help import BOARD, MODEL, OUTPUT, WORK
from leaklab._cli.leakage_options import LEAKAGE_TEST
from leaklab._cli.options import count_option, named_inputs, named_weights, option
from leaklab._cli.session import LEAK, NO_ANSWER, SUCCESS, Outcome, by_verdict


@BOARD_SETUP.offered
@LEAKAGE_TEST.offered
def compare(
    context: typer.Context,
    kernel: options.Kernel,
    *,
    output: options.Report = Path("leaklab-report"),
    core: options.Core = "base",
    ext: options.Ext = None,
    model: options.Model = "overwrite",
    models: Annotated[
        str | None,
        option("--models", "NAMES", "Also judge each build under these, or all.", MODEL),
    ] = None,
    exts: Annotated[
        str | None,
        option("--exts", "NAMES", "Also judge each build with these compute extensions, or all."),
    ] = None,
    cpa: Annotated[bool, option("--cpa", None, "Also attack each build's key.")] = False,
    cpa_target: Annotated[
        str | None,
        option("--cpa-target", "NAME", "As for cpa --target.", default="by the kernel's name"),
    ] = None,
    board: Annotated[
        str | None,
        option(
            "--board", "NAME", "Capture the traces: cw305, cw305-a35, cw312-a35 or virtual.", BOARD
        ),
    ] = None,
) -> Outcome:
    """Test all builds side by side, and write an HTML report.

    Exits with 0 if the comparison is valid, also when builds leak. To fail on a leak, use check.
    """
    result = leaklab.compare(
        kernel,
        core=core,
        ext=ext,
        output=output,
        model=model,
        models=models,
        exts=exts,
        cpa=cpa,
        cpa_target=cpa_target,
        board=board,
        setup=BOARD_SETUP.given(context),
        **LEAKAGE_TEST.given(context),
    )
    return Outcome(result, SUCCESS if result.valid else NO_ANSWER)


@LEAKAGE_TEST.offered
def check(
    context: typer.Context,
    kernel: options.Kernel,
    *,
    build: options.Build = "plain",
    core: options.Core = "base",
    ext: options.Ext = None,
    output: options.Report = None,
    model: options.GatingModel = None,
    fit: Annotated[
        Path | None, option("--fit", "FILE", "Take the weights that leaklab fit found.", MODEL)
    ] = None,
    vcd: Annotated[
        Path | None, option("--vcd", "FILE", "Write a waveform around the first leak.", OUTPUT)
    ] = None,
) -> Outcome:
    """Test and prove one build, and name the lines that leak.

    Exits with 1 on a leak, and with 3 if the test is invalid.
    """
    result = leaklab.check(
        kernel,
        core=core,
        ext=ext,
        build=build,
        output=output,
        model=model,
        fit=fit,
        vcd=vcd,
        **LEAKAGE_TEST.given(context),
    )
    return by_verdict(result)


def prove(
    kernel: options.Kernel,
    build: options.Build = "plain",
    core: options.Core = "base",
    ext: options.Ext = None,
    cycles: options.Cycles = None,
    probe: Annotated[
        str, option("--probe", "NAME", "bit, or word for a whole register or bus at once.")
    ] = "bit",
    order: Annotated[int, option("--order", "N", "1, or 2 for every pair of probes too.")] = 1,
    netlist: Annotated[
        str, option("--netlist", "NAME", "Under glitch: gates, or luts as mapped to an FPGA.")
    ] = "gates",
    shares: options.Shares = None,
    inputs: options.HeldInputs = None,
    model: options.GatingModel = None,
    weights: options.Weights = None,
    time_limit: Annotated[
        float, option("--time-limit", "SECONDS", "Past this, the verdict is unknown.", WORK)
    ] = 600,
    memory_limit: Annotated[
        float, option("--memory-limit", "GB", "Past this, the verdict is unknown.", WORK)
    ] = 4,
    jobs: options.Jobs = None,
) -> Outcome:
    """Decide exactly whether any probe depends on a secret.

    Exits with 1 on a leak, and with 3 if it is undecided.
    """
    result = leaklab.prove(
        kernel,
        core=core,
        ext=ext,
        build=build,
        cycles=cycles,
        probe=probe,
        order=order,
        netlist=netlist,
        shares=shares,
        inputs=named_inputs(inputs),
        model=model,
        weights=named_weights(weights),
        time_limit=time_limit,
        memory_limit=memory_limit,
        jobs=jobs,
    )
    return by_verdict(result)


def campaign(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A campaign file, in TOML.")],
    jobs: options.Jobs = None,
    checkpoint: options.Checkpoint = None,
    scheduler: options.Scheduler = None,
    output: options.Report = None,
    junit: options.Junit = None,
    sarif: options.Sarif = None,
) -> Outcome:
    """Check kernels, builds and models against expected verdicts.

    Exits with 1 on an unexpected verdict, and with 3 if the only surprises are invalid tests.
    """
    result = leaklab.campaign(
        file,
        jobs=jobs,
        checkpoint=checkpoint,
        scheduler=scheduler,
        output=output,
        junit=junit,
        sarif=sarif,
    )
    surprises = {case.check.verdict for case in result.cases if not case.as_expected}
    code = SUCCESS if not surprises else NO_ANSWER if surprises == {"invalid"} else LEAK
    return Outcome(result, code)


def simulate(
    kernel: options.Kernel,
    output: options.NewSet,
    build: options.Build = "plain",
    core: options.Core = "base",
    ext: options.Ext = None,
    traces: Annotated[int, count_option("Traces to store.", "10k")] = 10_000,
    cycles: options.Cycles = None,
    design: options.Design = "fixed-vs-random",
    shares: options.Shares = None,
    inputs: options.HeldInputs = None,
    fixed_inputs: options.FixedInputs = 4,
    profiling: Annotated[
        bool,
        options.option(
            "--profiling", None, "Random inputs, stored with their shares, for template."
        ),
    ] = False,
    seed: options.Seed = 0,
    model: options.Model = "overwrite",
    weights: options.Weights = None,
    noise: options.Noise = 0.0,
    delays: options.Delays = None,
    engine: options.Engine = "sliced",
    jobs: options.Jobs = None,
    overwrite: options.Overwrite = False,
) -> Outcome:
    """Store the simulated traces that check would test.

    With --fixed-inputs 0, every input that is not held is random, as an attack needs.
    """
    result = leaklab.simulate(
        kernel,
        core=core,
        ext=ext,
        output=output,
        build=build,
        traces=traces,
        cycles=cycles,
        design=design,
        shares=shares,
        inputs=named_inputs(inputs),
        fixed_inputs=fixed_inputs,
        profiling=profiling,
        seed=seed,
        model=model,
        weights=named_weights(weights),
        noise=noise,
        delays=delays,
        engine=engine,
        jobs=jobs,
        overwrite=overwrite,
    )
    return Outcome(result)
