"""Where one compiled aes128 leaks on each unprotected core, and what `harden` costs there."""

from collections import Counter
from dataclasses import replace

from cells import hardened
from keeping import kept
from tables import Rows, table, write_tables

from leaklab.core.described.description import SHIPPED
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.cores.finding import build_on
from leaklab.sim.prover.proof import Proof
from leaklab.sim.simulation import Simulation
from leaklab.tvla.options import TTestOptions

KERNEL, TRACES = "aes128", 10_000


@kept
def leaks_on(core: str) -> list[object]:
    """By the prover, since `check` names only the first few places."""
    kernel = find_kernel(KERNEL)
    written = compile_kernel(kernel)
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
    signals = Counter(sorted(signal.rpartition(".")[2] for _, signal in pairs))
    places = target.image.locate({leak.pc for leak in result.leaks})
    functions = Counter(sorted(place.function for place in places.values()))
    return [
        result.cycles,
        functions.total(),
        ", ".join(f"`{name}` {count}" for name, count in functions.most_common(2)),
        ", ".join(f"{name} {count}" for name, count in signals.most_common()),
    ]


@table
def leaks() -> Rows:
    yield "Core", "Cycles", "Leaking instructions", "Most are in", "By signal"
    for core in ("base", *SHIPPED):
        yield f"`{core}`", *leaks_on(core)


@table
def repairs() -> Rows:
    yield "`harden` on", "One call", "Two", "Cycles", "Code bytes", "Rounds"
    for core in SHIPPED:
        found = hardened(KERNEL, core=core, traces=TRACES)
        yield f"`{core}`", found.one_call, found.two_calls, *found.costs, found.rounds


if __name__ == "__main__":
    write_tables()
