"""The commands about boards."""

from pathlib import Path
from typing import Annotated

import typer

import leaklab
from leaklab._cli import options
from leaklab._cli.board_options import BOARD_NAMES, BOARD_SETUP
from leaklab._cli.help import BOARD, INPUTS, MODEL, OUTPUT
from leaklab._cli.options import count_option, named_inputs, named_weights, option, output_option
from leaklab._cli.session import NO_ANSWER, SUCCESS, Outcome

_Cores = Annotated[
    list[str] | None, option("--core", "NAME", "Such as base or area. Repeatable.", default="all")
]


@BOARD_SETUP.offered
def capture(
    context: typer.Context,
    kernel: Annotated[
        str,
        typer.Argument(
            metavar="KERNEL",
            help="A built-in name, a manifest, a manifest's folder, or a device's description.",
        ),
    ],
    *,
    build: options.Build = "plain",
    ext: options.Ext = None,
    traces: Annotated[
        int | None,
        count_option("Traces that the set shall hold.", "10k, or as planned when resuming"),
    ] = None,
    cycles: options.Cycles = None,
    design: options.Design = "fixed-vs-random",
    shares: options.Shares = None,
    inputs: options.HeldInputs = None,
    fixed_inputs: options.FixedInputs = 4,
    masks_off: Annotated[bool, option("--masks-off", None, "Make all masks zero.", INPUTS)] = False,
    seed: options.Seed = 0,
    model: Annotated[
        str, option("--model", "NAME", "Virtual board: overwrite or datapath.", MODEL)
    ] = "overwrite",
    weights: options.Weights = None,
    noise: Annotated[
        float | None, option("--noise", "SIGMA", "Virtual board: noise, in bit flips.", MODEL, "2")
    ] = None,
    board: Annotated[str, option("--board", "NAME", BOARD_NAMES, BOARD)],
    output: Annotated[Path, output_option("SET", "The new set: .zarr.")],
    resume: Annotated[bool, option("--resume", None, "Go on with the set.", OUTPUT)] = False,
    overwrite: options.Overwrite = False,
) -> Outcome:
    """Store traces from a ChipWhisperer, or from the virtual board.

    Exits with 3 if there is no scope, or a trace keeps failing. What was captured stays. It gives
    no verdict: for that, use tvla.
    """
    result = leaklab.acquire(
        kernel,
        build=build,
        ext=ext,
        traces=traces,
        cycles=cycles,
        design=design,
        shares=shares,
        inputs=named_inputs(inputs),
        fixed_inputs=fixed_inputs,
        masks_off=masks_off,
        seed=seed,
        model=model,
        weights=named_weights(weights),
        noise=noise,
        board=board,
        setup=BOARD_SETUP.given(context),
        output=output,
        resume=resume,
        overwrite=overwrite,
    )
    return Outcome(result)


def crosscheck(
    path: Annotated[Path, typer.Argument(metavar="SET", help="A set from leaklab capture.")],
    kernel: options.Kernel,
    traces: Annotated[
        int | None, count_option("Traces to simulate.", "100k, or 5k on Verilator")
    ] = None,
    order: options.Order = 1,
    delay: Annotated[
        int | None, option("--delay", "SAMPLES", "The set's lag.", default="from the mean traces")
    ] = None,
    tolerance: Annotated[
        int, option("--tolerance", "CYCLES", "Leaks at most so far apart are the same.")
    ] = 0,
    model: options.Model = "overwrite",
    weights: options.Weights = None,
    engine: options.Engine = "sliced",
    jobs: options.Jobs = None,
    sample_map: Annotated[
        Path | None, option("--map", "FILE", "Write each sample's cycle and line as CSV.", OUTPUT)
    ] = None,
) -> Outcome:
    """List the lines that leak on the board, in the model, or in both.

    Exits with 0 whatever it finds.
    """
    result = leaklab.crosscheck(
        path,
        kernel=kernel,
        traces=traces,
        order=order,
        delay=delay,
        tolerance=tolerance,
        model=model,
        weights=named_weights(weights),
        engine=engine,
        jobs=jobs,
        sample_map=sample_map,
    )
    return Outcome(result)


def fit(
    path: Annotated[Path, typer.Argument(metavar="SET", help="A set from leaklab capture.")],
    kernel: options.Kernel,
    traces: Annotated[
        int | None, count_option("Traces of the set to use.", "as many as hold 10M cycles")
    ] = None,
    model: options.Model = "datapath",
    engine: options.Engine = "sliced",
    output: Annotated[
        Path | None, output_option("FILE", "Write the weights for check --fit: .toml.")
    ] = None,
) -> Outcome:
    """Fit a model's weights to a captured set.

    Exits with 3 if the model explains nothing of it.
    """
    return Outcome(
        leaklab.fit(path, kernel, traces=traces, model=model, engine=engine, output=output)
    )


def route(
    cores: _Cores = None,
    ext: options.CoreExt = None,
    kernel: options.ExtKernel = None,
    seeds: Annotated[int, option("--seeds", "N", "Placements of each core.")] = 1,
    jobs: options.Jobs = None,
) -> Outcome:
    """Place and route the cores for an ECP5, and compare their clock rates.

    Exits with 3 if one misses the boards' fastest clock.
    """
    result = leaklab.route(cores, ext=ext, kernel=kernel, seeds=seeds, jobs=jobs)
    meets_timing = all(core.meets_timing for core in result.cores.values())
    return Outcome(result, SUCCESS if meets_timing else NO_ANSWER)


def bitstream(
    board: Annotated[str, option("--board", "NAME", "cw305, cw305-a35 or cw312-a35.")],
    cores: _Cores = None,
    ext: options.CoreExt = None,
    kernel: options.ExtKernel = None,
    sources_only: Annotated[
        bool, option("--sources-only", None, "Write the projects, and do not run Vivado.")
    ] = False,
    estimate: Annotated[
        bool, option("--estimate", None, "In place of Vivado, let Yosys show what fits.")
    ] = False,
    output: options.Folder = Path("bitstreams"),
) -> Outcome:
    """Build FPGA bitstreams with Vivado.

    Exits with 3 if a core does not fit.
    """
    result = leaklab.bitstream(
        board=board,
        cores=cores,
        ext=ext,
        kernel=kernel,
        sources_only=sources_only,
        estimate=estimate,
        output=output,
    )
    fits = all(core.fits is not False for core in result.cores.values())
    return Outcome(result, SUCCESS if fits else NO_ANSWER)


def firmware(
    kernel: options.Kernel,
    output: Annotated[Path, output_option("FILE", "The new firmware: .elf.")],
    build: options.Build = "plain",
    ext: options.Ext = None,
    stock: Annotated[bool, option("--stock", None, "For NewAE's Ibex bitstream.")] = False,
    protocol: Annotated[
        str | None,
        option(
            "--protocol", "2.1|1.1", "The version of SimpleSerial.", default="2.1; 1.1 with --stock"
        ),
    ] = None,
    shares: options.Shares = None,
    inputs: options.HeldInputs = None,
) -> Outcome:
    """Write a kernel's SimpleSerial firmware, to load it yourself."""
    result = leaklab.firmware(
        kernel,
        output=output,
        build=build,
        ext=ext,
        stock=stock,
        protocol=protocol,
        shares=shares,
        inputs=named_inputs(inputs),
    )
    return Outcome(result)
