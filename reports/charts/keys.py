"""The charts of attacks and of the SNR."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from leaklab._results.analysis import SnrResult
from leaklab._results.attacks import AttackResult, CpaResult, TemplateResult
from leaklab._results.details import CorrelationCurves
from leaklab.reports import attack_wording, wording
from leaklab.reports.charts import palette
from leaklab.reports.charts.model import Axis, Chart, Level, Note, Panel, Series, trace

_Attacks = Sequence[tuple[str, AttackResult]]

_PARTS_APART = 4
_COMBINED = ("bits", "products", "reduced")
_AGAINST_TIME = "Correlation against time"
_ROOM_FOR_NUMBERS = 1.1
_FLATTENING = 10


def attack_charts(attacks: _Attacks) -> Iterator[Chart]:
    """Correlations and likelihoods share no axis."""
    for kind, score in ((CpaResult, "Correlation"), (TemplateResult, "Score")):
        if alike := [(name, attack) for name, attack in attacks if isinstance(attack, kind)]:
            yield from _charts(alike, score)


def _is_combined(attack: AttackResult) -> bool:
    return isinstance(attack, CpaResult) and attack.model in _COMBINED


def _charts(attacks: _Attacks, score: str) -> Iterator[Chart]:
    stamp = wording.stamp([attack for _, attack in attacks])
    cpas = [(name, attack) for name, attack in attacks if isinstance(attack, CpaResult)]
    label = "|correlation|" if cpas else "log-likelihood ratio, bits"
    if any(_is_combined(attack) for _, attack in attacks):
        label = "score, from the correlations"
    heights = [np.append(attack.scores, attack.noise_level) for _, attack in attacks]
    y, parts = (
        Axis.around(label, heights, zero=True),
        max(len(attack.parts) for _, attack in attacks),
    )
    yield Chart(
        "guesses",
        f"{score} of every guess",
        "A part of the key is found if its best guess stands clear of the others.",
        stamp,
        Axis("part of the key", -0.6, parts - 0.4, whole=True),
        y,
        [_guesses(name, attack, np.indices(attack.scores.shape)[0]) for name, attack in attacks],
    )
    if curved := [(name, attack, attack.curves) for name, attack in cpas if attack.curves]:
        yield _curve_chart(curved)
    if timed := [
        (name, attack, attack.peak_samples)
        for name, attack in cpas
        if attack.peak_samples is not None and not attack.curves
    ]:
        caption = "Each guess stands at the sample where it correlates most."
        x, panels = (
            _sample_axis([attack for _, attack, _ in timed]),
            [_guesses(*attack) for attack in timed],
        )
        yield Chart("peaks", _AGAINST_TIME, caption, stamp, x, y, panels)
    if ranked := [(name, attack) for name, attack in attacks if attack.ranks]:
        x = Axis.logarithmic(
            "traces",
            [p.traces for _, attack in ranked for p in attack.ranks + attack.repeated_ranks],
        )
        if panels := [
            _history(name, attack) for name, attack in ranked if attack.correlations is not None
        ]:
            y = Axis.around(
                label, [curve.y for panel in panels for curve in panel.series], zero=True
            )
            caption = "The key appears where the right guesses rise over the best wrong ones."
            yield Chart("correlation", f"{score} against traces", caption, stamp, x, y, panels)
        guesses = max(attack.scores.shape[1] for _, attack in ranked)
        y = Axis.logarithmic(
            "rank of the right guess" + (", mean" if len(ranked) > 1 else ""), [1, guesses]
        )
        caption = f"1 is the best rank. Knowing nothing gives a mean of {guesses / 2:g}."
        yield Chart("rank", "Key rank against traces", caption, stamp, x, y, [_ranks(ranked)])
        if (panel := _keys_left(ranked)).series:
            y = Axis.around("keys left, log2", [line.y for line in panel.series], zero=True)
            caption = "The rank of the whole key, which an attacker would search up to."
            yield Chart("keys", "Keys left against traces", caption, stamp, x, y, [panel])


def _sample_axis(results: Sequence[AttackResult | SnrResult]) -> Axis:
    first = min(result.first_sample for result in results)
    return Axis.of_samples(
        "sample", first, max(result.first_sample + result.samples for result in results)
    )


def _best_guesses(attack: AttackResult) -> list[tuple[str, NDArray[np.bool_], int]]:
    """The parts whose best guess is wrong, and the others: a name and a line's number for each."""
    wrong = np.array([(part.rank or 1) > 1 for part in attack.parts])
    right = "best guess" + (", right" if attack.known_key else "")
    return [
        chosen
        for chosen in (("best guess, wrong", wrong, 0), (right, ~wrong, 1))
        if chosen[1].any()
    ]


def _curve_chart(attacks: Sequence[tuple[str, AttackResult, CorrelationCurves]]) -> Chart:
    results, panels = [attack for _, attack, _ in attacks], [_curves(*attack) for attack in attacks]
    heights = [curve.y * _ROOM_FOR_NUMBERS for panel in panels for curve in panel.series]
    y = Axis.around(
        "|correlation|", [*heights, [result.noise_level for result in results]], zero=True
    )
    caption = "The line is the highest of the parts' best guesses, and numbers name those parts."
    if (step := max(curves.samples_per_point for _, _, curves in attacks)) > 1:
        caption += f" Each point is the largest of up to {step:,} samples."
    x, stamp = _sample_axis(results), wording.stamp(results)
    return Chart("peaks", _AGAINST_TIME, caption, stamp, x, y, panels, over_time=True)


