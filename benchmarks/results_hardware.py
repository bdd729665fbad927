"""The proofs of the masked hardware that ships, each from an empty cache."""

import os
import tempfile

from measuring import timed_command
from tables import Rows, table, write_tables

DESIGNS = ("dom-and", "hpc2-and", "aes-sbox", "subterranean", "friet", "gimli")


@table
def designs() -> Rows:
    yield "Design", "Verdict", "Gates", "Flip-flops", "Cycles", "Probes", "CPU s", "MB"
    for name in (f"rtl-{design}" for design in DESIGNS):
        result, seconds, megabytes = timed_command("prove", name, "--jobs", "1")
        counts = (result[key] for key in ("gates", "flip_flops", "cycles", "probes"))
        yield f"`{name}`", result["verdict"], *counts, f"{seconds:.1f}", round(megabytes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["LEAKLAB_CACHE_DIR"] = cache
        write_tables()
