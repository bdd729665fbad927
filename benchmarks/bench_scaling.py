"""Time and memory against a kernel's length and the number of traces. Prints Markdown."""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measuring import output_and_peak, print_table

AES = Path(__file__).parents[1] / "kernels/masked/aes128"
TEN_BLOCKS = """
#include "aes128.c"
void ten(const uint32_t* key, uint32_t* plaintext, const uint32_t* randomness, uint32_t* out) {
  for (int i = 0; i < 5; i++, randomness += 640) {
    aes128(key, plaintext, randomness, out);
    aes128(key, out, randomness + 320, plaintext);
  }
}
"""
LONGEST = ("schwaemm", 3)
TRACE_CYCLES = 10**10
TRACE_COUNTS = (20_000, 200_000, 2_000_000)


def write_ten_blocks(folder: Path) -> str:
    manifest = (AES / "kernel.toml").read_text().replace("640 *", "6400 *")
    manifest = manifest.replace('"aes128.c"]', f'"ten.c"]\ninclude_dirs = [{json.dumps(str(AES))}]')
    manifest = manifest.replace('entry = "aes128"', 'entry = "ten"').replace("reference =", "#")
    (folder / "kernel.toml").write_text(manifest)
    (folder / "ten.c").write_text(TEN_BLOCKS)
    return str(folder)


def time_one(name: str, shares: int) -> None:
    from bench_engines import test_rate

    from leaklab.kernels.builds import PLAIN
    from leaklab.kernels.compile.compiler import compile_kernel
    from leaklab.kernels.manifest.catalogue import find_kernel
    from leaklab.sim.models import find_model
    from leaklab.sim.target import target_of

    image, start = compile_kernel(find_kernel(name, shares)), time.perf_counter()
    target = target_of(image, PLAIN, find_model("overwrite"), "sliced", keep=False)
    seconds, cycles = time.perf_counter() - start, len(target.triggered)
    print(cycles, seconds, test_rate(target, max(TRACE_CYCLES // cycles, 200_000)))


def by_length(ten_blocks: str) -> Iterator[tuple[str, ...]]:
    kernels = {
        "`aes128`": ("aes128", 2),
        "Ten blocks of it": (ten_blocks, 2),
        f"`{LONGEST[0]}`, {LONGEST[1]} shares": LONGEST,
    }
    for title, (name, shares) in kernels.items():
        output, megabytes = output_and_peak(__file__, name, str(shares))
        cycles, seconds, rate = map(float, output.split())
        each = (f"{seconds / cycles * 1e6:.0f}", f"{rate * cycles / 1e6:,.0f}")
        yield title, f"{cycles:,.0f}", *each, f"{megabytes:,.0f}"


def by_traces() -> Iterator[tuple[str, str]]:
    check = ("-m", "leaklab", "check", "aes128", "--build", "ise-latency", "--model", "overwrite")
    check += ("--json", "-n")
    output_and_peak(*check, "1000")  # fills the cache
    for traces in TRACE_COUNTS:
        output, megabytes = output_and_peak(*check, str(traces))
        yield f"{json.loads(output)['traces']:,}", f"{megabytes:.0f}"


def main() -> None:
    if len(sys.argv) > 1:
        return time_one(sys.argv[1], int(sys.argv[2]))
    with tempfile.TemporaryDirectory() as folder:
        headings = ("Specialising, µs a cycle", "Million trace-cycles/s", "Peak memory, MB")
        print_table(("Kernel", "Cycles", *headings), by_length(write_ten_blocks(Path(folder))))
    return print_table(("Traces", "Peak memory, MB"), by_traces(), left=0)


if __name__ == "__main__":
    main()
