"""`harden`, `rewrite`, the builds and the lint keep to what is declassified."""

import pytest

import leaklab
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from support.declassifying import (
    BRANCH_REFERENCE,
    LEAKY_COPY,
    THREE_BYTES,
    UNMASK,
    branching,
    in_c,
)
from support.kernels import PROTECTED_BUILDS
from support.tiers import case, every

FEW = {"traces": 4000}


@pytest.mark.parametrize(
    ("command", "build", "model"),
    [
        ("harden", "plain", "datapath"),
        case("harden", "ise-area", "datapath", long=True),
        case("rewrite", "ise-latency", "overwrite", long=True),
    ],
)
def test_the_code_behind_both_outcomes_is_repaired(tmp_path, command, build, model):
    kernel = branching(tmp_path, LEAKY_COPY, LEAKY_COPY.replace("t2", "t4"), model=model)
    result = getattr(leaklab, command)(kernel, build, output=tmp_path / "out", **FEW)
    assert (result.verdict, result.unreached) == ("no-leak-detected", ())
    assert "leaklab_declassify_t0_4" in (tmp_path / "out/kernel.s").read_text()
    again = leaklab.prove(tmp_path / "out", build)
    assert (again.verdict, again.unreached) == ("proved", ())
    assert [found.bits for found in again.declassified] == [1]


@pytest.mark.parametrize(
    ("marker", "key"),
    [
        case("LEAKLAB_DECLASSIFY_BUFFER(out, 3);", "", long=True),
        case("", 'declassify = [{ writes = "unmask" }]', long=True),
    ],
)
def test_a_ciphertext_stays_public_in_the_library(tmp_path, marker, key):
    body = f"unmask(x, out); {marker} out[3] = 0; for (int i = 0; i < 8; i++) y[i] = k[i];"
    kernel = in_c(tmp_path, body, UNMASK, extra=key, model="datapath")
    assert leaklab.harden(kernel, output=tmp_path / "out", **FEW).verdict == "no-leak-detected"
    again = leaklab.prove(tmp_path / "out")
    assert (again.verdict, again.declassified[0].bits) == ("proved", 24)


@pytest.mark.parametrize("build", every(2, PROTECTED_BUILDS))
def test_a_build_protects_both_outcomes(tmp_path, build):
    kernel = branching(tmp_path, LEAKY_COPY, reference=BRANCH_REFERENCE)
    assert leaklab.prove(kernel, build).verdict == "proved"


def test_the_lint_looks_behind_both_outcomes(tmp_path):
    misuse = "lw t2, 0(a1); sec.sw t2, a2, 0, 0; sec.lw t2, a2, 0, 1; sw t2, 0(a2)"
    for sides in ((misuse, ""), ("", misuse)):
        kernel = branching(tmp_path, *sides, extra="caller_sets_seeds = true")
        assert [finding.rule for finding in leaklab.lint(kernel).findings] == ["seed-mismatch"]


def test_a_marker_adds_no_instruction(tmp_path):
    def size(marker):
        body = f"unsigned v = x[3] ^ x[7]; {marker} out[3] = v; {THREE_BYTES}"
        return compile_kernel(find_kernel(in_c(tmp_path, body))).code_bytes

    assert size("LEAKLAB_DECLASSIFY(v);") == size("")
