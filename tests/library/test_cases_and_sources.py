"""One job covers all of a manifest's cases, and its output is tied to its sources."""

import shutil
import subprocess

import pytest

import leaklab
from support import firmware
from support.cli import leaklab as command
from support.kernels import CLEAN_COPY, write_kernel

SOURCE = """#include "word.h"
void kernel(const volatile word* x, const word* r, volatile word* y, int mode) {
  if (mode) {
    y[1] = ~x[1];
    y[0] = x[0];
  } else {
    y[0] = x[0];
    y[1] = x[1];
  }
}
void other(const volatile word* x, volatile word* y) { y[0] = x[1]; y[1] = x[0]; OTHER }
"""
ARGS = [
    ("x", "secret", 4),
    ("r", "random", 4),
    ("y", "output", 4),
    ("mode", "integer", None, "value = 0"),
]
CASES = """cases = [
  { name = "inverted", inputs = { mode = 1 } },
  { entry = "other", args = [
    { name = "x", role = "secret", bytes = 4 }, { name = "y", role = "output", bytes = 4 },
  ] },
]"""


def library(folder, extra="", other=""):
    manifest = write_kernel(folder, c=SOURCE, args=ARGS, extra=extra, model=None)
    (folder / "word.h").write_text(f"typedef unsigned word;\n#define OTHER {other}\n")
    return manifest


def test_cases_are_hardened_and_checked_together(tmp_path):
    result = leaklab.harden(library(tmp_path, CASES), output=tmp_path / "out", traces=2000)
    names = ["test", "test, called twice", "test:inverted", "test:2", "test:2, called twice"]
    assert [(trial.name, trial.proof) for trial in result.tested] == [(n, "proved") for n in names]
    assert (result.unreached, result.exported) == ((), ("kernel", "other"))
    again = leaklab.check(result.manifest, traces=2000)
    assert (again.verdict, again.unreached) == ("no-leak-detected", ())


@pytest.mark.parametrize("name", ["harden", "check", "prove"])
def test_a_flaw_in_one_case_fails_them_all(tmp_path, name):
    manifest = library(tmp_path, CASES, "volatile word bare = x[0] ^ x[1];")
    options = ("-o", tmp_path / "out") if name == "harden" else ("--model", "values")
    outcome = command(name, manifest, *options, "--json")
    assert (outcome.code, outcome.json.get("check", outcome.json)["kernel"]) == (1, "test:2")


@pytest.mark.parametrize(
    ("extra", "says"),
    [
        ("cases = [{ inputs = { z = '00' } }]", "[[cases]] number 1: Unknown input 'z'"),
        ("cases = [{ inputs = { x = 5 } }]", "'x' is no integer"),
        ("cases = [{ entry = 'absent' }]", "no source defines the entry 'absent'"),
        ("cases = [{ input = {} }]", "Did you mean 'inputs'?"),
        ("support = ['kernel.c']", "in 'sources' and in 'support'"),
        ("support = ['gone.c']", "'gone.c' was not found"),
        ("return_bytes = { kernal = 0 }", "Did you mean 'kernel'?"),
    ],
)
def test_bad_manifests(tmp_path, extra, says):
    outcome = command("harden", library(tmp_path, extra), "-o", tmp_path / "out")
    assert (outcome.code, says in outcome.err) == (2, True), outcome.err


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    leaklab.harden(library(folder), output=folder / "out", traces=2000)
    return folder


@pytest.fixture
def project(made, tmp_path):
    return shutil.copytree(made, tmp_path / "moved")


@pytest.mark.parametrize("file", ["kernel.c", "word.h", "kernel.toml"])
def test_an_output_whose_sources_have_changed_is_refused(project, file):
    text = (project / file).read_text()
    (project / file).write_bytes(text.replace("\n", "\r\n").encode())
    assert command("check", project / "out", "-n", "1000").code == 0
    (project / file).write_text(text + "\n")
    outcome = command("check", project / "out")
    assert outcome.code == 2
    assert f"{file} has changed" in outcome.err and "harden" in outcome.err


def test_an_output_can_be_shipped_alone_but_not_lose_a_source(project, tmp_path):
    alone = shutil.copytree(project / "out", tmp_path / "alone")
    assert command("check", alone, "-n", "1000").code == 0
    (project / "word.h").unlink()
    assert command("check", project / "out").code == 2


def test_a_failed_run_withdraws_the_old_output(project):
    out, code = project / "out", project / "out/kernel.s"
    assert command("harden", project, "-o", out, "--model", "nonsense").code == 2
    assert command("check", out, "-n", "1000").code == 0
    before = code.stat().st_mtime_ns
    assert command("harden", project, "-o", out, "-n", "10").code == 3
    assert "did not succeed" in command("check", out).err
    done = subprocess.run(
        [firmware.RISCV_GCC.find(), *firmware.TARGET, "-c", code], cwd=out, capture_output=True
    )
    assert (done.returncode, b"out of date" in done.stderr, code.stat().st_mtime_ns) == (
        1,
        True,
        before,
    )
    assert command("harden", project, "-o", out, "-n", "2000").code == 0
    assert command("check", out, "-n", "1000").code == 0


def test_only_its_own_files_are_replaced(project, tmp_path):
    kernel = write_kernel(tmp_path, CLEAN_COPY)
    before = kernel.read_text()
    with pytest.raises(leaklab.InputError, match="not from harden"):
        leaklab.harden(kernel, output=tmp_path)
    assert kernel.read_text() == before
    with pytest.raises(leaklab.InputError, match="what would be repaired"):
        leaklab.harden(project / "out", output=project / "out")
