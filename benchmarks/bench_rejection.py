"""Both engines on a kernel that draws 256 masks below 3329 by rejection, in CPU seconds."""

import tempfile
import time
from pathlib import Path

from tables import Rows, table, write_tables

from leaklab.kernels.builds import PLAIN
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.designs import design_for
from leaklab.sim.simulation import Simulation

SOURCE = """
#include <stdint.h>
uint16_t rand16(void);
void refresh(uint16_t* x) {
  for (int i = 0; i < 256; i++) {
    uint32_t r;
    do r = rand16() & 0xfff; while (r >= 3329);
    x[i] = (x[i] + r) % 3329;
    x[256 + i] = (x[256 + i] + 3329 - r) % 3329;
  }
}
"""
MANIFEST = """
name = "refresh"
sources = ["refresh.c"]
entry = "refresh"
shares = 2
random_functions = { rand16 = "uint16" }
[[args]]
name = "x"
role = "secret"
bytes = 512
sharing = "arithmetic"
modulus = 3329
word_bytes = 2
in_place = true
"""


def row(manifest: Path, engine: str, traces: int) -> list[object]:
    kernel, start = find_kernel(manifest), time.process_time()
    target = Simulation.of(kernel, None, engine=engine).target(PLAIN)
    source, ready = target.source(design_for(kernel, 0, 4)), time.process_time()
    for first in range(0, traces, source.batch_size):
        source.batch(range(first, min(traces, first + source.batch_size)))
    rate = traces / (time.process_time() - ready)
    return [
        target.engine.name,
        f"{len(target.triggered):,}",
        f"{ready - start:.1f}",
        f"{rate:,.1f}",
    ]


@table
def engines() -> Rows:
    yield "Engine", "Cycles", "Preparing, s", "Traces a second"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "refresh.c").write_text(SOURCE)
        Path(folder, "kernel.toml").write_text(MANIFEST)
        yield from (row(Path(folder), *run) for run in (("sliced", 10_240), ("verilator", 40)))


if __name__ == "__main__":
    write_tables()
