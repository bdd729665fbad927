"""Each plot as data, which the page, matplotlib and the CSV files all draw from."""

from collections import Counter
from dataclasses import replace

from leaklab.reports.charts import keys, leakage, overview
from leaklab.reports.charts.model import Chart
from leaklab.reports.charts.styling import Style
from leaklab.reports.contents import MOST_DETAILED, Contents


def charts_of(contents: Contents, style: Style | None = None) -> list[Chart]:
    """From the second of a kind, names are numbered."""
    tests, seen, charts = contents.detailed, Counter[str](), []
    for chart in (
        *leakage.t_charts(tests, tests),
        *leakage.statistic_charts(tests),
        *overview.cost_charts(tests),
        *overview.history_charts(tests),
        *leakage.pair_charts(tests),
        *leakage.mean_charts(tests),
        *keys.attack_charts(contents.attacks[:MOST_DETAILED]),
        *map(keys.snr_chart, contents.snrs),
        *leakage.t_charts(
            contents.controls[:MOST_DETAILED], tests, "controls", "The controls' t against time"
        ),
    ):
        seen[chart.kind] += 1
        subject = chart.subject or _subject(contents, chart)
        charts.append(replace(chart, number=seen[chart.kind], subject=subject))
    return charts if style is None else list(map(style.applied_to, charts))


def _subject(contents: Contents, chart: Chart) -> str:
    """Among several results or kernels, each one's own name says that."""
    is_one = len(contents.results) == 1 and len({test.kernel for test in contents.tests}) <= 1
    names = [*(panel.title for panel in chart.panels), *(entry.name for entry in chart.legend())]
    return contents.title if is_one and contents.title not in names else ""
