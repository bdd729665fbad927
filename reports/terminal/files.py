"""The text of the commands that describe and convert stored sets."""

from collections.abc import Iterator, Mapping

from leaklab._results.files import ConvertResult, SetInfo
from leaklab._results.reportable import ReportResult
from leaklab._text import printable
from leaklab.reports.terminal.text import note_lines, render, report_lines, table


@render.register
def _report(result: ReportResult) -> str:
    beside = [f"Figures and tables: {len(result.files)} files beside it"] if result.files else []
    return "\n".join([result.summary, *report_lines(result.report), *beside])


@render.register
def _info(result: SetInfo) -> str:
    classes = (
        f"{size:,} in fixed class {number}" if number else f"{size:,} random"
        for number, size in enumerate(result.classes)
        if size
    )
    rows = [
        ("Set", str(result.path)),
        ("Format", result.format),
        ("Origin", result.origin),
        ("Traces", f"{result.traces:,}"),
        ("Samples", f"{result.samples:,} per trace, {result.dtype}"),
        ("Inputs", _sizes(result.inputs)),
        ("Outputs", _sizes(result.outputs)),
        ("Classes", ", ".join(classes) or "none"),
    ]
    if result.sample_range:
        lowest, highest = result.sample_range
        rows.append(("Verified", f"every trace; samples lie from {lowest:.10g} to {highest:.10g}"))
    for name, value in result.provenance.items():
        if name not in ("origin", "cautions"):  # cautions are notes
            rows += _provenance_rows(name, value)
    return "\n".join([table(rows), *note_lines(result.notes)])


@render.register
def _convert(result: ConvertResult) -> str:
    origin = "" if result.origin == "unknown" else f"{result.origin} "
    traces = "trace" if result.traces == 1 else "traces"
    lines = [
        f"Wrote {result.traces:,} {origin}{traces} of {result.samples:,} samples to {result.path}",
        *(f"Wrote {file}" for file in result.side_files),
    ]
    return "\n".join([*lines, *note_lines(result.notes)])


def _sizes(sizes: Mapping[str, int]) -> str:
    parts = (f"{name} ({size} byte{'' if size == 1 else 's'})" for name, size in sizes.items())
    return ", ".join(parts) or "none"


def _provenance_rows(name: str, value: object) -> Iterator[tuple[str, str]]:
    """One for each member that is set. A file's own text may hold terminal escapes."""
    if isinstance(value, Mapping):
        for member, part in value.items():
            yield from _provenance_rows(f"{name}.{member}", part)
    elif text := _text(value):
        yield printable(name), printable(text)


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.10g}"
        case list():
            return ", ".join(map(_text, value))
    return str(value)
