"""Where one compiled aes128 leaks on each unprotected core, and what `harden` costs there.

Prints Markdown. Arguments choose among the cores.
"""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from measuring import print_table
from results_harden import verdict_of

import leaklab
from leaklab.core.described.description import SHIPPED
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.cores.finding import build_on
from leaklab.sim.prover.proof import Proof
from leaklab.sim.simulation import Simulation
from leaklab.tvla.options import TTestOptions

KERNEL, TRACES = "aes128", 10_000


def leak_rows(cores: list[str]) -> Iterator[list[object]]:
    """By the prover, since `check` names only the first few places."""
    kernel = find_kernel(KERNEL)
    written = compile_kernel(kernel)
    for core in cores:
        target = Simulation.of(kernel, "datapath").target(build_on("plain", core))
        text = written.text
        assert target.image.read(text.start, len(text)) == written.read(text.start, len(text))
        guard = replace(Assessment.of(kernel, TTestOptions(jobs=1)), most_sites=1_000_000)
        prover = Proof(
            guard, seconds=None, gigabytes=8, most_sites=1_000_000, is_quick=True, is_brief=True
        )
        result = prover.attempt(target, prover.limits()).result
        pairs = {
            (leak.pc, leak.group if leak.group in ("registers", "memory") else leak.signal)
            for leak in result.leaks
        }
        signals = Counter(signal.rpartition(".")[2] for _, signal in pairs)
        places = target.image.locate({leak.pc for leak in result.leaks})
        functions = Counter(place.function for place in places.values())
        yield [
            f"`{core}`",
            ", ".join(f"{name} {count}" for name, count in signals.most_common()),
            ", ".join(f"`{name}` {count}" for name, count in functions.most_common(3)),
            f"{result.cycles:,}",
            functions.total(),
        ]


def cost_rows(cores: list[str]) -> Iterator[list[object]]:
    for core in cores:
        start = time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            result = leaklab.harden(KERNEL, core=core, output=folder, traces=TRACES, jobs=1)
        assert result, f"{core}: {result.reason}"
        yield [
            f"`{core}`",
            verdict_of([trial for trial in result.tested if trial.cycles_before]),
            verdict_of([trial for trial in result.tested if not trial.cycles_before]),
            f"{result.cycles:,} ({result.cycles / result.cycles_before - 1:+.1%})",
            f"{result.code_bytes:,} ({result.code_bytes / result.code_bytes_before - 1:+.0%})",
            result.rounds,
            round(time.process_time() - start),
        ]


if __name__ == "__main__":
    chosen = sys.argv[1:] or ["base", *SHIPPED]
    headings = ("Core", "Leaking instructions, by signal", "By function", "Cycles", "In all")
    print_table(headings, leak_rows(chosen), left=3)
    headings = ("Core", "One call", "Two", "Cycles", "Code bytes", "Rounds", "CPU s")
    print_table(headings, cost_rows(chosen), left=3)
