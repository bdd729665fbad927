"""Stored and captured traces are real, and their test knows where a public value shows."""

import pytest

import leaklab
from support.declassifying import LEAKY_COPY, SAFE_COPY, UNMASK_BIT, branching, in_assembly

MARKED = f"{UNMASK_BIT}\nLEAKLAB_DECLASSIFY(t0)\nneg t0, t0; sw t0, 0(a3); li t0, 0; li t1, 0\n"
APART = "sw zero, -4(sp);" + "nop; " * 12
REFERENCE = "def reference(x, k): return {'y': k, 'out': bytes([255 * (x[0] & 1)]) * 4}"


@pytest.mark.parametrize(("copy", "verdict"), [(SAFE_COPY, "invalid"), (LEAKY_COPY, "leak")])
@pytest.mark.parametrize("origin", ["simulate", pytest.param("acquire", marks=pytest.mark.long)])
def test_only_a_crossing_elsewhere_is_a_leak(tmp_path, origin, copy, verdict):
    kernel, path = (
        in_assembly(tmp_path, MARKED + APART + copy, reference=REFERENCE),
        tmp_path / "set.zarr",
    )
    board = {"board": "virtual"} if origin == "acquire" else {}
    made = getattr(leaklab, origin)(kernel, output=path, traces=600, **board)
    assert any("declassifies" in note for note in made.notes)
    result = leaklab.ttest(path)
    assert result.verdict == verdict
    assert verdict == "leak" or "declassifies" in result.reason


def test_after_a_declassified_branch_no_crossing_is_a_leak(tmp_path):
    leaklab.simulate(branching(tmp_path, SAFE_COPY), output=tmp_path / "set.zarr", traces=600)
    assert leaklab.ttest(tmp_path / "set.zarr").verdict == "invalid"


def test_a_value_that_never_varies_changes_nothing(tmp_path):
    rare = "lw t0, 0(a0); lw t1, 0(a1); and t0, t0, t1; seqz t1, t1; seqz t0, t0; and t0, t0, t1"
    body = f"{rare}\nLEAKLAB_DECLASSIFY(t0)\n{APART}{SAFE_COPY}"
    made = leaklab.simulate(in_assembly(tmp_path, body), output=tmp_path / "set.zarr", traces=600)
    assert not made.notes


@pytest.mark.long
def test_a_comparison_on_a_board_blames_no_build_for_the_public_value(tmp_path):
    kernel = in_assembly(tmp_path, MARKED + APART + LEAKY_COPY, reference=REFERENCE)
    builds = leaklab.compare(kernel, board="virtual", traces=600).builds
    assert (builds["plain"].verdict, builds["flush"].verdict) == ("leak", "invalid")
