"""`make demo` in a fresh clone of the last commit with empty caches, beside the first release's."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from checkouts import RELEASE, clone
from measuring import Run, timed
from tables import Rows, table, write_tables

# Its four builds under one model, and a report. Unlike the release, this proves them too.
_THE_RELEASES_WORK = """
from pathlib import Path
from leaklab.kernels.builds import BUILDS
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.reports import destination, writer
from leaklab.sim.checking import assessment, comparison, examination
from leaklab.sim.simulation import Simulation
from leaklab.tvla.options import TTestOptions
kernel = find_kernel("aes128")
builds = [BUILDS[name] for name in ("plain", "flush", "ise-area", "ise-latency")]
tests = examination.Examination(assessment.Assessment.of(kernel, TTestOptions(traces=1_000_000)))
result = comparison.compare_simulated(Simulation.of(kernel, "overwrite"), builds, tests, None, None)
writer.write_new(result, destination.Destination.checked(Path("out/four")))
"""


@contextmanager
def fresh(commit: str) -> Iterator[tuple[Path, partial[Run]]]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, cache = clone(Path(scratch, "leaklab"), commit), f"{scratch}/cache"
        caches = {"XDG_CACHE_HOME": cache, "LEAKLAB_CACHE_DIR": cache, "YOWASP_CACHE_DIR": cache}
        yield folder, partial(timed, folder=folder, PIP_CACHE_DIR=cache, **caches)


def row(title: str, folder: Path, setup: Run, run: Run, release: float) -> tuple[object, ...]:
    kibibytes = int(subprocess.check_output(["du", "-sk", folder / ".venv"]).split()[0])
    seconds, cpu_seconds = setup.seconds + run.seconds, setup.cpu_seconds + run.cpu_seconds
    figures = setup.seconds, run.seconds, seconds, cpu_seconds, kibibytes * 1024 / 1e6
    return title, *map(round, figures), f"{seconds / release:.2f}"


@table
def demo() -> Rows:
    yield "Work", "Setup, s", "Run, s", "In all, s", "CPU s", "Environment, MB", "Ratio"
    with fresh(RELEASE) as (folder, run):
        setup, work = run("make", "setup"), run("make", "demo")
        release = setup.seconds + work.seconds
        yield row("the release's `make demo`", folder, setup, work, release)
    with fresh("HEAD") as (folder, run):
        setup = run("make", "setup")
        own_cache = str(folder.with_name("own"))
        work = run(".venv/bin/python", "-c", _THE_RELEASES_WORK, LEAKLAB_CACHE_DIR=own_cache)
        yield row("the same work today, with proofs", folder, setup, work, release)
        yield row("today's `make demo`", folder, setup, run("make", "demo"), release)


if __name__ == "__main__":
    write_tables()
