"""The text of the commands that analyse traces."""

from collections.abc import Sequence

from leaklab._results.analysis import AlignResult, CpaResult, Ranking, SnrResult, TvlaResult
from leaklab.reports import wording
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
            f"{ranking.success_rate:.0%}",
        )
        for ranking in rankings
    ]
    return table([("Traces", "Mean rank", "Worst rank", "Parts found", "Whole key"), *rows], 0)


@render.register
def _cpa(result: CpaResult) -> str:
    sections = [table(wording.key_rows(result), 0)] if len(result.parts) <= _PARTS_SHOWN else []
    if result.ranks:
        sections.append(_rankings(result.ranks))
    if result.repeated_ranks:
        heading = f"Guessing entropy: the mean over {result.repeats} attacks on separate traces"
        sections.append(f"{heading}\n{_rankings(result.repeated_ranks)}")
    above = sum(part.above_noise for part in result.parts)
    lines = [
        f"{result.source}: key {result.key.hex()}",
        f"  {wording.attack_conclusion(result)}",
        f"  {wording.attack_described(result)}{_backend(result.backend)}",
        f"  {above} of {len(result.parts)} parts correlate above the noise level of "
        f"{result.noise_level:.2g}",
    ]
    return "\n\n".join(
        [*sections, "\n".join(lines + note_lines(result.notes) + report_lines(result.report))]
    )


@render.register
def _snr(result: SnrResult) -> str:
    above = sum(peak.snr > peak.threshold for peak in result.peaks)
    lines = [
        table(wording.snr_rows(result), 0),
        "",
        f"{result.source}: {above} of {len(result.peaks)} bytes of {result.target} show above "
        "noise",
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
    ]
    return "\n".join(lines + note_lines(result.notes))
