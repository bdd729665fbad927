"""The table of docs/hardware.md. Prints Markdown."""

import json
import os
import resource
import tempfile
from collections.abc import Iterator

from measuring import output_and_peak, print_table

DESIGNS = ("dom-and", "hpc2-and", "aes-sbox", "subterranean", "friet", "gimli")


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def rows() -> Iterator[tuple[str, ...]]:
    for name in (f"rtl-{design}" for design in DESIGNS):
        before = children_seconds()
        output, megabytes = output_and_peak("-m", "leaklab", "prove", name, "--jobs", "1", "--json")
        result, seconds = json.loads(output), children_seconds() - before
        counts = (f"{result[key]:,}" for key in ("gates", "flip_flops", "cycles", "probes"))
        yield f"`{name}`", result["verdict"], *counts, f"{seconds:.1f}", f"{megabytes:.0f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["LEAKLAB_CACHE_DIR"] = cache
        headings = ("Design", "Verdict", "Gates", "Flip-flops", "Cycles", "Probes", "Seconds", "MB")
        print_table(headings, rows(), left=2)
