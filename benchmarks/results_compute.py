"""Compute extensions beside the leakage extension, for each cipher."""

from itertools import groupby
from typing import NamedTuple

from cells import Check, checked, size_of
from keeping import kept
from matplotlib.figure import Figure
from tables import ROOT, Rows, table, write_tables

from leaklab._outputs import replacing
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
AES_MODELS = {
    **dict.fromkeys(("plain", "flush", "ise-area", "ise-latency"), "overwrite"),
    "ise-isolated": "glitch",
}


@kept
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


@table
def gains() -> Rows:
    yield "Kernel", "RV32IMC", "`zbkb`", "`custom`", "Gain", "Table 7.3", "Whole call"
    for kernel, cipher in CIPHERS.items():
        none, zbkb, custom = (unmasked_cycles(kernel, ext) for ext in ("none", "zbkb", "custom"))
        ratios = (zbkb[0] / custom[0], cipher.cycles[0] / cipher.cycles[1], zbkb[1] / custom[1])
        yield f"`{kernel}`", none[0], zbkb[0], custom[0], *(f"{ratio:.2f}x" for ratio in ratios)


@table
def area() -> Rows:
    yield "`--ext`", "LUTs", "More", "Table 7.2", "Ratio"
    base = size_of("plain").luts
    yield "`none`", base, None, None, None
    for name, options, published in (
        ("`zbb`", ("zbb",), None),
        ("`zbkb`", ("zbkb",), PUBLISHED_WITH_ZBKB),
        *((f"`custom` of `{k}`", ("custom", k), cipher.luts) for k, cipher in CIPHERS.items()),
    ):
        luts = size_of("plain", *options).luts
        ours, beside = luts / base - 1, (None, None)
        if published:
            theirs = published / PUBLISHED_LUTS - 1
            over = " (over)" if ours > ALLOWANCE * theirs else ""
            beside = f"{theirs:+.1%}", f"{ours / theirs:.2f}{over}"
        yield name, luts, f"{ours:+.1%}", *beside


def measured(kernel: str, variant: Variant) -> tuple[Check, int]:
    """On two shares, with the core's LUTs."""
    check = checked(kernel, variant.build, ext=variant.ext, shares=2)
    return check, size_of(variant.build, variant.ext, kernel).luts


def cell(check: Check) -> str:
    return f"{check.cycles:,}, {check.evidence.rstrip('*')}"


@table
def masked() -> Rows:
    yield "Kernel", *(heading for name in VARIANTS for heading in (name, "LUTs"))
    for kernel in CIPHERS:
        cells = []
        for variant in VARIANTS.values():
            check, luts = measured(kernel, variant)
            cells += [cell(check), luts]
        yield f"`{kernel}`", *cells
    with replacing(ROOT / "docs/images/compute.png") as partial:
        plot(list(CIPHERS)).savefig(partial, format="png", dpi=110)


@table
def aes() -> Rows:
    yield "`--ext`", *(f"`{build}`" for build in AES_MODELS)
    for ext in ("none", "zbkb"):
        found = (checked("aes128", build, model, ext=ext) for build, model in AES_MODELS.items())
        yield f"`{ext}`", *map(cell, found)


def plot(kernels: list[str]) -> Figure:
    figure = Figure(figsize=(9, 1.5 + 0.42 * len(kernels)), layout="constrained")
    speed, size = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    neither = VARIANTS["Neither"]
    for place, (name, variant) in enumerate(VARIANTS.items()):
        style = {"marker": variant.marker, "color": variant.colour, "linestyle": ""}
        speed.plot([], [], label=name, **style)
        for row, kernel in enumerate(kernels):
            height = row + 0.14 * (place - 1.5)
            (check, luts), (first, _) = measured(kernel, variant), measured(kernel, neither)
            shown = {"marker": "x", "color": palette.VERMILION} if check.leaks else style
            speed.plot(first.cycles / check.cycles, height, **shown)
            size.plot(luts, height, **style)
    speed.plot([], [], "x", color=palette.VERMILION, label="Leaks")
    speed.set(xlabel="Times as fast as with neither", xlim=(0, 1.08 * speed.dataLim.x1))
    speed.set(yticks=range(len(kernels)), yticklabels=kernels, ylim=(len(kernels) - 0.5, -0.5))
    size.set(xlabel="LUTs of the core", xlim=(0, 1.08 * size.dataLim.x1))
    for axes in (speed, size):
        axes.grid(axis="x", color=palette.PALE)
        axes.spines[["top", "right"]].set_visible(False)
        for row in range(0, len(kernels), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f3f5f7", zorder=0, linewidth=0)
    figure.suptitle("Two shares, simulated under overwrite", x=0.01, ha="left")
    figure.legend(loc="outside lower center", ncols=len(VARIANTS) + 1, frameon=False)
    return figure


if __name__ == "__main__":
    write_tables()
