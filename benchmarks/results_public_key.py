"""Whole calls of ML-KEM, X25519 and sntrup653's multiplication."""

import tempfile
from functools import partial
from typing import Any

from cells import checked, cycles, require
from keeping import kept
from measuring import timed_command
from tables import Rows, table, write_tables

from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.reports.wording import t_value

# First-order Kyber768 on a Cortex-M4.
PUBLISHED = (("Heinz et al. 2022", "3.0 million", None), ("Bos et al. 2021", "3.1 million", "3.5"))
THESIS_GAIN = "1.28x"
MLKEM_TRACES = {"plain": 4096, "ise-area": 100_000, "ise-latency": 100_000}
WHOLE_CHECKS = (("x25519", "plain", 1024), ("sntrup653-multiply", "ise-area", 2048))
JSON_INFINITY = 1e9

on_the_rtl = partial(cycles, engine="verilator")


@table
def mlkem_costs() -> Rows:
    yield "Kernel", "Shares", "Cycles", "Over one share", "Random bytes", "Masks modulo q"
    for name in ("mlkem512", "mlkem768", "mlkem1024"):
        counts = {shares: on_the_rtl(name, shares) for shares in (1, 2, 3)}
        for shares, count in counts.items():
            sizes = {part.name: part.size for part in find_kernel(name, shares).arguments}
            randomness = sizes["randomness"], sizes["residues"] // 2
            yield f"`{name}`", shares, count, f"{count / counts[1]:.2f}", *randomness
    for paper, published, ratio in PUBLISHED:
        yield f"Kyber768 on a Cortex-M4, {paper}", 2, published, ratio, None, None


@table
def costs() -> Rows:
    yield "Kernel", "Shares", "Cycles", "With `--ext custom`", "Gain", "The thesis's"
    for shares in (1, 2):
        before, after = (on_the_rtl("x25519", shares, ext=ext) for ext in ("none", "custom"))
        gains = f"{before / after:.2f}x", THESIS_GAIN if shares == 1 else None
        yield "`x25519`", shares, before, after, *gains
    for shares in (1, 2):
        count = on_the_rtl("sntrup653-multiply", shares)
        yield "`sntrup653-multiply`", shares, count, None, None, None


@kept
def whole_command(command: str) -> tuple[dict[str, Any], str, str]:
    """Its JSON, CPU minutes and peak gigabytes."""
    with tempfile.TemporaryDirectory() as scratch:
        result, seconds, megabytes = timed_command(*command.split(), "-o", scratch)
    require(result["verdict"] != "invalid", f"{command}: {result['reason']}")
    return result, f"{seconds / 60:.0f}", f"{megabytes / 1000:.1f}"


def verdict(leaks: bool, leaking_cycles: int) -> str:
    return f"**leak**, in {leaking_cycles:,} cycles" if leaks else "no-leak-detected"


@table
def mlkem_verdicts() -> Rows:
    tests = "Verdict", "Max |t|, threshold", "Probes tested singly"
    yield "Build", "Cycles", "Traces", *tests, "CPU minutes", "Peak GB"
    for build, traces in MLKEM_TRACES.items():
        command = f"check mlkem768 --build {build} --model overwrite -n {traces}"
        found, *effort = whole_command(command)
        peak = "infinite" if found["max_t"] == JSON_INFINITY else t_value(found["max_t"])
        yield (
            *(f"`{build}`", found["cycles"], traces),
            verdict(found["verdict"] == "leak", found["leaking_samples"]),
            f"{peak}, {found['threshold']:.2f}",
            found["probe_test"] and found["probe_test"]["probes"],
            *effort,
        )


@table
def mlkem_hardened() -> Rows:
    yield "Command", "Verdict", "Changes", "Rounds", "CPU minutes", "Peak GB"
    command = "harden mlkem512 -n 2048"
    found, *effort = whole_command(command)
    yield f"`{command}`", found["verdict"], len(found["changes"]), found["rounds"], *effort


@table
def verdicts() -> Rows:
    yield "Kernel", "Build", "Simulated traces", "Verdict"
    for name, build, traces in WHOLE_CHECKS:
        check = checked(name, build, traces=traces)
        yield f"`{name}`", f"`{build}`", traces, verdict(check.leaks, check.leaking_cycles)


if __name__ == "__main__":
    write_tables()
