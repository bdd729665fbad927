"""Compute extensions beside the leakage extension, for each cipher. Prints Markdown, and plots."""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from measuring import print_table

import leaklab
from leaklab.kernels.builds import find_build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.compile.places import places_in
from leaklab.kernels.execution.call_stacks import CallStacks
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.reports.charts import palette
from leaklab.sim.building import execute
from leaklab.sim.source import example_inputs


class Cipher(NamedTuple):
    primitive: str
    """The functions that stand for the kernel of Table 7.3, inlined or not, with spaces between."""
    cycles: tuple[int, int]
    """Of that table: with Zbkb and Zbkx, and with the cipher's extension too."""
    luts: int
    """Of Table 7.2, with the cipher's extension."""
    call: int | None = None
    """Which call of the primitive has as many rounds as Table 7.3's. Otherwise all are counted."""


CIPHERS = {
    "ascon128": Cipher("ascon_permute", (700, 280), 4234, call=1),
    "elephant": Cipher("spongent_permute", (15804, 1944), 3938, call=0),
    "gift-cofb": Cipher("gift_encrypt", (1481, 842), 4370, call=0),
    "grain128aead": Cipher("grain_advance", (235, 86), 4271, call=0),
    "isap": Cipher("ascon_permute", (736, 316), 4234, call=2),
    "photon-beetle": Cipher("photon_permute", (67035, 1473), 3892, call=0),
    "romulus-n": Cipher("skinny_encrypt", (6208, 2156), 4205, call=0),
    "schwaemm": Cipher("sparkle", (1647, 525), 4097, call=0),
    "tinyjambu": Cipher("permute", (575, 319), 3863, call=0),
    "xoodyak": Cipher("xoodoo", (873, 777), 3814, call=0),
}
PUBLISHED_LUTS, PUBLISHED_WITH_ZBKB = 3303, 3764
ALLOWANCE = 1.25


class Variant(NamedTuple):
    build: str
    ext: str
    colour: str
    marker: str


VARIANTS = {
    "Neither": Variant("flush", "none", palette.SLATE, "o"),
    "Compute": Variant("flush", "custom", palette.ORANGE, "s"),
    "Leakage": Variant("ise-latency", "none", palette.SKY, "^"),
    "Both": Variant("ise-latency", "custom", palette.BLUE, "D"),
}
MODEL = "overwrite"
SECTIONS = ("gains", "area", "masked")


class Cells:
    """Each is one measurement, in a file of its own. One that is not to be run is None."""

    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self._folder, self._options = folder, options

    def _get(self, section: str, name: str, measure: Callable[[], Any]) -> Any:
        file = self._folder / f"{section}.{name}.json"
        if not file.exists() and section in self._options.run:
            file.write_text(json.dumps(measure()))
        return json.loads(file.read_text()) if file.exists() else None

    def unmasked(self, kernel: str, ext: str) -> list[int] | None:
        return self._get("gains", f"{kernel}.{ext}", lambda: unmasked_cycles(kernel, ext))

    def luts(self, build: str, ext: str, kernel: str | None = None) -> int | None:
        compute = find_kernel(kernel or "aes128", ext=ext).isa.compute
        core = find_build(build).core.computing(compute)

        def measure() -> int:
            area = leaklab.area(core.name, ext=ext, kernel=kernel, jobs=self._options.jobs)
            return area.cores[core.label].luts

        return self._get("area", core.label, measure)

    def masked(self, kernel: str, variant: Variant) -> dict[str, Any] | None:
        def measure() -> dict[str, Any]:
            given = {"shares": 2, "traces": self._options.traces, "jobs": self._options.jobs}
            check = leaklab.check(kernel, variant.build, ext=variant.ext, model=MODEL, **given)
            verdict = "tested" if check else str(check.verdict)
            verdict = "proved" if check and check.proof == "proved" else verdict
            return {"cycles": check.cycles, "verdict": verdict, "traces": check.traces}

        return self._get("masked", f"{kernel}.{variant.build}.{variant.ext}", measure)


def unmasked_cycles(name: str, ext: str) -> list[int]:
    """Of one encryption with one share: in its primitive, and in all."""
    image = compile_kernel(find_kernel(name, 1, ext=ext))
    timeline = execute(image, "sliced", example_inputs(image)).timeline.triggered()
    stacks = CallStacks(image, timeline)
    cycles = [stacks.at(cycle) for cycle in range(len(timeline))]
    places = places_in(image, set(cycles))
    inside = {call: {frame.function for frame in places[call].stack} for call in places}
    primitive = set(CIPHERS[name].primitive.split())
    stretches = groupby(cycles, lambda call: bool(inside[call] & primitive))
    if not (spent := [len(list(stretch)) for is_inside, stretch in stretches if is_inside]):
        raise SystemExit(f"{name} runs none of {primitive}, but {set().union(*inside.values())}")
    chosen = CIPHERS[name].call
    return [sum(spent) if chosen is None else spent[chosen], len(timeline)]


