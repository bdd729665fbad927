"""Results as text for a terminal or a log."""

import sys
from collections.abc import Iterable, Sequence
from functools import singledispatch

from leaklab._results import (
    Catalogue,
    CheckResult,
    CompareResult,
    Diagnosis,
    Leak,
    RunResult,
    SimulateResult,
)
from leaklab.reports import wording

_LEAKS_SHOWN = 10
_STYLES = {"leak": "bold red", "no-leak-detected": "bold green", "invalid": "bold yellow"}


@singledispatch
def render(result: object) -> str:
    raise TypeError(f"no text form for {type(result).__name__}")


def _table(rows: Iterable[Sequence[str]], numeric_from: int | None = None) -> str:
    """Never wraps or cuts a cell, so that a narrow log loses no figure."""
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]

    def cell(column: int, text: str) -> str:
        padding = " " * (widths[column] - len(text))
        numeric = numeric_from is not None and column >= numeric_from
        return padding + text if numeric else _coloured(text) + padding

    return "\n".join("  ".join(cell(*pair) for pair in enumerate(row)).rstrip() for row in table)


def _coloured(text: str) -> str:
    if text not in _STYLES or not sys.stdout.isatty():
        return text
    from rich.console import Console

    console = Console()
    with console.capture() as captured:
        console.print(text, style=_STYLES[text], end="")
    return captured.get()


def _notes(notes: Iterable[str]) -> list[str]:
    return [f"note: {note}" for note in dict.fromkeys(notes)]


def _diagnostic(leak: Leak) -> str:
    strength = "" if leak.t is None else f"|t| {wording.t_value(leak.t)}, "
    repeats = f", {leak.repeats} times" if leak.repeats > 1 else ""
    return (
        f"{leak.source}: leak in {leak.signal}: {leak.instruction}  "
        f"({strength}cycle {leak.cycle}, pc {leak.pc:#x}{repeats})"
    )


@render.register
def _check(result: CheckResult) -> str:
    lines = [_diagnostic(leak) for leak in result.leaks[:_LEAKS_SHOWN]]
    if len(result.leaks) > _LEAKS_SHOWN:
        lines.append(f"... and {len(result.leaks) - _LEAKS_SHOWN} more, which --json lists")
    lines += [""] * bool(lines)
    lines += [
        f"{result.kernel}, {result.build}: {_coloured(result.verdict)}",
        f"  {wording.conclusion(result)}",
        f"  {wording.test_described(result)}",
    ]
    if result.threshold:
        found = (
            f", from {result.traces_to_detection:,} traces" if result.traces_to_detection else ""
        )
        lines.append(
            f"  max |t| {wording.t_value(result.max_t)} against a threshold of "
            f"{wording.t_value(result.threshold)}{found}"
        )
    timing = "constant time" if result.constant_time else "not constant time"
    lines.append(f"  {result.cycles:,} cycles, {result.code_bytes:,} bytes of code, {timing}")
    if result.controls:
        controls = (f"{name} {control.verdict}" for name, control in result.controls.items())
        lines.append(f"  controls: {', '.join(controls)}")
    return "\n".join(lines + _notes(result.notes))


@render.register
def _compare(result: CompareResult) -> str:
    plain = next(iter(result.builds.values()))
    traces = max(one.traces for one in result.builds.values())
    rows = [
        ("Build", *wording.COLUMNS),
        *((name, *wording.row(one, plain)) for name, one in result.builds.items()),
        *(
            (f"control: {name}", *wording.row(one)[:4], "", "")
            for name, one in result.controls.items()
        ),
    ]
    lines = [
        f"{result.kernel}, {wording.counted(plain.shares, 'share')}. "
        f"For each build: {wording.test_described(plain, traces)}",
        "",
        _table(rows, numeric_from=2),
        "",
        *(f"{name}: {wording.conclusion(one)}" for name, one in result.builds.items()),
        *_notes(note for one in result.builds.values() for note in one.notes),
    ]
    return "\n".join(lines + [f"\nReport: {result.report}"] * bool(result.report))


@render.register
def _run(result: RunResult) -> str:
    lines = [f"{name} = {value.hex()}" for name, value in result.outputs.items()]
    lines.append(f"{result.cycles:,} cycles ({result.build} build, simulated)")
    if result.matches_reference is False:
        lines.append("warning: the manifest's reference gives another result")
    return "\n".join(lines)


@render.register
def _simulate(result: SimulateResult) -> str:
    summary = (
        f"Wrote {result.traces:,} simulated traces of {result.samples:,} samples to {result.path} "
        f"({result.kernel}, {result.build}, {result.model} model, seed {result.seed})"
    )
    return "\n".join([summary, *_notes(result.notes)])


@render.register
def _catalogue(result: Catalogue) -> str:
    kernels = [
        (
            one.name,
            ", ".join(map(str, one.supported_shares)),
            ", ".join(one.inputs),
            one.description,
        )
        for one in result.kernels
    ]
    tables: list[list[Sequence[str]]] = [
        [("Kernel", "Shares", "Inputs", ""), *kernels],
        [("Build", ""), *result.builds.items()],
        [("Model", ""), *result.models.items()],
        [("Engine", ""), *result.engines.items()],
    ]
    return "\n\n".join(_table(table) for table in tables)


@render.register
def _doctor(result: Diagnosis) -> str:
    rows = [
        (
            one.name,
            "ok" if one.ok else "PROBLEM",
            one.version or "",
            one.needed_for,
            str(one.path or ""),
        )
        for one in result.tools
    ]
    table = _table([("Tool", "State", "Version", "Needed for", "Path"), *rows])
    remedies = [one.remedy for one in result.tools if one.remedy]
    return "\n".join([table, "", f"Vector instructions in use: {result.vector_path}", *remedies])
