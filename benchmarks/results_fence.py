"""Table 9.5 of the thesis, measured.

It fails unless each protected build is proved under `overwrite`, and the fence's area is within
1.25 times what its source reports.
"""

import tempfile
from pathlib import Path
from statistics import geometric_mean, mean, stdev

from cells import judged, require, size_of
from tables import Rows, table, write_tables

from leaklab.core.configs import BASE, FENCE
from leaklab.core.fpga import core_utilisation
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


def cost(line: str, build: str, repeats: int) -> tuple[int, int]:
    start = "addi sp, sp, -16; lw t0, 0(a0); lw t1, 0(a1); sw t0, 0(sp)"
    body = "\n".join([start, *[line] * repeats, "addi sp, sp, 16"])
    with tempfile.TemporaryDirectory() as scratch:
        target = target_of(write_kernel(Path(scratch), body), build)
    return len(target.triggered), target.image.code_bytes


@table
def instructions() -> Rows:
    yield "Cycles / bytes", *(f"`{build}`" for build in BUILDS)
    for line in INSTRUCTIONS:
        costs = (zip(cost(line, b, 8), cost(line, b, 16), strict=True) for b in BUILDS)
        yield f"`{line}`", *(" / ".join(f"{(b - a) / 8:g}" for a, b in pairs) for pairs in costs)


@table
def ciphers() -> Rows:
    yield "Kernel", "`overwrite`", "`datapath`", "Cycles", "Of `flush`", "Code bytes", "Of `flush`"
    for kernel in KERNELS:
        fenced, flushed = judged(kernel, "fence"), judged(kernel, "flush")
        yield (
            *(f"`{kernel}`", fenced.evidence, judged(kernel, "fence", "datapath").evidence),
            *(fenced.cycles, f"{fenced.cycles / flushed.cycles:.2f}x"),
            *(fenced.code_bytes, f"{fenced.code_bytes / flushed.code_bytes:.2f}x"),
        )


@table
def against_the_thesis() -> Rows:
    yield "Build", "Against", "Code bytes", "Cycles", "LUTs"
    for (ours, other), signs in PUBLISHED.items():
        pairs = [(judged(kernel, ours), judged(kernel, other)) for kernel in KERNELS]
        require(all(a.is_proved and b.is_proved for a, b in pairs), f"{ours} against {other}")
        ratios = (
            geometric_mean(a.code_bytes / b.code_bytes for a, b in pairs),
            geometric_mean(a.cycles / b.cycles for a, b in pairs),
            size_of(ours).luts / size_of(other).luts,
        )
        cells = (f"{ratio:.2f}x ({sign})" for ratio, sign in zip(ratios, signs, strict=True))
        yield f"`{ours}`", f"`{other}`", *cells


@table
def area() -> Rows:
    yield "Core", "LUTs", "Mean", "Flip-flops", "Logic depth"
    sizes = [[core_utilisation(core, shuffle=n) for n in range(SHUFFLES)] for core in (BASE, FENCE)]
    base, fenced = ([size.luts for size in row] for row in sizes)
    for core, row, luts in zip((BASE, FENCE), sizes, (base, fenced), strict=True):
        depths = [size.logic_depth for size in row]
        yield (
            *(f"`{core.name}`", ", ".join(f"{count:,}" for count in luts), round(mean(luts))),
            *(row[0].flip_flops, f"{min(depths)} to {max(depths)}"),
        )
    more = mean(fenced) / mean(base) - 1
    error = ((stdev(base) ** 2 + stdev(fenced) ** 2) / SHUFFLES) ** 0.5 / mean(base)
    flip_flops = sizes[1][0].flip_flops / sizes[0][0].flip_flops - 1
    yield "more", None, f"{more:+.1%} ± {error:.1%}", f"{flip_flops:+.1%}", None
    require(more <= MOST_LUTS and flip_flops <= MOST_FLIP_FLOPS, "the fence is too large.")


if __name__ == "__main__":
    write_tables()
