"""The lines that live and stored leakage tests share."""

from collections.abc import Mapping

from leaklab._results.base import Verdict
from leaklab._results.statistics import StatisticSummary
from leaklab.reports import wording

_CLASSIC = {
    Verdict.LEAK: "fails",
    Verdict.NO_LEAK_DETECTED: "passes",
    Verdict.INVALID: "not applied",
}


def statistic_lines(
    statistics: Mapping[str, StatisticSummary], classic: Verdict, unit: str
) -> list[str]:
    lines = []
    for name, one in statistics.items() if len(statistics) > 1 else ():
        place = f"{unit} {one.sample}"
        if one.paired_sample is not None:
            place = f"{unit}s {one.paired_sample} and {one.sample}"
        lines.append(
            f"    {name}: max |t| {wording.t_value(one.max_t)} at {place}, "
            f"{wording.counted(one.crossing_samples, unit)} over"
        )
    return [*lines, f"  classic rule (both halves over 4.5): {_CLASSIC[classic]}"]
