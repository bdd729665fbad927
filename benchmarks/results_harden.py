"""What `harden` costs on each masked cipher, and whether its output works in a firmware.

The firmware is compiled apart, addresses its data through gp, and runs on the RTL under interrupts.
Prints Markdown, and fails at the first wrong answer.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from measuring import print_table

import leaklab
from leaklab._results.repair import Tested
from support.ciphers import CIPHERS
from support.firmware.ciphers import wrong_answers

MASKED = [
    "aes128",
    "aes128-table",
    "gimli",
    *(name for name in CIPHERS if CIPHERS[name].shares > 1),
]
JOBS = ["aes128@ise-latency", "aes128@ise-isolated", *(f"{name}@flush" for name in MASKED)]
JOBS.append("gimli@fence")


def verdict_of(trials: list[Tested]) -> str:
    if all(trial.proof == "proved" for trial in trials):
        return "proved"
    tested = sum(trial.probe_test.probes for trial in trials if trial.probe_test)
    return f"quiet, {tested:,} probes only tested"


def rows(
    jobs: list[str], keep: Path, traces: str | None, gigabytes: float | None = None
) -> Iterator[list[object]]:
    for job in jobs:
        name, _, build = job.partition("@")
        start = time.process_time()
        result = leaklab.harden(
            name, build, output=keep / job, traces=traces, jobs=1, memory_limit=gigabytes
        )
        seconds = time.process_time() - start
        assert result.assembly, f"{job}: {result.reason}"
        wrong, calls, interrupts = wrong_answers(
            name, build, result.assembly, keep / job / "firmware"
        )
        assert not wrong, f"{job}: {wrong} wrong answers"
        once = [trial for trial in result.tested if trial.cycles_before]
        twice = [trial for trial in result.tested if not trial.cycles_before]
        yield [
            f"`{name}`",
            f"`{build}`",
            verdict_of(once),
            verdict_of(twice),
            f"{result.cycles:,} ({result.cycles / result.cycles_before - 1:+.1%})",
            f"{once[-1].cycles / (once[-1].cycles_before or 1) - 1:+.1%}" if once[1:] else "",
            f"{result.code_bytes:,} ({result.code_bytes / result.code_bytes_before - 1:+.0%})",
            result.rounds,
            f"{seconds:.0f}",
            f"{calls}, {interrupts:,}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=JOBS, metavar="KERNEL@BUILD")
    parser.add_argument("--keep", type=Path, help="a folder for the libraries")
    parser.add_argument("--traces", help="of the last tests")
    parser.add_argument("--memory-limit", type=float, metavar="GB", help="of a proof")
    options = parser.parse_args()
    headings = ("Kernel", "Build", "One call", "Two", "Cycles", "Decrypting", "Code bytes")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        found = rows(options.jobs, folder, options.traces, options.memory_limit)
        print_table((*headings, "Rounds", "CPU s", "Calls, interrupts"), found, 4)


if __name__ == "__main__":
    main()
