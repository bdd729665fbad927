"""Several results in one report: their names, their sources and their labels."""

import csv
import itertools
from dataclasses import replace

import matplotlib
import pytest
from matplotlib.figure import Figure

import leaklab
from leaklab._results.proofs import ProofVerdict
from leaklab.reports.charts import charts_of, palette
from leaklab.reports.charts.styling import Style
from leaklab.reports.contents import gather
from leaklab.reports.headline import headline
from leaklab.reports.html import listing
from leaklab.reports.paper.figures import layout
from support import cli
from support.kernels import CLEAN_COPY, write_kernel
from support.reports import Page, comparison, on_the_buses, stored


def labels(*results):
    return [test.label for test in gather(results).tests]


def in_folder(check, folder, **changes):
    platform = replace(check.platform, manifest=f"/project/{folder}/kernel.toml")
    return replace(check, platform=platform, **changes)


def test_each_result_stands_beside_its_own_source(tmp_path):
    body = "lw t0, 0(a0)\nsw t0, 0(a2)\nlw t1, 0(a1)\nsw t1, 4(a2)\nlw t0, 4(a0)\nsw t0, 4(a2)"
    results = [
        leaklab.check(write_kernel(tmp_path, text), model="overwrite", traces=2000, jobs=1)
        for text in (body, f"nop\n# a comment\n{body}")
    ]
    assert labels(*results) == ["plain, source version 1", "plain, source version 2"]
    files = listing.files_of(gather(results).tests)
    assert [file.version for file in files] == [1, 2]
    for file, result in zip(files, results, strict=True):
        assert [test.result for test in file.tests] == [result]
        marked = [line.text for line in file.lines if line.shade >= palette.FIRST_LEAKING_SHADE]
        assert marked == ["lw t0, 4(a0)"]
    (shared,) = listing.files_of(gather([comparison()]).tests)
    assert (shared.version, len(shared.tests)) == (None, 5)


def test_an_edit_that_moves_every_line_far_is_another_version(tmp_path):
    results = [
        leaklab.check(write_kernel(tmp_path, "\n" * blank + CLEAN_COPY), traces=2000, jobs=1)
        for blank in (10, 60)
    ]
    assert not results[0].code.lines.keys() & results[1].code.lines.keys()
    assert labels(*results) == ["plain, source version 1", "plain, source version 2"]
    assert [file.version for file in listing.files_of(gather(results).tests)] == [1, 2]


def test_the_listing_marks_no_line_for_the_leak_of_the_next():
    result = on_the_buses()
    assert any(result.code.sources[result.code.steps[x.cycle]] != x.source for x in result.leaks)
    cells = listing.worst_of_lines(gather([result]).tests[0])
    marked = {line for line, cell in cells.items() if cell.shade >= palette.FIRST_LEAKING_SHADE}
    assert marked == {leak.source for leak in result.leaks}


def test_where_timing_varies_the_listing_marks_only_traced_leaks():
    plain = comparison().builds["plain"]

    def marked(**changes):
        check = replace(plain, leaks=plain.leaks[:1], **changes)
        cells = listing.worst_of_lines(gather([check]).tests[0])
        return {line for line, cell in cells.items() if cell.shade >= palette.FIRST_LEAKING_SHADE}

    assert marked(engine="verilator", constant_time=False) == {plain.leaks[0].source}
    assert len(marked(engine="verilator")) > 1


def test_names_say_what_differs():
    plain, (test, attack, _) = comparison().builds["plain"], stored()
    assert plain.platform.manifest.endswith("masked-and/kernel.toml")
    hardened = in_folder(plain, "out/hardened", elf_sha256="0" * 64, cycles=99)
    assert labels(plain, hardened) == ["plain, masked-and", "plain, hardened"]
    older = [replace(check, platform=None) for check in (plain, hardened)]
    assert labels(*older) == [f"plain, {plain.cycles} cycles", "plain, 99 cycles"]
    assert labels(plain, replace(plain, order=2)) == ["plain, order 1", "plain, order 2"]
    assert labels(plain, replace(plain, core="area")) == ["plain", "plain, on area"]
    assert labels(plain, replace(plain, weights={"memory": 0})) == ["plain", "plain, memory x0"]
    assert labels(replace(test, order=1), test) == ["t.zarr, order 1", "t.zarr, order 2"]
    assert labels(plain, replace(plain, proof=ProofVerdict.NOT_RUN)) == ["plain", "plain, no proof"]
    assert labels(plain, plain) == ["plain (1)", "plain (2)"]
    attacks = gather([attack, replace(attack, order=2)]).attacks
    assert [name for name, _ in attacks] == ["a.zarr, order 1", "a.zarr, order 2"]


def test_a_sentence_names_the_few_results_that_it_is_about():
    plain = comparison().builds["plain"]
    (statement,) = headline(gather([plain, replace(plain, order=2)]))
    assert statement.text == "'plain, order 1' and 'plain, order 2' leak."
    by_proof = replace(plain, t_test=leaklab.Verdict.NO_LEAK_DETECTED)
    assert headline(gather([plain] * 5 + [by_proof]))[0].text == "6 of the tests leak."