def number(value: int | None) -> str:
    return "not run" if value is None else f"{value:,}"


def gain_rows(cells: Cells, kernels: list[str]) -> Iterator[list[str]]:
    for kernel in kernels:
        none, zbkb, custom = (cells.unmasked(kernel, ext) for ext in ("none", "zbkb", "custom"))
        if none and zbkb and custom:
            before, after = CIPHERS[kernel].cycles
            gains = (zbkb[0] / custom[0], before / after, zbkb[1] / custom[1])
            counts = (number(found[0]) for found in (none, zbkb, custom))
            yield [f"`{kernel}`", *counts, *(f"{gain:.2f}x" for gain in gains)]


def area_rows(cells: Cells, kernels: list[str]) -> Iterator[list[str]]:
    base = cells.luts("plain", "none")
    rows = {"`zbb`": (cells.luts("plain", "zbb"), 0)}
    rows["`zbkb`"] = cells.luts("plain", "zbkb"), PUBLISHED_WITH_ZBKB
    for kernel in kernels:
        rows[f"`custom` of `{kernel}`"] = (
            cells.luts("plain", "custom", kernel),
            CIPHERS[kernel].luts,
        )
    for name, (luts, published) in rows.items():
        if base and luts:
            ours, theirs = luts / base - 1, published / PUBLISHED_LUTS - 1
            beside = [f"{theirs:+.1%}", f"{ours / theirs:.2f}"] if published else ["", ""]
            over = " (over)" if published and ours > ALLOWANCE * theirs else ""
            yield [name, number(luts), f"{ours:+.1%}", beside[0], beside[1] + over]


def masked_rows(cells: Cells, kernels: list[str]) -> Iterator[list[str]]:
    for kernel in kernels:
        row = [f"`{kernel}`"]
        for variant in VARIANTS.values():
            check, luts = cells.masked(kernel, variant), cells.luts(*variant[:2], kernel)
            row += [f"{check['cycles']:,}, {check['verdict']}" if check else "not run"]
            row += [number(luts)]
        yield row


def plot(cells: Cells, kernels: list[str], path: Path) -> None:
    figure = Figure(figsize=(9, 1.5 + 0.42 * len(kernels)), layout="constrained")
    speed, size = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    neither = VARIANTS["Neither"]
    for place, (name, variant) in enumerate(VARIANTS.items()):
        style = {"marker": variant.marker, "color": variant.colour, "linestyle": ""}
        speed.plot([], [], label=name, **style)
        for row, kernel in enumerate(kernels):
            height = row + 0.14 * (place - 1.5)
            check, first = cells.masked(kernel, variant), cells.masked(kernel, neither)
            if check and first:
                passes = check["verdict"] in ("proved", "tested")
                shown = style if passes else {"marker": "x", "color": palette.VERMILION}
                speed.plot(first["cycles"] / check["cycles"], height, **shown)
            if luts := cells.luts(*variant[:2], kernel):
                size.plot(luts, height, **style)
    speed.plot([], [], "x", color=palette.VERMILION, label="No pass")
    speed.set(xlabel="Times as fast as with neither", xlim=(0, 1.08 * speed.dataLim.x1))
    speed.set(yticks=range(len(kernels)), yticklabels=kernels, ylim=(len(kernels) - 0.5, -0.5))
    size.set(xlabel="LUTs of the core", xlim=(0, 1.08 * size.dataLim.x1))
    for axes in (speed, size):
        axes.grid(axis="x", color=palette.PALE)
        axes.spines[["top", "right"]].set_visible(False)
        for row in range(0, len(kernels), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f3f5f7", zorder=0, linewidth=0)
    figure.suptitle(f"Two shares, simulated under {MODEL}", x=0.01, ha="left")
    figure.legend(loc="outside lower center", ncols=len(VARIANTS) + 1, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=list(CIPHERS), help=", ".join(CIPHERS))
    parser.add_argument("--keep", type=Path, help="a folder that keeps the cells for another run")
    parser.add_argument("--run", nargs="*", choices=SECTIONS, default=SECTIONS, help="only these")
    parser.add_argument("--plot", type=Path, help="a file for the plot")
    parser.add_argument("--traces", type=int)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        cells, kernels = Cells(folder, options), options.kernels
        counts = ("RV32IMC", "`zbkb`", "`custom`", "Gain", "Table 7.3", "Whole call")
        print_table(("Kernel", *counts), gain_rows(cells, kernels))
        print_table(("`--ext`", "LUTs", "More", "Table 7.2", "Ratio"), area_rows(cells, kernels))
        pairs = (heading for name in VARIANTS for heading in (name, "LUTs"))
        print_table(("Kernel", *pairs), masked_rows(cells, kernels))
        if options.plot:
            plot(cells, kernels, options.plot)


if __name__ == "__main__":
    main()
