"""The text of the commands that analyse traces."""

from collections.abc import Sequence

from leaklab._results.analysis import AlignResult, SnrResult, TvlaResult
from leaklab._results.attacks import AttackResult, CpaResult, Ranking, TemplateResult
from leaklab.reports import attack_wording, wording
from leaklab.reports.terminal.statistics import statistic_lines
from leaklab.reports.terminal.text import coloured, note_lines, render, report_lines, table

_PARTS_SHOWN = 32


@render.register
def _tvla(result: TvlaResult) -> str:
    scope = wording.scope(result.order, result.window, result.statistics, "sample")
    sizes = " + ".join(f"{count:,}" for count in result.class_traces[:8])
    lines = [
        f"{result.source}: {coloured(result.verdict)}",
        f"  {wording.conclusion(result)}",
        f"  {wording.traces_of(result.traces, result.origin)}, {scope}{_backend(result.backend)}",
        f"  classes: {result.design} ({sizes}{' + ...' if len(result.class_traces) > 8 else ''})",
    ]
    lines += statistic_lines(result, "sample")
    return "\n".join(lines + note_lines(result.notes) + report_lines(result.report))


def _backend(name: str) -> str:
    return "" if name == "leaklab" else f", computed by {name}"


def _rankings(rankings: Sequence[Ranking]) -> str:
    rows = [
        (
            f"{ranking.traces:,}",
            f"{ranking.guessing_entropy:.1f}",
            f"{ranking.worst_rank:.4g}",
            f"{ranking.parts_found:.4g}",
            "-" if ranking.bits_left is None else attack_wording.power(ranking.bits_left),
            f"{ranking.success_rate:.0%}",
        )
        for ranking in rankings
    ]
    return table(
        [("Traces", "Mean rank", "Worst rank", "Parts found", "Keys left", "Whole key"), *rows], 0
    )


def _from_to(numbers: Sequence[int]) -> str:
    return " to ".join(map(str, sorted({min(numbers), max(numbers)})))


@render.register
def _attack(result: AttackResult) -> str:
    sections = (
        [table(attack_wording.key_rows(result), 0)] if len(result.parts) <= _PARTS_SHOWN else []
    )
    if result.ranks:
        sections.append(_rankings(result.ranks))
    if result.repeated_ranks:
        heading = f"Guessing entropy: the mean over {result.repeats} attacks on separate traces"
        sections.append(f"{heading}\n{_rankings(result.repeated_ranks)}")
    backend = _backend(result.backend) if isinstance(result, CpaResult) else ""
    unit = "" if isinstance(result, CpaResult) else " bits"
    lines = [
        f"{result.source}: {attack_wording.key_name(result)} {attack_wording.key_text(result)}",
        f"  {attack_wording.conclusion(result)}",
        f"  {attack_wording.described(result)}{backend}",
        f"  {attack_wording.above_noise(result)} the noise level of {result.noise_level:.2g}{unit}",
    ]
    if isinstance(result, TemplateResult):
        points = _from_to([found.points for found in result.templates])
        dimensions = _from_to([found.dimensions for found in result.templates])
        lines.append(f"  points in a template: {points}; dimensions: {dimensions}")
    return "\n\n".join(
        [*sections, "\n".join(lines + note_lines(result.notes) + report_lines(result.report))]
    )


@render.register
def _snr(result: SnrResult) -> str:
    above = sum(peak.snr > peak.threshold for peak in result.peaks)
    lines = [
        table(wording.snr_rows(result), 0),
        "",
        f"{result.source}: {above} of {len(result.peaks)} {wording.snr_part(result)}s of "
        f"{result.target} show above noise",
        f"  {wording.traces_of(result.traces, result.origin)}, {result.samples:,} samples",
    ]
    return "\n".join(lines + note_lines(result.notes) + report_lines(result.report))


@render.register
def _align(result: AlignResult) -> str:
    lines = [
        f"Wrote {wording.traces_of(result.traces, result.origin)} to {result.path}, aligned on "
        f"samples {result.pattern[0]}:{result.pattern[1]} of trace {result.reference}",
        f"  shifts from {result.shift_range[0]} to {result.shift_range[1]}, worst correlation "
        f"{result.worst_correlation:.2f}, {wording.counted(result.poor_matches, 'poor fit')}",
        *(f"Wrote {file}" for file in result.side_files),
    ]
    return "\n".join(lines + note_lines(result.notes))
