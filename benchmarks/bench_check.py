"""What the proof and the default model add to a warm `check`. Prints Markdown."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from measuring import print_table

GADGET = str(Path(__file__).parents[1] / "examples/masked-and")
TURNS = 5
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


def seconds(command: Command) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode > 1 or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return time.perf_counter() - start


def row(title: str, check: Command, other: Command, turns: int, target: float) -> tuple[str, ...]:
    """The two take turns, after a short check that fills the cache."""
    seconds((*check, "-n", "1000"))
    timed = ([seconds(check), seconds(other)] for _ in range(turns))
    ours, theirs = map(statistics.median, zip(*timed, strict=True))
    return title, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}", f"{target:g}"


def main() -> None:
    rows = [
        row(
            f"the gadget on `{build}`, against a t-test under `overwrite`",
            (*_CHECK, GADGET, "--build", build),
            t_test(GADGET, build, "overwrite", 100_000, controls=True),
            TURNS,
            1.5,
        )
        for build in ("plain", "flush")
    ]
    rows += [
        row(
            f"`aes128` on `{build}` under `{model}`, against {AES_TRACES:,} traces",
            (*_CHECK, "aes128", "--build", build, "--model", model),
            t_test("aes128", build, model, AES_TRACES, controls=False),
            1,
            1,
        )
        for build, model in (("plain", "datapath"), ("ise-latency", "datapath"))
    ]
    print_table(("Check", "Seconds", "The other's", "Ratio", "Target"), rows)


if __name__ == "__main__":
    main()
