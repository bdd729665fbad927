"""From a measurement to the figures and caveats that a result carries."""

from collections.abc import Iterator

import numpy as np

from leaklab._results.base import Verdict
from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.statistics import Checkpoint, StatisticSummary
from leaklab.tvla.battery import BIVARIATE, CHI_SQUARED, Battery
from leaklab.tvla.measurement import Measurement


def statistics(measured: Measurement, first: int = 0) -> dict[str, StatisticSummary]:
    """`first` is the number of the first sample that was tested."""
    statistic, summaries = measured.statistic, {}
    if statistic is None:
        return {}
    threshold = measured.threshold
    for name in statistic.names:
        part = statistic.part(name)
        strength = np.abs(part.strongest())
        peak = np.array([strength.argmax()])
        summaries[name] = StatisticSummary(
            max_t=part.max_t,
            sample=first + int(peak[0]),
            paired_sample=first + int(statistic.partners(peak)[0]) if name == BIVARIATE else None,
            crossing_samples=int((strength > threshold).sum()),
            detectable_effect=None if name == CHI_SQUARED else part.detectable_effect(threshold),
        )
    return summaries


def history(measured: Measurement) -> tuple[Checkpoint, ...]:
    return tuple(Checkpoint(**look._asdict()) for look in measured.looks)


def classic_verdict(measured: Measurement) -> Verdict:
    if measured.classic_samples is None or measured.problem:
        return Verdict.INVALID
    return Verdict.LEAK if measured.classic_samples else Verdict.NO_LEAK_DETECTED


def caveats(measured: Measurement, battery: Battery) -> Iterator[Caveat]:
    if measured.statistic is None:
        return
    if min(measured.counts) < battery.advised_traces:
        yield Caveat(
            kind=CaveatKind.SMALL_CLASS,
            text=f"Too few traces: a class has {min(measured.counts):,}, and below "
            f"{battery.advised_traces:,} this test finds only strong leaks and its false-alarm "
            "rate is approximate.",
        )
    if battery.order > 1 and not battery.window:
        yield Caveat(
            kind=CaveatKind.NO_PAIRS,
            text="Each sample was tested alone. Shares that are handled at different times show "
            "only in pairs of samples: test those with --window.",
        )
    if battery.order > 2:
        text = "No test combined more than two different samples."
        yield Caveat(kind=CaveatKind.NO_TRIPLES, text=text)
