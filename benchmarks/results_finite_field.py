"""The finite-field extension: its cycles and area, and whether its unit leaks."""

from cells import checked, cycles, hardened, size_of
from tables import Rows, table, write_tables

# Table 3 of the paper: without and with its extension.
PUBLISHED_CYCLES = {
    "gadget-ntt": (8595, 6868),
    "gadget-inverse-ntt": (9427, 6367),
    "gadget-basemul": (4050, 2395),
}
# From its Table 6, and from chapter 8 of the thesis.
PUBLISHED_GROWTH = {"mlkem-basemul": 1842 / 1738 - 1, "x25519": 0.051}


@table
def gains() -> Rows:
    yield "Kernel", "Without", "With", "Gain", "Paper", "Two shares", "With", "Gain"
    for name, (theirs_before, theirs_after) in PUBLISHED_CYCLES.items():
        cells = []
        for shares, build in ((1, "plain"), (2, "ise-latency")):
            before, after = (cycles(name, shares, build, ext=ext) for ext in ("none", "custom"))
            cells += [before, after, f"{before / after:.2f}x"]
        yield f"`{name}`", *cells[:3], f"{theirs_before / theirs_after:.2f}x", *cells[3:]


@table
def area() -> Rows:
    yield "`base` with", "LUTs", "More", "Published", "Flip-flops", "DSPs", "Logic depth"
    base = size_of("plain", "zbkb")
    yield "`zbkb`", base.luts, None, None, base.flip_flops, base.dsps, base.logic_depth
    for kernel, published in PUBLISHED_GROWTH.items():
        size = size_of("plain", "custom", kernel)
        more = f"{size.luts / base.luts - 1:+.1%}", f"{published:+.1%}"
        others = size.flip_flops, size.dsps, size.logic_depth
        yield f"`custom` of `{kernel}`", size.luts, *more, *others


@table
def leakage() -> Rows:
    """The gadget works on the shares of one value by turns, so the unit sees them back to back."""
    yield "Build", "Model", "Verdict", "Leaks in"
    name, given = "gadget-modq-linear", {"ext": "custom", "traces": 10_000}
    for build, model in (
        ("plain", "overwrite"),
        ("ise-latency", "overwrite"),
        ("ise-latency", "datapath"),
        ("ise-isolated", "glitch"),
    ):
        check = checked(name, build, model, **given)
        yield f"`{build}`", f"`{model}`", check.evidence, ", ".join(check.signals)
    for build in ("flush", "ise-latency"):
        yield f"hardened for `{build}`", "`datapath`", hardened(name, build, **given).one_call, None


if __name__ == "__main__":
    write_tables()
