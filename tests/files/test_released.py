"""What release 0.1.0 stored still opens, with the values that it read."""

import shutil

import pytest

import leaklab
from support.kernels import ROOT
from support.trace_files import read_all

RELEASED = ROOT.parent / "shared" / "released"
pytestmark = pytest.mark.skipif(
    not RELEASED.is_dir(), reason="the release's files are not in ../shared/released"
)

SETS = {"set.zarr": ((2000, 30), 3_050_924, 2416), "capture.zarr": ((200, 136), 60_931_288, 277)}
RESULTS = {
    "check.leaklab": (lambda r: (r.verdict, r.traces, round(r.max_t, 3)), ("leak", 20000, 117.639)),
    "tvla.leaklab": (
        lambda r: (r.verdict, r.traces, round(abs(r.t).max(), 3)),
        ("leak", 2000, 37.709),
    ),
    "cpa.leaklab": (lambda r: (r.key.hex()[:8], r.scores.shape), ("2b7e1516", (16, 256))),
    "compare.leaklab": (
        lambda r: [build.verdict for build in r.builds.values()],
        ["leak", *["no-leak-detected"] * 3],
    ),
}


@pytest.mark.parametrize("name", SETS)
def test_a_trace_set(name):
    batch = read_all(RELEASED / name)
    assert (batch.samples.shape, batch.samples.sum(), batch.classes.sum()) == SETS[name]
    assert (batch.outputs["z"] == batch.inputs["x"] & batch.inputs["y"]).all()


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_opens_draws_and_is_saved_again(name, tmp_path):
    figures, expected = RESULTS[name]
    result = leaklab.load_result(RELEASED / name)
    assert figures(result) == expected
    assert leaklab.report(RELEASED / name, tmp_path / "page.html").report.stat().st_size > 10_000
    result.save(tmp_path / "again.leaklab")
    assert leaklab.load_result(tmp_path / "again.leaklab") == result


def test_checkpoints_resume(tmp_path, capsys):
    for stored in (RELEASED / "checkpoints").iterdir():
        shutil.copyfile(stored, tmp_path / stored.name)
    options = {"model": "overwrite", "traces": 200_000, "prove": False, "jobs": 1}
    with leaklab.show_progress():
        result = leaklab.check(RELEASED / "my-and", "flush", checkpoint=tmp_path, **options)
    assert "resumed after 200,000 traces" in capsys.readouterr().err
    assert len(list(tmp_path.iterdir())) == 4
    assert (result.verdict, round(result.max_t, 3)) == ("no-leak-detected", 2.99)
