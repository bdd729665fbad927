"""What the benchmarks share."""

import json
import os
import platform
import resource
import subprocess
import sys
from pathlib import Path
from typing import Any


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def peak_megabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def output_and_peak(*arguments: str) -> tuple[str, float]:
    """Runs Python, and also gives its peak resident megabytes.

    A child's peak starts from its parent's, so call this while the parent is small.
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, *arguments], text=True, **pipes) as process:
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    return output, peak_megabytes(usage)


def timed_command(*words: str) -> tuple[dict[str, Any], float, float]:
    """A whole `leaklab` command's JSON, CPU seconds with its tools, and peak megabytes."""
    before = os.times()
    output, megabytes = output_and_peak("-m", "leaklab", *words, "--json")
    after = os.times()
    if not output:
        sys.exit(f"`leaklab {' '.join(words)}` failed. Run it to see why.")
    user = after.children_user - before.children_user
    return json.loads(output), user + after.children_system - before.children_system, megabytes
