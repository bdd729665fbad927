"""The commands that analyse stored traces."""

from pathlib import Path
from typing import Annotated

import typer

import leaklab
from leaklab._cli import options
from leaklab._cli.analysis_options import Align, Backend, Key, Plot, Samples, Traces
from leaklab._cli.help import TEST
from leaklab._cli.options import option
from leaklab._cli.session import Outcome, by_verdict
from leaklab._cli.set_options import READING, Set


@READING.offered
def tvla(
    context: typer.Context,
    path: Set,
    other: Annotated[
        Path | None, typer.Argument(metavar="[SET_B]", help="With two sets, each is one class.")
    ] = None,
    *,
    order: options.Order = 1,
    window: Annotated[
        int,
        option(
            "--window",
            "SAMPLES",
            "From order 2, also test pairs of samples at most so far apart.",
            TEST,
        ),
    ] = 0,
    chi_squared: options.ChiSquared = False,
    specific: options.Specific = None,
    split_by: Annotated[
        str | None,
        option("--split-by", "INPUT", "Its commonest value marks the fixed class.", TEST),
    ] = None,
    kernel_start: Annotated[
        int | None,
        option("--kernel-start", "SAMPLE", "Warn if the classes differ before it.", TEST),
    ] = None,
    traces: Traces = None,
    samples: Samples = None,
    align: Align = None,
    key: Key = None,
    backend: Backend = "leaklab",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    output: options.Report = None,
    plot: Plot = None,
) -> Outcome:
    """Test stored traces for leakage.

    Exits with 1 on a leak, and with 3 if the test is invalid.
    """
    result = leaklab.ttest(
        path,
        other=other,
        order=order,
        window=window,
        chi_squared=chi_squared,
        specific=specific,
        split_by=split_by,
        kernel_start=kernel_start,
        traces=traces,
        samples=samples,
        align=align,
        key=key,
        read=READING.given(context),
        backend=backend,
        jobs=jobs,
        scheduler=scheduler,
        output=output,
        plot=plot,
    )
    return by_verdict(result)


@READING.offered
def snr(
    context: typer.Context,
    path: Set,
    *,
    target: Annotated[
        str | None,
        option(
            "--target",
            "NAME",
            "An input or output, class, aes-sbox-input, aes-sbox, aes-last-round[-distance], "
            "aes-decrypt-sbox, aes-decrypt-last-round[-distance], mlkem-basemul[-output] or "
            "FILE.py:FUNCTION.",
            default="plaintext",
        ),
    ] = None,
    traces: Traces = None,
    samples: Samples = None,
    align: Align = None,
    key: Key = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    output: options.Report = None,
    plot: Plot = None,
) -> Outcome:
    """Measure the signal-to-noise ratio of each byte of a value.

    Exits with 0 whatever it finds.
    """
    result = leaklab.snr(
        path,
        target=target,
        traces=traces,
        samples=samples,
        align=align,
        key=key,
        read=READING.given(context),
        jobs=jobs,
        scheduler=scheduler,
        output=output,
        plot=plot,
    )
    return Outcome(result)


@READING.offered
def align(
    context: typer.Context,
    path: Set,
    *,
    on: Annotated[
        str | None,
        option("--on", "START:STOP", "The samples to match.", default="the middle half"),
    ] = None,
    reference: Annotated[int, option("--reference", "TRACE", "The trace to match.")] = 0,
    max_shift: Annotated[
        int | None,
        option("--max-shift", "SAMPLES", "How far a trace may move.", default="the length of --on"),
    ] = None,
    jobs: options.Jobs = None,
    output: options.NewSet,
    overwrite: options.Overwrite = False,
) -> Outcome:
    """Copy a set with its traces aligned by cross-correlation."""
    result = leaklab.align(
        path,
        on=on,
        reference=reference,
        max_shift=max_shift,
        read=READING.given(context),
        jobs=jobs,
        output=output,
        overwrite=overwrite,
    )
    return Outcome(result)
