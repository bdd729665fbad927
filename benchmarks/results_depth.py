"""The long tests of the masked ciphers on both extended cores. Prints Markdown.

They keep checkpoints in out/checkpoints, so this may be stopped and started again.
"""

import time
from collections.abc import Iterator

from measuring import print_table

import leaklab
from leaklab.kernels.manifest.catalogue import built_in_kernels

BUILDS = ("ise-latency", "ise-area")
# The part of a call that holds the loading of the inputs and the whole first round.
FIRST_ROUND = {"aes128": 1 / 7, "ascon128": 1 / 12}
PAIR_TRACES, PAIR_WINDOW = 100_000, 64


def check(kernel: str, build: str, **options: object) -> leaklab.CheckResult:
    with leaklab.show_progress():
        return leaklab.check(
            kernel, build, model="overwrite", checkpoint="out/checkpoints", **options
        )


def summary(result: leaklab.CheckResult) -> str:
    return f"{result.verdict}, {result.max_t:,.2f} of {result.threshold:.2f}"


def ten_million() -> Iterator[tuple[str, ...]]:
    aeads = (
        kernel
        for kernel in built_in_kernels()
        if kernel.aead and not kernel.decrypts and kernel.shares > 1
    )
    for name in ("aes128", "gimli", *(kernel.name for kernel in aeads)):
        yield f"`{name}`", *(summary(check(name, build, traces=10**7)) for build in BUILDS)


def second_order() -> Iterator[tuple[str, ...]]:
    for name, part in FIRST_ROUND.items():
        for shares in (2, 3):
            for build in BUILDS:
                cycles = int(part * check(name, build, shares=shares, traces=1000).cycles)
                options = {"order": 2, "window": PAIR_WINDOW, "cycles": (0, cycles)}
                result = check(name, build, shares=shares, traces=PAIR_TRACES, **options)
                tests = (
                    f"{result.statistics[test].max_t:,.2f}" for test in ("order-1", "bivariate")
                )
                cells = (f"{cycles:,}", *tests, f"{result.threshold:.2f}")
                yield f"`{name}`, {shares} shares", f"`{build}`", result.verdict, *cells


def hundred_million() -> Iterator[tuple[str, ...]]:
    for build in BUILDS:
        start = time.perf_counter()
        result = check("aes128", build, traces=10**8)
        minutes = (time.perf_counter() - start) / 60
        yield f"`{build}`", summary(result), f"{result.detectable_effect:.3f}", f"{minutes:.0f}"


def main() -> None:
    print_table(("Kernel", *(f"`{build}`" for build in BUILDS)), ten_million(), left=3)
    headings = ("Kernel", "Build", "Verdict", "Cycles", "First order", "Bivariate", "Threshold")
    print_table(headings, second_order(), left=3)
    print_table(("Build", "Verdict", "Detectable flips", "Minutes"), hundred_million(), left=2)


if __name__ == "__main__":
    main()