def _curves(name: str, attack: AttackResult, curves: CorrelationCurves) -> Panel:
    step = curves.samples_per_point
    middles = np.arange(curves.best.shape[1]) * step + step // 2
    x = attack.first_sample + np.minimum(middles, attack.samples - 1)
    others = Series("all other guesses", x, curves.others.max(axis=0), palette.PALE, filled=True)
    series = [others] + [
        Series(label, x, curves.best[chosen].max(axis=0), (palette.INK, palette.BLUE)[number])
        for label, chosen, number in _best_guesses(attack)
    ]
    notes = [
        Note(int(x[row.argmax()]), float(row.max()), str(number))
        for number, (row, part) in enumerate(zip(curves.best, attack.parts, strict=True))
        if part.above_noise
    ]
    series = [replace(curve, is_trace=True) for curve in series]
    levels = [Level("noise level", attack.noise_level, "dashed")]
    return Panel(name, series, levels, notes, outcome=attack_wording.key_outcome(attack))


def _guesses(name: str, attack: AttackResult, x: NDArray[np.int64]) -> Panel:
    scores, rows = attack.scores, np.arange(len(attack.scores))
    best, is_best = scores.argmax(axis=1), np.zeros(scores.shape, bool)
    is_best[rows, best] = True
    series = [Series("other guesses", x[~is_best], scores[~is_best], palette.GREY, None, "dash")]
    for label, chosen, number in _best_guesses(attack):
        places, (colour, marker) = (rows[chosen], best[chosen]), palette.line(number)
        series.append(Series(label, x[places], scores[places], colour, None, marker, size=1.3))
    levels = (
        [Level("noise level", attack.noise_level, "dashed")] if not _is_combined(attack) else []
    )
    return Panel(name, series, levels, outcome=attack_wording.key_outcome(attack))


def _history(name: str, attack: AttackResult) -> Panel:
    traces = np.array([rank.traces for rank in attack.ranks])
    right, other = np.moveaxis(np.asarray(attack.correlations), 2, 0)
    series = [
        Series("best wrong guess, mean", traces, other.mean(axis=1), palette.SLATE, "dashed"),
        Series("right guess, mean", traces, right.mean(axis=1), palette.BLUE, marker="circle"),
        Series("right guess, weakest", traces, right.min(axis=1), palette.VERMILION, "dotted"),
    ]
    return Panel(name, series, outcome=attack_wording.key_outcome(attack))


def _ranks(attacks: _Attacks) -> Panel:
    curves = []
    for name, attack in attacks:
        mean = "mean over the parts" if len(attacks) == 1 else name
        curves.append((mean, [(point.traces, point.guessing_entropy) for point in attack.ranks]))
        if len(attacks) == 1:
            curves.insert(0, ("worst part", [(p.traces, p.worst_rank) for p in attack.ranks]))
            repeated = [(point.traces, point.guessing_entropy) for point in attack.repeated_ranks]
            curves += [(f"mean of {attack.repeats} attacks", repeated)] if repeated else []
    return _lines(curves)


def _keys_left(attacks: _Attacks) -> Panel:
    rankings = [(name, attack.ranks) for name, attack in attacks]
    if len(attacks) == 1:
        rankings.append((f"mean of {attacks[0][1].repeats} attacks", attacks[0][1].repeated_ranks))
    curves = [
        (name, [(point.traces, point.bits_left) for point in ranks if point.bits_left is not None])
        for name, ranks in rankings
    ]
    return _lines([(name, points) for name, points in curves if points])


def _lines(curves: Sequence[tuple[str, Sequence[tuple[int, float]]]]) -> Panel:
    series = []
    for number, (name, points) in enumerate(curves):
        (x, y), (colour, marker) = np.array(points).T, palette.line(number)
        series.append(Series(name, x, y, colour, marker=marker))
    return Panel("", series)


def snr_chart(result: SnrResult) -> Chart:
    """More lines than a few cannot be told apart, so those are numbered at their peaks."""
    few, series, notes = len(result.snr) <= _PARTS_APART, [], list[Note]()
    threshold, noun = max(peak.threshold for peak in result.peaks), wording.snr_part(result)
    # With few traces for each value, the threshold is so high that it would flatten all else.
    is_in_view = not 0 < _FLATTENING * result.max_snr < threshold
    heights = [result.snr * _ROOM_FOR_NUMBERS, threshold if is_in_view else 0]
    y = Axis.around("SNR", heights, zero=True)
    for part, (row, peak) in enumerate(zip(result.snr, result.peaks, strict=True)):
        line = trace(f"{noun} {part}", result.first_sample, row, palette.line(part + 1)[0])
        series.append(replace(line, in_legend=few))
        if peak.snr > peak.threshold:
            notes.append(Note(peak.sample, peak.snr, str(part)))
    floor = max(peak.noise_floor for peak in result.peaks)
    levels = [Level("threshold", threshold, "dashed"), Level("noise floor", floor, "dotted")]
    outcome = "" if notes else "nothing above noise" if is_in_view else "too few traces to tell"
    detail = f"peak {result.max_snr:.3g}, threshold {threshold:.3g}"
    return Chart(
        "snr",
        f"SNR of the {result.target}",
        f"There is a line for each {noun}, numbered at its peak if that is above the threshold"
        " and there is room.",
        wording.stamp([result]),
        _sample_axis([result]),
        y,
        [
            Panel(
                result.source,
                series,
                levels[not is_in_view :],
                notes,
                outcome=outcome,
                detail=detail,
            )
        ],
        over_time=True,
        subject=f"SNR of the {result.target}",
    )
