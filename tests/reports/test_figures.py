"""Figures and tables for papers and notebooks."""

import csv
import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import image, pyplot
from matplotlib.figure import Figure

import leaklab
from leaklab import Verdict
from leaklab.analysis.moments import Moments
from leaklab.reports.charts import palette, thinning
from leaklab.reports.ci.files import case_of
from leaklab.reports.ci.junit import junit
from leaklab.reports.paper import exports, latex
from leaklab.reports.tables import Table
from leaklab.tvla.higher_order import pair_test
from support import synthetic
from support.reports import AWKWARD, awkward_check, comparison, stored


def new_axes(count=1):
    return Figure().subplots(count)


@given(length=st.integers(2, 1_000_000), place=st.floats(0, 1), sign=st.sampled_from([1, -1]))
def test_thinning_keeps_a_single_peak(length, place, sign):
    values, peak = np.zeros(length), int(place * (length - 1))
    values[peak] = sign
    kept = thinning.extremes(values, 100)
    assert peak in kept
    assert len(kept) <= 202
    cells, step = thinning.pooled(np.abs(values)[None], 100)
    assert cells[0, peak // step] == 1


def test_one_sample_in_a_million_is_drawn_and_ringed():
    t = np.zeros(1_000_000)
    t[654_321] = -9
    axes = replace(stored()[0], t=t).plot(ax=new_axes())
    line, rings = axes.lines[:2]
    assert len(line.get_xdata()) < 2000
    assert [654_321, -9] in line.get_xydata().tolist()
    assert rings.get_xydata().tolist() == [[654_321, -9]]


def test_infinite_t_is_drawn_at_the_edge_and_constant_samples_at_zero():
    axes = stored()[0].plot(ax=new_axes())
    drawn = axes.lines[0].get_ydata()
    assert drawn[100] == axes.get_ylim()[1] > drawn[70] > 10
    assert not drawn[150:160].any()
    assert "infinite" in [text.get_text().strip() for text in axes.get_legend().get_texts()]


def test_the_mean_trace_and_the_map_of_pairs():
    result = stored()[0]
    assert result.mean[[100, 150]].tolist() == [0.5, 7]
    distance, sample = np.unravel_index(result.pairs.values.argmax(), result.pairs.values.shape)
    assert (sample - distance - 1, sample) == (200, 207)
    assert result.pairs.values.max() == pytest.approx(result.statistics["bivariate"].max_t)


def test_a_large_map_keeps_its_strongest_pair():
    samples, classes = synthetic.rng().normal(size=(200, 2100)), np.arange(200, dtype="u1") % 2
    samples[:, 2099] += 5 * samples[:, 2030] * classes
    moments = Moments(2, 2, 70)
    moments.add(synthetic.TraceBatch(0, samples, classes))
    compared, _, pairs = pair_test(moments)
    assert pairs.values.shape == (35, 1050)
    assert pairs.values[(69 - 1) // 2, 2099 // 2] == pytest.approx(np.abs(compared.t).max())


def test_the_course_of_the_correlation_ends_at_the_scores():
    attack = stored()[1]
    right = attack.scores[np.arange(16), list(synthetic.KEY)]
    np.testing.assert_array_equal(attack.correlations[-1, :, 0], right)
    np.testing.assert_array_equal(attack.correlations[-1, :, 1], np.sort(attack.scores)[:, -2])
    assert attack.peak_samples[np.arange(16), list(synthetic.KEY)].tolist() == list(range(16))


def test_the_best_guesses_are_drawn_over_the_envelope_of_the_others():
    attack = stored()[1]
    axes = attack.plot("peaks", ax=new_axes())
    (envelope,) = axes.collections
    runner_up = max(part.runner_up for part in attack.parts)
    assert envelope.get_paths()[0].vertices[:, 1].max() == pytest.approx(runner_up, rel=1e-4)
    scores = [part.score for part in attack.parts]
    np.testing.assert_allclose(axes.lines[0].get_ydata()[:16], scores, rtol=1e-4)
    older = replace(attack, curves=None).plot("peaks", ax=new_axes())
    assert older.lines[1].get_xydata().tolist() == [[n, score] for n, score in enumerate(scores)]


def test_the_legend_covers_no_sample():
    axes = comparison().builds["plain"].plot(ax=new_axes())
    assert axes.get_legend().get_window_extent().y1 < axes.bbox.y0


def test_a_long_name_never_costs_a_verdict_its_words():
    weak = replace(stored()[0], source="folder/" * 40, verdict=Verdict.NO_LEAK_DETECTED, max_t=2)
    title = weak.plot(ax=new_axes()).get_title("left").replace("\n", " ")
    assert "no leak detected (only 1,000 traces)" in title


def test_plots_go_on_the_axes_given():
    result, each = comparison(), new_axes(5)
    assert result.plot(ax=each) == list(each)
    for axes, build in zip(each, result.builds.values(), strict=True):
        np.testing.assert_array_equal(axes.lines[0].get_ydata(), build.t)
        assert axes.get_ylim() == each[0].get_ylim()
        assert "Simulated" in axes.texts[-1].get_text()
    assert len(result.plot(ax=new_axes()).get_legend().get_texts()) == 5 + 2
    points = [line.get_xdata()[0] for line in result.plot("cost", ax=new_axes()).lines]
    assert sorted(points) == sorted(check.cycles for check in result.builds.values())
    with pytest.raises(leaklab.InputError, match="5 panels"):
        result.plot(ax=new_axes(2))
    with pytest.raises(leaklab.InputError, match="traces"):
        result.plot("rank", ax=new_axes())


def test_without_axes_a_figure_is_made():
    axes = stored()[2].plot()
    assert axes.figure is pyplot.gcf()
    assert len(axes.lines) == 16 + 2
    pyplot.close()


def test_results_display_themselves():
    assert "data:image/png;base64,iVBOR" in stored()[1]._repr_html_()
    assert "proved" in comparison().proofs["flush"]._repr_html_()
    assert comparison().builds["plain"].leaks[0]._repr_html_() is None


def test_shades_darken_steadily_so_that_greyscale_keeps_them():
    channels = np.array([list(bytes.fromhex(colour[1:])) for colour in palette.SHADES])
    assert (np.diff(channels @ [0.2126, 0.7152, 0.0722]) < 0).all()
    assert palette.shades([0, -6, 6.01, np.inf], 6).tolist() == [0, 2, 3, 6]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A report with awkward names, written over an older one."""
    folder = tmp_path_factory.mktemp("report")
    leaklab.report(stored()[2], folder / "index.html")
    (folder / "figures").mkdir()
    for name in ("snr.png", "mine.png"):
        (folder / "figures" / name).touch()
    leaklab.report(awkward_check(), folder)
    return folder


def test_the_files_of_a_report(folder):
    names = {f"{a}.{b}" for a in ("t", "traces", "mean") for b in ("png", "svg", "pdf", "csv")}
    assert {path.name for path in (folder / "figures").iterdir()} == names | {"mine.png"}
    assert image.imread(folder / "figures/t.png").shape[1] == 3.4 * 300
    pdf = (folder / "figures/t.pdf").read_bytes()
    assert b"/MediaBox [ 0 0 244.8" in pdf
    assert b"/Type3" not in pdf
    for svg in folder.glob("figures/*.svg"):
        root = ElementTree.parse(svg).getroot()
        assert "Simulated traces" in "".join(root.itertext())
        assert "=1+1 </scrip" in "".join(root.itertext())
        assert not [element for element in root.iter() if element.tag.endswith(("script", "img"))]
    assert all("Simulated" in path.read_text() for path in folder.glob("tables/*"))


def test_the_csv_has_every_value_and_no_formula(folder):
    rows = list(csv.DictReader(io.StringIO((folder / "figures/t.csv").read_text())))
    t = [float(row["t"]) for row in rows if row["series"] == "t"]
    np.testing.assert_allclose(t, comparison().builds["plain"].t, rtol=1e-9)
    assert {row["origin"] for row in rows} == {"simulated"}
    for path in folder.glob("*/*.csv"):
        cells = [cell for row in csv.reader(io.StringIO(path.read_text())) for cell in row]
        assert not [cell for cell in cells if cell.startswith("=")]
    assert rows[0]["panel"].startswith("'=1+1 </script>")


def test_markup_is_escaped(folder):
    assert latex.text("[a_b] & 5% --$\\{#}~^<é漢\n") == (
        r"{[}a\_b{]} \& 5\% -{}-\$\textbackslash{}\{\#\}\textasciitilde{}\textasciicircum{}"
        r"\textless{}é(U+6F22) "
    )
    assert exports.markdown_text("a|b\n<i>[x](y) *z*") == r"a\|b \<i\>\[x\](y) \*z\*"
    for name, separator, skip in (("leaks.md", " | ", "|"), ("leaks.tex", " & ", "    ")):
        lines = (folder / "tables" / name).read_text().splitlines()
        rows = [line for line in lines if line.startswith(skip) and "rule" not in line]
        assert {row.count(separator) for row in rows} == {6}
    case = ElementTree.fromstring(junit([case_of(awkward_check())])).find("*/testcase")
    assert AWKWARD.replace("\x1b", "?") in case.get("name")


def test_a_long_latex_table_goes_on_over_further_pages():
    rows = [(f"row {number}", "word " * 20) for number in range(200)]
    text = latex.table(Table("leaks", "Leaks", ("A", "B"), rows, range(0), "Simulated traces"))
    assert re.findall(r"row (\d+)", text) == list(map(str, range(200)))
    assert (text.count(r"\begin{longtable}"), text.count(r"\label")) == (1, 1)
    assert text.count("Simulated traces") == 2, "on the first page, and on the others"
