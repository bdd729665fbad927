"""One plain figure for each analysis of a stored set."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter
from numpy.typing import NDArray

from leaklab._errors import LeaklabError
from leaklab._results.analysis import CpaResult, SnrResult, TvlaResult
from leaklab.reports import wording
from leaklab.reports.plots import CLASSIC_THRESHOLD, extremes

_BLUE, _RED, _GREY = "#0072B2", "#D55E00", "#999999"
_BUCKETS = 1500


def save_tvla(result: TvlaResult, path: Path) -> None:
    """t against the sample for each statistic, and max |t| against the number of traces."""
    names = list(result.statistics) or ["no test"]
    figure = Figure(figsize=(11, 1.4 + 2.1 * len(names)), layout="constrained")
    grid = figure.add_gridspec(len(names), 2, width_ratios=(3, 1))
    rows = result.t_by_statistic if result.statistics else result.t[None]
    for number, (name, t) in enumerate(zip(names, rows, strict=True)):
        axes = figure.add_subplot(grid[number, 0])
        peak = np.abs(t[np.isfinite(t)]).max(initial=0)
        limit = 1.15 * max(peak, result.threshold, CLASSIC_THRESHOLD)
        colour = _RED if np.abs(t).max() > result.threshold else _BLUE
        _draw(axes, np.clip(t, -limit, limit), result.first_sample, colour)
        for level, style in ((CLASSIC_THRESHOLD, ":"), (result.threshold, "--")):
            for sign in (1, -1):
                axes.axhline(sign * level, color="black", linestyle=style, linewidth=0.8)
        axes.set(ylim=(-limit, limit), ylabel=f"t, {name}")
    axes.set_xlabel("sample")

    course = figure.add_subplot(grid[:, 1])
    traces = [one.traces for one in result.history]
    course.plot(traces, [min(one.max_t, 1e4) for one in result.history], ".-", label="max |t|")
    course.plot(traces, [one.threshold for one in result.history], "k--", label="corrected")
    course.axhline(CLASSIC_THRESHOLD, color="black", linestyle=":", label="classic 4.5")
    if traces:
        _count_axis(course)
    course.set_ylim(bottom=0)
    course.legend(fontsize=8)
    described = wording.traces_of(result.traces, result.origin)
    _save(figure, f"{result.source}: {result.verdict}, {described}", path)


def save_cpa(result: CpaResult, path: Path) -> None:
    """Every guess's score, and the right key's rank against the number of traces."""
    figure = Figure(figsize=(11, 4), layout="constrained")
    axes, *others = figure.subplots(1, 1 + bool(result.ranks), squeeze=False)[0]
    parts = np.arange(len(result.scores))
    axes.plot(parts.repeat(result.scores.shape[1]), result.scores.ravel(), "_", color=_GREY)
    wrong = np.array([(part.rank or 1) > 1 for part in result.parts])
    for chosen, colour, label in ((~wrong, _BLUE, "best guess"), (wrong, _RED, "best, but wrong")):
        if chosen.any():
            best = result.scores.max(axis=1)[chosen]
            axes.plot(parts[chosen], best, "o", color=colour, markersize=4, label=label)
    axes.set(xlabel="part of the key", ylabel="score of each guess", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(fontsize=8, loc="lower right")

    for course in others:
        traces = [one.traces for one in result.ranks]
        course.plot(traces, [one.worst_rank for one in result.ranks], ".--", label="worst part")
        course.plot(traces, [one.guessing_entropy for one in result.ranks], ".-", label="mean")
        if repeated := result.repeated_ranks:
            entropy = [one.guessing_entropy for one in repeated]
            label = f"mean of {result.repeats} attacks"
            course.plot([one.traces for one in repeated], entropy, ".-", label=label)
        course.set(yscale="log", ylabel="rank of the right guess")
        course.set_ylim(0.9, 1.1 * result.scores.shape[1])
        course.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        _count_axis(course)
        course.legend(fontsize=8)
    _save(figure, f"{result.source}: {wording.attack_described(result)}", path)


def save_snr(result: SnrResult, path: Path) -> None:
    figure = Figure(figsize=(11, 4), layout="constrained")
    axes = figure.subplots()
    for row in result.snr:
        _draw(axes, row, result.first_sample, None)
    threshold = max(peak.threshold for peak in result.peaks)
    floor = max(peak.noise_floor for peak in result.peaks)
    axes.axhline(threshold, color="black", linestyle="--", label=f"threshold {threshold:.3g}")
    axes.axhline(floor, color="black", linestyle=":", label=f"noise floor {floor:.3g}")
    axes.set(xlabel="sample", ylabel="SNR, a line for each byte", ylim=(0, None))
    axes.legend(fontsize=8)
    described = wording.traces_of(result.traces, result.origin)
    _save(figure, f"{result.source}: {result.target}, {described}", path)


def _draw(axes: Axes, values: NDArray[np.float64], first: int, colour: str | None) -> None:
    shown = extremes(values, _BUCKETS)
    axes.plot(first + shown, values[shown], color=colour, linewidth=0.7)
    axes.set_xlim(first, first + max(1, len(values) - 1))


def _count_axis(axes: Axes) -> None:
    axes.set(xscale="log", xlabel="traces")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    low, high = axes.get_xlim()
    wide = high > 10 * low
    axes.xaxis.set_minor_formatter(NullFormatter() if wide else StrMethodFormatter("{x:,.0f}"))


def _save(figure: Figure, title: str, path: Path) -> None:
    # The font has few scripts, and a file's name may hold what matplotlib reads as a formula.
    plain = title.encode("latin-1", "replace").decode("latin-1")
    figure.suptitle(plain if len(plain) < 150 else f"...{plain[-147:]}", size=10, parse_math=False)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=130)
    except OSError as error:
        raise LeaklabError(f"Cannot write the plot to {path}: {error.strerror}.") from None
