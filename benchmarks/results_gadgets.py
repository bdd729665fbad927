"""The tables of docs/gadgets.md. Prints Markdown. Name sections to run only those."""

import sys
from collections.abc import Iterator
from typing import Any

import leaklab
from leaklab.kernels.builds import compared_builds
from leaklab.kernels.manifest.catalogue import built_in_manifests
from leaklab.reports import wording

Rows = Iterator[tuple[str, ...]]

ISE_BUILDS = ("ise-area", "ise-latency")
FIRST_ORDER = {"traces": 1_000_000}
SECOND_ORDER = {"traces": 20_000, "order": 2, "window": 2_000}  # every pair of cycles
TABLE_TRACES = 100_000


def checked(kernel: str, build: str, **options: Any) -> leaklab.CheckResult:
    result = leaklab.check(kernel, build, **{"model": "overwrite", **options})
    if result.verdict is leaklab.Verdict.INVALID:
        sys.exit(result.reason)
    return result


def strongest(*results: leaklab.CheckResult) -> str:
    leaks = any(result.verdict is leaklab.Verdict.LEAK for result in results)
    t = wording.t_value(max(result.max_t for result in results))
    return f"**{t}**" if leaks else t


def gadgets() -> Rows:
    yield (
        "Kernel",
        "Cycles, 2 shares",
        "3 shares",
        "`plain`, 2 shares",
        "ISE, 2 shares",
        "Order 2, 2 shares",
        "Order 2, 3 shares",
    )
    for name in (
        name for name, path in built_in_manifests().items() if path.parts[-3] == "gadgets"
    ):
        two, three = (checked(name, "plain", shares=shares, **FIRST_ORDER) for shares in (2, 3))
        tests = ((2, FIRST_ORDER), (2, SECOND_ORDER), (3, SECOND_ORDER))
        cells = (
            strongest(*(checked(name, build, shares=shares, **test) for build in ISE_BUILDS))
            for shares, test in tests
        )
        yield f"`{name}`", f"{two.cycles:,}", f"{three.cycles:,}", strongest(two), *cells


def table() -> Rows:
    yield "Build", "Cycles, 1 share", "2 shares", "Max \\|t\\|, 2 shares"
    for build in compared_builds():
        unmasked = checked("aes128-table", build, shares=1, traces=1_000)
        masked = checked("aes128-table", build, traces=TABLE_TRACES)
        cycles = (f"{result.cycles:,}" for result in (unmasked, masked))
        yield f"`{build}`", *cycles, strongest(masked)


SECTIONS = {"gadgets": gadgets, "table": table}


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"No section {min(unknown)}. Choose from: {', '.join(SECTIONS)}.")
    with leaklab.show_progress():
        for section in sys.argv[1:] or SECTIONS:
            for number, row in enumerate(SECTIONS[section]()):
                print("| " + " | ".join(row) + " |", flush=True)
                if number == 0:
                    print("|---|" + "--:|" * (len(row) - 1))
            print()


if __name__ == "__main__":
    main()
