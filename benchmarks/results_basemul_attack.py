"""CPA on ML-KEM's base multiplication, on simulated traces. Prints Markdown."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measuring import print_table

import leaklab
from leaklab.reports import attack_wording

KERNEL = "mlkem-basemul"
KEY = np.random.default_rng(0).integers(3329, size=16).astype("<u2").tobytes()
# The shares, build, --ext and traces.
CASES = (
    (1, "plain", "none", 200),
    (1, "plain", "custom", 200),
    (2, "ise-latency", "custom", 5_000),
)


def rows(folder: Path) -> Iterator[list[object]]:
    for number, (shares, build, ext, traces) in enumerate(CASES):
        if sys.argv[1:] and str(number) not in sys.argv[1:]:
            continue
        stored = folder / f"{number}.zarr"
        given = {"build": build, "shares": shares, "ext": ext, "fixed_inputs": 0}
        leaklab.simulate(KERNEL, output=stored, traces=traces, inputs={"key": KEY}, **given)
        result = leaklab.cpa(stored, KERNEL)
        found = attack_wording.parts_recovered(result), f"{result.ranks[-1].guessing_entropy:,.0f}"
        whole = result.traces_to_disclosure or "-"
        yield [shares, f"`{build}`", f"`{ext}`", f"{traces:,}", *found, whole]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        headings = "Traces", "Found of 16", "Mean rank of 3,329", "All from"
        print_table(("Shares", "Build", "`--ext`", *headings), rows(Path(scratch)), 3)
