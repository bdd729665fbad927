"""Where one compiled aes128 leaks on each unprotected core, and what `harden` costs there."""

from collections import Counter
from dataclasses import replace

from cells import hardened
from keeping import kept
from tables import Rows, table, write_tables

from leaklab._results.diagnostics import Leak
from leaklab.core.described.description import SHIPPED
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.cores.finding import build_on
from leaklab.sim.prover.proof import Proof
from leaklab.sim.simulation import Simulation
from leaklab.tvla.options import TTestOptions

KERNEL, TRACES = "aes128", 10_000
SIGNALS = {
    "Register file": ("registers",),
    "RAM's read, write buffer": ("read buffer", "write buffer"),
    "Read port A, B": ("read port A", "read port B"),
    "ALU result": ("ALU result",),
}


def place_of(leak: Leak) -> tuple[str, str]:
    """The group and the signal. The registers count as one signal, and so does the memory."""
    is_array = leak.group in ("registers", "memory")
    return leak.group, leak.group if is_array else leak.signal.rpartition(".")[2]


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
    sites = {(leak.pc, *place_of(leak)) for leak in result.leaks}
    counts = Counter((group, signal) for _, group, signal in sorted(sites))
    by_signal = {signal: count for (_, signal), count in counts.items()}
    pipeline = (f"`{name}` {n}" for (group, name), n in counts.most_common() if group == "pipeline")
    return [
        result.cycles,
        len({leak.pc for leak in result.leaks}),
        *(", ".join(str(by_signal.get(name, 0)) for name in names) for names in SIGNALS.values()),
        ", ".join(pipeline),
    ]


@table
def leaks() -> Rows:
    yield "Core", "Cycles", "Leaking instructions", *SIGNALS, "Pipeline registers"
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
