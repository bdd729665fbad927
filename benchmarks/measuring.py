"""What the benchmarks share."""

import json
import os
import platform
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from tables import ROOT

# They would hand a clone this make's options, or objects that were compiled earlier.
_LEFT_OUT = ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "CMAKE_CXX_COMPILER_LAUNCHER")


class Run(NamedTuple):
    output: str
    seconds: float
    cpu_seconds: float
    megabytes: float


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def peak_megabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def timed(*command: str, folder: Path = ROOT, **variables: str) -> Run:
    """With all its children. It must succeed, or at least end in a verdict.

    A child's peak memory starts from its parent's, so measure that while the parent is small.
    """
    inherited = {name: value for name, value in os.environ.items() if name not in _LEFT_OUT}
    with tempfile.TemporaryFile("w+") as errors:
        start, pipes = time.perf_counter(), {"stdout": subprocess.PIPE, "stderr": errors}
        with subprocess.Popen(
            command, cwd=folder, env=inherited | variables, text=True, **pipes
        ) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds, code = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        has_verdict = output and ("--json" in command or ("check" in command and code == 1))
        if code and not has_verdict:
            errors.seek(0)
            sys.exit(f"`{shlex.join(command)}` failed:\n{errors.read()}")
    return Run(output, seconds, usage.ru_utime + usage.ru_stime, peak_megabytes(usage))


def timed_command(*words: str) -> tuple[dict[str, Any], float, float]:
    """A whole `leaklab` command's JSON, CPU seconds and peak megabytes."""
    run = timed(sys.executable, "-m", "leaklab", *words, "--json")
    return json.loads(run.output), run.cpu_seconds, run.megabytes
