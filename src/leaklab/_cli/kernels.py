"""The commands for writing and repairing a kernel."""

from pathlib import Path
from typing import Annotated

import typer

import leaklab
from leaklab._cli import options
from leaklab._cli.options import count_option, named_inputs, named_weights, option
from leaklab._cli.session import LEAK, NO_ANSWER, SUCCESS, Outcome, by_verdict

_LastTest = Annotated[
    int | None, count_option("Traces in the last test.", "1M, or 10k on Verilator")
]


def new(
    name: Annotated[Path, typer.Argument(metavar="NAME", help="The folder to create.")],
    more: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="Further files for --from.")
    ] = None,
    sources: Annotated[
        list[Path] | None,
        option("--from", "PATH", "Draft a manifest for these sources, their folder or an ELF."),
    ] = None,
    entry: Annotated[
        str | None, option("--entry", "FUNCTION", "The function to test.", default="the outermost")
    ] = None,
    shares: Annotated[
        int | None, option("--shares", "N", "How many shares the code takes.", default="a guess")
    ] = None,
    include_dirs: Annotated[
        list[Path] | None,
        option("--include", "DIR", "A folder of headers. Repeatable.", short="-I"),
    ] = None,
    defines: Annotated[
        list[str] | None, option("--define", "NAME=VALUE", "A macro. Repeatable.", short="-D")
    ] = None,
    cflags: Annotated[
        list[str] | None, option("--cflag", "FLAG", "For the compiler. Repeatable.")
    ] = None,
    compiler: Annotated[
        str | None, option("--compiler", "NAME", "gcc or clang.", default="gcc")
    ] = None,
    ext: Annotated[
        str | None, option("--ext", "NAME", "zbb or zbkb, if the code uses those instructions.")
    ] = None,
    core: Annotated[
        bool, option("--core", None, "Write a small processor and its description instead.")
    ] = False,
) -> Outcome:
    """Start a kernel from an example, or draft a manifest for your code."""
    if more and not sources:
        raise leaklab.InputError(f"'new' takes one folder. To describe {more[0]}, add --from.")
    macros = (text.partition("=") for text in defines or ())
    result = leaklab.new(
        name,
        sources=[*(sources or ()), *(more or ())],
        entry=entry,
        shares=shares,
        include_dirs=include_dirs or (),
        defines={macro: value if equals else 1 for macro, equals, value in macros},
        cflags=cflags or (),
        compiler=compiler,
        ext=ext,
        core=core,
    )
    return Outcome(result)


def run(
    kernel: options.Kernel,
    build: options.Build = "plain",
    core: options.Core = "base",
    ext: options.Ext = None,
    inputs: Annotated[
        list[str] | None,
        option("--input", "NAME=HEX", "An input's bytes, in memory order. Repeatable."),
    ] = None,
    shares: options.Shares = None,
    seed: options.Seed = 0,
    engine: options.Engine = "sliced",
) -> Outcome:
    """Run a kernel once, and print its outputs and cycles.

    Exits with 3 if the manifest's reference gives other outputs.
    """
    result = leaklab.run(
        kernel,
        core=core,
        ext=ext,
        build=build,
        inputs=named_inputs(inputs),
        shares=shares,
        seed=seed,
        engine=engine,
    )
    return Outcome(result, NO_ANSWER if result.matches_reference is False else SUCCESS)


def harden(
    kernel: options.Kernel,
    output: options.Folder,
    build: options.Build = "flush",
    core: options.Core = "base",
    ext: options.Ext = None,
    judge: Annotated[
        str, option("--judge", "NAME", "prover, or t-test to test every probe and prove none.")
    ] = "prover",
    traces: _LastTest = None,
    shares: options.Shares = None,
    inputs: options.HeldInputs = None,
    fixed_inputs: options.FixedInputs = 4,
    seed: options.Seed = 0,
    model: options.GatingModel = None,
    weights: options.Weights = None,
    engine: options.Engine = "sliced",
    jobs: options.Jobs = None,
    memory_limit: Annotated[
        float | None,
        option(
            "--memory-limit", "GB", "For a proof. By default, half of the machine's.", options.WORK
        ),
    ] = None,
) -> Outcome:
    """Repair what leaks, and write assembly to link in place of the code.

    Exits with 1 if the masking itself is flawed or a leak cannot be repaired, and with 3 if a test
    is invalid.
    """
    result = leaklab.harden(
        kernel,
        core=core,
        ext=ext,
        output=output,
        build=build,
        judge=judge,
        memory_limit=memory_limit,
        traces=traces,
        shares=shares,
        inputs=named_inputs(inputs),
        fixed_inputs=fixed_inputs,
        seed=seed,
        model=model,
        weights=named_weights(weights),
        engine=engine,
        jobs=jobs,
    )
    return by_verdict(result)


def rewrite(
    kernel: options.Kernel,
    output: options.Folder,
    build: options.Build = "flush",
    core: options.Core = "base",
    ext: options.Ext = None,
    traces: _LastTest = None,
    shares: options.Shares = None,
    inputs: options.HeldInputs = None,
    fixed_inputs: options.FixedInputs = 4,
    seed: options.Seed = 0,
    model: options.GatingModel = None,
    engine: options.Engine = "sliced",
    jobs: options.Jobs = None,
) -> Outcome:
    """Write a fully protected build, in the form that harden writes.

    The exit codes are those of harden.
    """
    result = leaklab.rewrite(
        kernel,
        core=core,
        ext=ext,
        output=output,
        build=build,
        traces=traces,
        shares=shares,
        inputs=named_inputs(inputs),
        fixed_inputs=fixed_inputs,
        seed=seed,
        model=model,
        engine=engine,
        jobs=jobs,
    )
    return by_verdict(result)


def lint(
    kernel: options.Kernel,
    ext: options.Ext = None,
    shares: options.Shares = None,
    inputs: options.HeldInputs = None,
    engine: options.Engine = "sliced",
) -> Outcome:
    """Find misused mask seeds in hand-written sec.* code.

    Exits with 1 if it finds any. It is no leakage test: for that, use check.
    """
    result = leaklab.lint(
        kernel, ext=ext, shares=shares, inputs=named_inputs(inputs), engine=engine
    )
    return Outcome(result, LEAK if result.findings else SUCCESS)
