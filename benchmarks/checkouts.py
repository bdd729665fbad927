"""Clones of this project, and the time that a command takes in one."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from tables import ROOT, UnavailableError

RELEASE = "a2dc7de"

# They would hand a clone this make's options, or objects that were compiled earlier.
_LEFT_OUT = ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "CMAKE_CXX_COMPILER_LAUNCHER")


class Time(NamedTuple):
    seconds: float
    cpu_seconds: float


def clone(folder: Path, commit: str) -> Path:
    known = subprocess.run(["git", "rev-parse", "--verify", commit], cwd=ROOT, capture_output=True)
    if known.returncode:
        raise UnavailableError(f"This checkout's history lacks {commit}.")
    timed("git", "clone", "--no-checkout", str(ROOT), str(folder))
    timed("git", "checkout", known.stdout.decode().strip(), folder=folder)
    return folder


def timed(*command: str, folder: Path = ROOT, **variables: str) -> Time:
    """With all its children. A `check` may end in 1, for a leak."""

    def clocks() -> Time:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return Time(time.perf_counter(), usage.ru_utime + usage.ru_stime)

    inherited = {name: value for name, value in os.environ.items() if name not in _LEFT_OUT}
    start = clocks()
    done = subprocess.run(
        command, cwd=folder, env=inherited | variables, capture_output=True, text=True
    )
    end = clocks()
    is_leak = done.returncode == 1 and "check" in command and "Traceback" not in done.stderr
    if done.returncode and not is_leak:
        sys.exit(done.stderr)
    return Time(end.seconds - start.seconds, end.cpu_seconds - start.cpu_seconds)
