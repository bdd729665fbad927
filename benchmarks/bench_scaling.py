"""Time and memory against a kernel's length and the number of traces."""

import json
import sys
import tempfile
import time
from pathlib import Path

from measuring import timed, timed_command
from tables import Rows, table, write_tables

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
COMMANDS = (
    *(f"check aes128 --build ise-latency --model overwrite -n {n}" for n in ("20k", "2M")),
    "check aes128 --build ise-isolated",
    "check aes128 --build ise-isolated --model gates",
    "check ascon128 --input message=length:2560 --model overwrite -n 2048",
)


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


@table
def by_length() -> Rows:
    yield (
        "Kernel",
        "Cycles",
        "Specialising, µs a cycle",
        "Million trace-cycles/s",
        "Peak memory, MB",
    )
    with tempfile.TemporaryDirectory() as folder:
        kernels = {
            "`aes128`": ("aes128", 2),
            "Ten blocks of it": (write_ten_blocks(Path(folder)), 2),
            f"`{LONGEST[0]}`, {LONGEST[1]} shares": LONGEST,
        }
        for title, kernel in kernels.items():
            here = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})"
            program = f"{here}; import bench_scaling; bench_scaling.time_one(*{kernel!r})"
            run = timed(sys.executable, "-c", program)
            cycles, seconds, rate = map(float, run.output.split())
            figures = (cycles, seconds / cycles * 1e6, rate * cycles / 1e6, run.megabytes)
            yield title, *map(round, figures)


@table
def commands() -> Rows:
    yield "Command", "Verdict", "Proof", "CPU s", "Peak memory, MB"
    for command in COMMANDS:
        result, seconds, megabytes = timed_command(*command.split(), "--jobs", "1")
        yield f"`{command}`", result["verdict"], result["proof"], round(seconds), round(megabytes)


if __name__ == "__main__":
    write_tables()
