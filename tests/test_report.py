import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import leaklab
from leaklab.reports import page, plots
from support.kernels import BUILDS, MASKED_AND, write_kernel


def test_the_page(tmp_path):
    kernel = write_kernel(
        tmp_path / "<i>$x$", "lw t0, 0(a0); sw t0, 0(a2); lw t0, 4(a0); sw t0, 4(a2)"
    )
    kernel.write_text(kernel.read_text().replace('"test"', '"<script>alert(1)</script>"'))
    result = leaklab.compare(kernel, tmp_path / "report", traces=3000)
    html = result.report.read_text()
    assert "<script>" not in html
    assert "<i>" not in html
    assert "&lt;script&gt;" in html
    assert "Simulated traces" in html
    assert "http" not in html
    images = re.findall(r'<img src="(.*?)"', html)
    assert images[:4] == [f"t-{build}.png" for build in BUILDS]
    assert all((result.report.parent / name).read_bytes().startswith(b"\x89PNG") for name in images)
    page.require_room(result.report.parent)


def test_a_foreign_page_is_not_replaced(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(leaklab.InputError, match="no leaklab report"):
        leaklab.compare(MASKED_AND, tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"


@given(length=st.integers(2, 100_000), place=st.floats(0, 1), sign=st.sampled_from([1, -1]))
def test_thinning_keeps_a_single_peak(length, place, sign):
    values, peak = np.zeros(length), int(place * (length - 1))
    values[peak] = sign
    kept = plots.extremes(values, 100)
    assert peak in kept
    assert len(kept) <= 200


def test_an_infinite_t_is_drawn_at_the_edge():
    result = replace(leaklab.check(MASKED_AND, traces=1000), t=np.array([0, np.inf, 30.0]))
    axes, limit = Figure().subplots(), plots.common_limit({"one": result})
    plots.draw_t(axes, result, limit)
    assert axes.lines[0].get_ydata().tolist() == [0, limit, 30]
    assert axes.get_ylim() == (-limit, limit)