def test_every_figure_has_the_title():
    for result in (comparison(), *stored()):
        for chart in charts_of(gather([result], ["Board A"])):
            names = (entry.name for entry in chart.legend())
            texts = [layout._stamp(chart, 99), *(panel.title for panel in chart.panels), *names]
            assert "Board A" in " ".join(texts), chart.name


def test_a_quiet_map_of_pairs_is_not_called_a_leak():
    def outcome(result):
        (chart,) = (chart for chart in charts_of(gather([result])) if chart.kind == "pairs")
        return chart.panels[0].outcome

    test = stored()[0]
    assert outcome(test) == "leak"
    quiet = replace(test.pairs, values=0 * test.pairs.values.clip(0, 1))
    assert outcome(replace(test, pairs=quiet)) == "leak, but in no pair"


def test_a_threshold_far_above_the_snr_does_not_flatten_it():
    snr = stored()[2]
    few = replace(snr, peaks=tuple(replace(peak, threshold=2e11) for peak in snr.peaks))
    axes = few.plot(ax=Figure().subplots())
    assert axes.get_ylim()[1] < 2 * snr.max_snr
    titles = axes.get_title("left") + axes.get_title("right")
    assert "too few traces to tell" in titles
    assert "threshold 2e+11" in titles


def test_stored_traces_are_named_by_the_end_of_their_path():
    test = stored()[0]
    long = replace(test, source="/data/lab/monday/fixed.npy against /data/lab/monday/random.npy")
    assert (
        long.plot(ax=Figure().subplots())
        .get_title("left")
        .startswith("fixed.npy against random.npy: leak")
    )
    days = [replace(test, source=f"/data/lab/{day}/set.zarr") for day in ("monday", "friday")]
    assert labels(*days) == ["monday/set.zarr", "friday/set.zarr"]


@pytest.mark.parametrize("count", [3, 12])
def test_labels_of_equal_costs_do_not_overprint(count):
    plain = comparison().builds["plain"]
    results = [
        in_folder(plain, f"hardened-with-a-long-name-{n}", cycles=900 + n) for n in range(count - 1)
    ]
    (chart,) = (chart for chart in charts_of(gather([plain, *results])) if chart.kind == "cost")
    with matplotlib.rc_context(layout._STYLE):
        figure = Figure((layout.COLUMN_INCHES, layout.height_of(chart)), layout="constrained")
        (axes,) = layout.lay_out(figure, chart, layout.COLUMN_INCHES)
        figure.draw_without_rendering()
        boxes = [text.get_window_extent() for text in axes.texts]
    assert len(boxes) == count
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))
    assert all(axes.bbox.contains(*box.min) and axes.bbox.contains(*box.max) for box in boxes)


def test_a_figure_takes_a_title_a_time_axis_and_a_threshold():
    result = stored()[0]
    axes = result.plot(ax=Figure().subplots(), title="Board A", sample_rate=4e6, threshold=50)
    assert axes.get_title("left").startswith("Board A: leak")
    assert axes.get_xlabel() == "time in µs"
    ticks = dict(zip(axes.get_xticks(), axes.get_xticklabels(), strict=True))
    assert ticks[80].get_text() == "20"
    levels = [line.get_ydata()[0] for line in axes.lines if line.get_linestyle() in ("--", ":")]
    assert levels == [50, -50]
    assert axes.get_ylim()[1] > 50


@pytest.mark.parametrize(
    ("build", "chosen", "keeps_its_own"),
    [("plain", 4.5, False), ("plain", 10**4, True), ("flush", 1, True), ("flush", 6, False)],
)
def test_a_chosen_threshold_never_contradicts_the_verdict(build, chosen, keeps_its_own):
    check = comparison().builds[build]
    (panel,) = charts_of(gather([check]), Style(threshold=chosen))[0].panels
    assert [level.value for level in panel.levels] == [check.threshold] * keeps_its_own + [chosen]
    assert (check.max_t > panel.series[0].alarm) == (check.verdict == "leak")


def test_the_command_takes_them_too_and_changes_no_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "save", lambda *_, **__: None)
    stored()[0].save(file := tmp_path / "t.leaklab")
    style = ("--title", "Board A", "--sample-rate", "4M", "--threshold", "1000")
    assert "Board A leaks." in cli.leaklab("report", file, "-o", tmp_path / "r", *style).out
    assert "chosen threshold 1000" in Page((tmp_path / "r/index.html").read_text()).text
    with (tmp_path / "r/figures/t.csv").open(encoding="utf-8") as rows:
        assert list(csv.DictReader(rows))[80]["time in µs"] == "20"


@pytest.mark.parametrize(
    "wrong",
    [{"title": ["a", "b"]}, {"title": " "}, {"sample_rate": 0}, {"threshold": float("nan")}],
)
def test_a_wrong_style_is_refused(wrong, tmp_path):
    with pytest.raises(leaklab.InputError, match="Give "):
        leaklab.report(stored()[0], tmp_path / "r.html", **wrong)
    assert not list(tmp_path.iterdir())
