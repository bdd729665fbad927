"""The finite-field extension: cycles, area, and whether its unit leaks. Prints Markdown.

Arguments choose among cycles, area and leakage.
"""

import sys
import tempfile
from collections.abc import Iterator

from measuring import print_table

import leaklab
from leaklab.kernels.builds import find_build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.building import build_image, execute
from leaklab.sim.source import example_inputs

# Tables 3 and 6 of the paper: without and with its extension.
PUBLISHED_CYCLES = {
    "gadget-ntt": (8595, 6868),
    "gadget-inverse-ntt": (9427, 6367),
    "gadget-basemul": (4050, 2395),
}
PUBLISHED_LUTS = 1738, 1842
KERNEL = "mlkem-basemul"


def cycles(name: str, shares: int, build: str, ext: str) -> int:
    plain = compile_kernel(find_kernel(name, shares, ext=ext))
    image = build_image(plain, find_build(build), "sliced")
    return len(execute(image, "sliced", example_inputs(image)).timeline.triggered())


def cycle_rows() -> Iterator[list[str]]:
    for name, (theirs_before, theirs_after) in PUBLISHED_CYCLES.items():
        row = [f"`{name}`"]
        for shares, build in ((1, "plain"), (2, "ise-latency")):
            before, after = (cycles(name, shares, build, ext) for ext in ("none", "custom"))
            row += [f"{before:,}", f"{after:,}", f"{before / after:.2f}x"]
        yield [*row[:4], f"{theirs_before / theirs_after:.2f}x", *row[4:]]


def area_rows() -> Iterator[list[str]]:
    sizes = {}
    for ext in ("zbkb", "custom"):
        core = find_build("plain").core.computing(find_kernel(KERNEL, ext=ext).isa.compute)
        kernel = KERNEL if ext == "custom" else None
        size = sizes[ext] = leaklab.area("base", ext=ext, kernel=kernel, jobs=1).cores[core.label]
        more = size.luts / sizes["zbkb"].luts - 1
        counts = (f"{count:,}" for count in (size.flip_flops, size.dsps, size.logic_depth))
        yield [f"`{ext}`", f"{size.luts:,}", f"{more:+.1%}", *counts]
    yield ["The paper's", "", f"{PUBLISHED_LUTS[1] / PUBLISHED_LUTS[0] - 1:+.1%}", "", "", ""]


def leakage_rows() -> Iterator[list[str]]:
    """The gadget works on the shares of one value by turns, so the unit sees them back to back."""

    def row(build: str, result: leaklab.CheckResult) -> list[str]:
        signals = ", ".join(sorted({leak.signal for leak in result.leaks}))
        return [build, f"`{result.model}`", result.verdict, result.proof, signals]

    name, given = "gadget-modq-linear", {"ext": "custom", "traces": 10_000, "jobs": 1}
    for build, model in (
        ("plain", "overwrite"),
        ("ise-latency", "overwrite"),
        ("ise-latency", "datapath"),
        ("ise-isolated", "glitch"),
    ):
        yield row(f"`{build}`", leaklab.check(name, build, model=model, **given))
    for build in ("flush", "ise-latency"):
        with tempfile.TemporaryDirectory() as folder:
            hardened = leaklab.harden(name, build, output=folder, **given)
        yield row(f"hardened for `{build}`", hardened.check)


def main() -> None:
    wanted = sys.argv[1:] or ["cycles", "area", "leakage"]
    if "cycles" in wanted:
        plain, masked = ("Without", "With", "Gain", "Paper"), ("Two shares", "With", "Gain")
        print_table(("Kernel", *plain, *masked), cycle_rows())
    if "area" in wanted:
        print_table(("`--ext`", "LUTs", "More", "Flip-flops", "DSPs", "Depth"), area_rows())
    if "leakage" in wanted:
        print_table(("Build", "Model", "Verdict", "Proof", "Leaks in"), leakage_rows(), 5)


if __name__ == "__main__":
    main()
