"""The commands that analyse stored traces."""

from pathlib import Path
from typing import Annotated

import typer

import leaklab
from leaklab._cli import options
from leaklab._cli.help import OUTPUT, TEST, WORK
from leaklab._cli.options import count_option, option
from leaklab._cli.session import Outcome, by_verdict
from leaklab._cli.set_options import READING, Set

_Traces = Annotated[int | None, count_option("Use only so many traces.", "all")]
_Samples = Annotated[
    str | None, option("--samples", "START:STOP", "Only these samples, STOP excluded.")
]
_Align = Annotated[
    str | None, option("--align", "START:STOP", "First align on these samples of trace 0.")
]
_Key = Annotated[str | None, option("--key", "HEX", "The key.", default="the set's")]
_Backend = Annotated[
    str, option("--backend", "NAME", "leaklab, or scared for a second opinion.", WORK)
]
_Plot = Annotated[
    Path | None, option("--plot", "FILE", "Draw the result: .png, .svg or .pdf.", OUTPUT)
]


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
    traces: _Traces = None,
    samples: _Samples = None,
    align: _Align = None,
    key: _Key = None,
    backend: _Backend = "leaklab",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    output: options.Report = None,
    plot: _Plot = None,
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
def cpa(
    context: typer.Context,
    path: Set,
    *,
    target: Annotated[
        str,
        option(
            "--target",
            "NAME",
            "aes-sbox, aes-last-round, ascon-init, ascon-v12-init or FILE.py:FUNCTION.",
        ),
    ] = "aes-sbox",
    model: Annotated[
        str | None,
        option(
            "--model",
            "NAME",
            "hw, hd, bit0 to bit7, bits (for bit-sliced code) or, for a function, value.",
            default="the target's",
        ),
    ] = None,
    order: Annotated[
        int, option("--order", "N", "1, or 2 for centred products of two samples.")
    ] = 1,
    window: Annotated[
        int | None,
        option("--window", "SAMPLES", "At order 2, how far apart the two may lie.", default="32"),
    ] = None,
    repeats: Annotated[
        int,
        option("--repeats", "N", "Also cut the traces into so many attacks, for guessing entropy."),
    ] = 1,
    traces: _Traces = None,
    samples: _Samples = None,
    align: _Align = None,
    key: _Key = None,
    backend: _Backend = "leaklab",
    jobs: options.Jobs = None,
    output: options.Report = None,
    plot: _Plot = None,
) -> Outcome:
    """Recover a key from stored traces by correlation.

    Exits with 0 whether or not the key is right.
    """
    result = leaklab.cpa(
        path,
        target=target,
        model=model,
        order=order,
        window=window,
        repeats=repeats,
        traces=traces,
        samples=samples,
        align=align,
        key=key,
        read=READING.given(context),
        backend=backend,
        jobs=jobs,
        output=output,
        plot=plot,
    )
    return Outcome(result)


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
            "An input or output, class, aes-sbox-input, aes-sbox, aes-last-round or "
            "aes-last-round-distance.",
            default="plaintext",
        ),
    ] = None,
    traces: _Traces = None,
    samples: _Samples = None,
    align: _Align = None,
    key: _Key = None,
    jobs: options.Jobs = None,
    output: options.Report = None,
    plot: _Plot = None,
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
