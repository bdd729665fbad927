"""Table 9.5 of the thesis, measured, for docs/fence.md. Prints Markdown.

It fails unless each protected build is proved under `overwrite`, the plain one leaks, and the
fence's area is within 1.25 times what its source reports.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from statistics import geometric_mean, mean, stdev

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from measuring import print_table

import leaklab
from leaklab.core.configs import BASE, FENCE
from leaklab.core.fpga import core_utilisation
from leaklab.kernels.builds import find_build
from support.kernels import target_of, write_kernel

BUILDS = ("plain", "flush", "fence", "ise-area", "ise-latency")
KERNELS = ("aes128", "ascon128", "gimli", "xoodyak")
INSTRUCTIONS = (
    "and t2, t0, t1",
    "and t0, t0, t1",
    "lw t2, 0(sp)",
    "sw t0, 0(sp)",
    "mul t2, t0, t1",
)
# Footprint, latency and area. A plus is in the extension's favour.
PUBLISHED = {
    ("ise-latency", "flush"): "++-",
    ("ise-latency", "fence"): "++-",
    ("ise-area", "flush"): "+≈-",
    ("ise-area", "fence"): "+≈≈",
}
MOST_LUTS, MOST_FLIP_FLOPS = 1.25 * 0.010, 1.25 * 0.007
SHUFFLES = 3

Rows = Iterator[Sequence[object]]


def instructions(folder: Path) -> Rows:
    def cost(line: str, build: str, repeats: int) -> tuple[int, int]:
        start = "addi sp, sp, -16; lw t0, 0(a0); lw t1, 0(a1); sw t0, 0(sp)"
        body = "\n".join([start, *[line] * repeats, "addi sp, sp, 16"])
        target = target_of(write_kernel(folder, body), build)
        return len(target.triggered), target.image.code_bytes

    for line in INSTRUCTIONS:
        costs = (zip(cost(line, b, 8), cost(line, b, 16), strict=True) for b in BUILDS)
        yield f"`{line}`", *(" / ".join(f"{(b - a) / 8:g}" for a, b in pairs) for pairs in costs)


@cache
def checked(kernel: str, build: str, model: str) -> leaklab.CheckResult:
    # Under `datapath` the t-test finds the leaks sooner than the prover would list them.
    return leaklab.check(kernel, build, model=model, traces=10_000, prove=model == "overwrite")


def ciphers(kernels: Sequence[str]) -> Rows:
    for kernel in kernels:
        plain = checked(kernel, "plain", "overwrite")
        for build in BUILDS:
            found = checked(kernel, build, "overwrite")
            if found.proof != ("leak" if found is plain else "proved"):
                sys.exit(f"The proof of {kernel} in {build} ends '{found.proof}'.")
            yield (
                f"`{kernel}`" if found is plain else "",
                f"`{build}`",
                found.proof,
                checked(kernel, build, "datapath").verdict,
                f"{found.cycles:,} ({found.cycles / plain.cycles:.2f}x)",
                f"{found.code_bytes:,} ({found.code_bytes / plain.code_bytes:.2f}x)",
            )


def noise() -> Rows:
    sizes = [[core_utilisation(core, shuffle=n) for n in range(SHUFFLES)] for core in (BASE, FENCE)]
    base, fenced = ([size.luts for size in row] for row in sizes)
    for core, row, luts in zip((BASE, FENCE), sizes, (base, fenced), strict=True):
        depths = [size.logic_depth for size in row]
        yield (
            f"`{core.name}`",
            ", ".join(f"{count:,}" for count in luts),
            f"{mean(luts):,.0f}",
            f"{row[0].flip_flops:,}",
            f"{min(depths)} to {max(depths)}",
        )
    more = mean(fenced) / mean(base) - 1
    error = ((stdev(base) ** 2 + stdev(fenced) ** 2) / SHUFFLES) ** 0.5 / mean(base)
    flip_flops = sizes[1][0].flip_flops / sizes[0][0].flip_flops - 1
    yield "more", "", f"{more:+.1%} ± {error:.1%}", f"{flip_flops:+.1%}", ""
    if more > MOST_LUTS or flip_flops > MOST_FLIP_FLOPS:
        sys.exit("The fence is too large.")


def against_the_thesis(kernels: Sequence[str]) -> Rows:
    for (ours, other), signs in PUBLISHED.items():
        pairs = [[checked(k, build, "overwrite") for build in (ours, other)] for k in kernels]
        luts = [core_utilisation(find_build(build).core).luts for build in (ours, other)]
        ratios = (
            geometric_mean(a.code_bytes / b.code_bytes for a, b in pairs),
            geometric_mean(a.cycles / b.cycles for a, b in pairs),
            luts[0] / luts[1],
        )
        cells = (f"{ratio:.2f}x ({sign})" for ratio, sign in zip(ratios, signs, strict=True))
        yield f"`{ours}`", f"`{other}`", *cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=KERNELS)
    kernels = parser.parse_args().kernels
    with leaklab.show_progress(), tempfile.TemporaryDirectory() as scratch:
        print_table(("Cycles / bytes", *(f"`{b}`" for b in BUILDS)), instructions(Path(scratch)))
        headings = ("Kernel", "Build", "`overwrite`", "`datapath`", "Cycles", "Code bytes")
        print_table(headings, ciphers(kernels), left=4)
        headings = ("Build", "Against", "Code bytes", "Cycles", "LUTs")
        print_table(headings, against_the_thesis(kernels), left=2)
        print_table(("Core", "LUTs", "Mean", "Flip-flops", "Logic depth"), noise(), left=2)


if __name__ == "__main__":
    main()
