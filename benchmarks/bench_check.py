"""How long a warm `check` of a small gadget takes, beside its fixed costs. Prints Markdown."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

GADGET = str(Path(__file__).parents[1] / "examples/masked-and")
TURNS = 5

_LEAKLAB = [sys.executable, "-m", "leaklab"]
_COMPILE = (
    "import sys, leaklab; leaklab.check; from leaklab.kernels import catalogue, compiler; "
    "compiler.compile_kernel(catalogue.find_kernel(sys.argv[1]))"
)
JOBS = {
    "Start Python": [sys.executable, "-c", ""],
    "That, import the lab and compile the gadget": [sys.executable, "-c", _COMPILE, GADGET],
    "`check --build flush -n 1M`, quiet": [
        *_LEAKLAB,
        "check",
        GADGET,
        "--build",
        "flush",
        "-n",
        "1M",
    ],
    "`check --build plain -n 1M`, with root causes": [*_LEAKLAB, "check", GADGET, "-n", "1M"],
}


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode > 1 or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return time.perf_counter() - start


def main() -> None:
    _warming, *turns = ([seconds(command) for command in JOBS.values()] for _ in range(TURNS + 1))
    print("| Job | Seconds |\n|---|--:|")
    for name, times in zip(JOBS, zip(*turns, strict=True), strict=True):
        print(f"| {name} | {statistics.median(times):.2f} |")


if __name__ == "__main__":
    main()
