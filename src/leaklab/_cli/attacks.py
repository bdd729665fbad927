"""The commands that recover keys from stored traces."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import leaklab
from leaklab._cli import options
from leaklab._cli.analysis_options import Align, Backend, Key, Plot, Samples, Traces
from leaklab._cli.help import READ
from leaklab._cli.options import option
from leaklab._cli.session import Outcome
from leaklab._cli.set_options import READING, Set

_Repeats = Annotated[
    int, option("--repeats", "N", "Also cut the traces into so many attacks, for guessing entropy.")
]
_KeyBits = Annotated[
    int | None,
    option("--key-bits", "N", "128, 192 or 256, for AES.", default="what the set shows, or 128"),
]


def _of_profile(flag: str, placeholder: str) -> Any:
    return option(f"--profile-{flag}", placeholder, f"As --{flag}, for PROFILE.", READ)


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
            "aes-sbox, aes-last-round, aes-decrypt-sbox, aes-decrypt-last-round, ascon-init, "
            "ascon-v12-init, mlkem-basemul or FILE.py:FUNCTION.",
        ),
    ] = "aes-sbox",
    model: Annotated[
        str | None,
        option(
            "--model",
            "NAME",
            "hw, hd, bit0 to bit7, bits (for bit-sliced code) or, for a function, value. "
            "For mlkem-basemul, products or reduced.",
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
    repeats: _Repeats = 1,
    traces: Traces = None,
    samples: Samples = None,
    align: Align = None,
    key: Key = None,
    key_bits: _KeyBits = None,
    backend: Backend = "leaklab",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    output: options.Report = None,
    plot: Plot = None,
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
        key_bits=key_bits,
        read=READING.given(context),
        backend=backend,
        jobs=jobs,
        scheduler=scheduler,
        output=output,
        plot=plot,
    )
    return Outcome(result)


@READING.offered
def template(
    context: typer.Context,
    profile: Annotated[
        Path, typer.Argument(metavar="PROFILE", help="A set whose keys and masks are known.")
    ],
    path: Set,
    *,
    target: Annotated[
        str | None,
        option(
            "--target",
            "NAME",
            "A value within AES, as for snr, mlkem-basemul, or FILE.py:FUNCTION.",
            default="aes-sbox, or aes-sbox-input with stored shares",
        ),
    ] = None,
    masks: Annotated[
        list[str] | None,
        option(
            "--mask",
            "NAME",
            "The target's mask in PROFILE: NAME, NAME:N, NAME:START:STOP, several of those with "
            "^, or FILE.py:FUNCTION. Repeat it for more shares.",
            default="the stored shares",
        ),
    ] = None,
    points: Annotated[
        int, option("--points", "N", "At most so many samples for a template, chosen by SNR.")
    ] = 200,
    dimensions: Annotated[
        int | None, option("--dimensions", "N", "Of the LDA.", default="those above noise")
    ] = None,
    repeats: _Repeats = 1,
    traces: Traces = None,
    profile_traces: Annotated[
        int | None,
        option(
            "--profile-traces",
            "COUNT",
            "Learn from only so many traces.",
            default="all",
            parser=options.count,
        ),
    ] = None,
    samples: Samples = None,
    align: Align = None,
    key: Key = None,
    key_bits: _KeyBits = None,
    profile_array: Annotated[str | None, _of_profile("array", "NAME")] = None,
    profile_plaintexts: Annotated[str | None, _of_profile("plaintexts", "FILE")] = None,
    profile_ciphertexts: Annotated[str | None, _of_profile("ciphertexts", "FILE")] = None,
    profile_keys: Annotated[str | None, _of_profile("keys", "FILE")] = None,
    jobs: options.Jobs = None,
    output: options.Report = None,
    plot: Plot = None,
) -> Outcome:
    """Learn templates from one set, and recover the key of another.

    Exits with 0 whether or not the key is right.
    """
    read = READING.given(context)
    read_profile = replace(
        read,
        array=profile_array or read.array,
        plaintexts=profile_plaintexts,
        ciphertexts=profile_ciphertexts,
        keys=profile_keys,
        classes=None,
    )
    result = leaklab.template(
        profile,
        path,
        target=target,
        masks=masks or None,
        points=points,
        dimensions=dimensions,
        repeats=repeats,
        traces=traces,
        profile_traces=profile_traces,
        samples=samples,
        align=align,
        key=key,
        key_bits=key_bits,
        read=read,
        read_profile=read_profile,
        jobs=jobs,
        output=output,
        plot=plot,
    )
    return Outcome(result)
