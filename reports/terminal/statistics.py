"""The lines that live and stored leakage tests share."""

from leaklab._results.analysis import TvlaResult
from leaklab._results.base import Verdict
from leaklab._results.simulation import CheckResult
from leaklab.reports import wording

_CLASSIC = {
    Verdict.LEAK: "fails",
    Verdict.NO_LEAK_DETECTED: "passes",
    Verdict.INVALID: "not applied",
}


def statistic_lines(result: CheckResult | TvlaResult, unit: str) -> list[str]:
    if not result.threshold:
        return []
    found = result.traces_to_detection
    lines = [
        f"  max |t| {wording.t_value(result.max_t)} against a threshold of "
        f"{wording.t_value(result.threshold)}" + (f", crossed by {found:,} traces" if found else "")
    ]
    for name, statistic in result.statistics.items() if len(result.statistics) > 1 else ():
        place = f"{unit} {statistic.sample}"
        if statistic.paired_sample is not None:
            place = f"{unit}s {statistic.paired_sample} and {statistic.sample}"
        lines.append(
            f"    {name}: max |t| {wording.t_value(statistic.max_t)} at {place}, "
            f"{wording.counted(statistic.crossing_samples, unit)} over"
        )
    return [*lines, f"  classic rule (both halves over 4.5): {_CLASSIC[result.classic_verdict]}"]
