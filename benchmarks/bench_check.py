"""A warm `check`: beside the first release's, and beside a t-test alone."""

import statistics
import sys
from functools import partial

from checkouts import RELEASE, clone
from measuring import timed
from tables import ROOT, Rows, table, write_tables

GADGET = "examples/masked-and"
TURNS = 9
AES_TRACES = 3_000_000

_CHECK = (sys.executable, "-m", "leaklab", "check")
_T_TEST = """
import sys
from leaklab.sim.checking.assessment import Assessment
from leaklab.kernels import builds
from leaklab.kernels.compile import compiler
from leaklab.kernels.manifest import catalogue
from leaklab.sim import models, target
from leaklab.tvla.measurement import measure
from leaklab.tvla.options import TTestOptions
name, build, model, traces, controls = sys.argv[1:]
kernel, build = catalogue.find_kernel(name), builds.find_build(build)
tested = target.prepare(compiler.compile_kernel(kernel), build, models.find_model(model), "sliced")
test = Assessment.of(kernel, TTestOptions(traces=traces))
if controls == "True":
    test.with_controls(tested)
else:
    measure(tested.source(test.design), int(traces), 5, jobs=test.jobs, description="")
"""

Command = tuple[str, ...]


def t_test(kernel: str, build: str, model: str, traces: int, *, controls: bool) -> Command:
    return sys.executable, "-c", _T_TEST, kernel, build, model, str(traces), str(controls)


def in_turns(check: Command, other: Command, turns: int) -> tuple[str, ...]:
    """After a short check that fills the cache."""
    timed(*check, "-n", "1000")
    pairs = ([timed(*check).seconds, timed(*other).seconds] for _ in range(turns))
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    return f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}"


@table
def start_up() -> Rows:
    release = ROOT / "build" / f"release-{RELEASE}"
    if not release.exists():
        clone(release, RELEASE)
    timed("make", "setup", folder=release)
    # The first turn fills the caches, Python's too.
    check = partial(timed, ".venv/bin/leaklab", "check", GADGET, PYTHONDONTWRITEBYTECODE="")
    runs = [(check(folder=ROOT), check(folder=release)) for _ in range(1 + TURNS)][1:]
    yield "Time", "Seconds", "The release's", "Ratio", "Target"
    for title, kind in (("on the clock", "seconds"), ("of the processors", "cpu_seconds")):
        ours, theirs = (
            statistics.median(getattr(run, kind) for run in side)
            for side in zip(*runs, strict=True)
        )
        yield title, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}", "0.5"


@table
def beside_a_t_test() -> Rows:
    yield "Check", "Against", "Seconds", "The other's", "Ratio"
    for build in ("plain", "flush"):
        other = t_test(GADGET, build, "overwrite", 100_000, controls=True)
        figures = in_turns((*_CHECK, GADGET, "--build", build), other, TURNS)
        yield f"the gadget on `{build}`", "its t-test and controls under `overwrite`", *figures
    for build in ("plain", "ise-latency"):
        other = t_test("aes128", build, "datapath", AES_TRACES, controls=False)
        figures = in_turns((*_CHECK, "aes128", "--build", build), other, 1)
        yield f"`aes128` on `{build}`", f"{AES_TRACES:,} traces under `datapath`", *figures


if __name__ == "__main__":
    write_tables()
