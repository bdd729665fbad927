"""What `prove` decides, and at what cost. Prints Markdown. Arguments choose rows by their text."""

import multiprocessing
import resource
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from measuring import peak_megabytes

from leaklab._cache import package_path
from leaklab.kernels.builds import find_build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.selection import held_kernel
from leaklab.sim.building import build_image
from leaklab.sim.models import find_model
from leaklab.sim.prover.glitches.of_soc import cells_for
from leaklab.sim.prover.proof import Proof
from leaklab.sim.target import target_of

SBOX = "AES S-box"
SBOX_SOURCE = """
#include "masked.h"
#include "sbox.h"

void substitute(uint32_t* x, const uint32_t* randomness) {
  masked_randomness fresh = {randomness};
  masked_word slice[SBOX_BITS];
  MASKED_UNROLL for (int i = 0; i < SBOX_BITS; i++) slice[i] = masked_load(x, SBOX_BITS, i);
  sbox(slice, &fresh);
  MASKED_UNROLL for (int i = 0; i < SBOX_BITS; i++) masked_store(x, SBOX_BITS, i, slice[i]);
}
"""
SBOX_MANIFEST = """
name = "sbox"
sources = ["sbox.c"]
entry = "substitute"
shares = 2
supported_shares = [2, 3]
args = [
  { name = "x", role = "secret", bytes = 32, in_place = true },
  { name = "r", role = "random", bytes = "64 * shares * (shares - 1)" },
]
"""
OTHER_CIPHERS = (
    *("gimli", "ascon128", "xoodyak", "gift-cofb", "romulus-n", "photon-beetle", "tinyjambu"),
    *("grain128aead", "elephant", "schwaemm", "friet", "subterranean", "aes128-table"),
)


class Case(NamedTuple):
    kernel: str
    build: str = "ise-area"
    model: str = "overwrite"
    probe: str = "bit"
    order: int = 1
    message: int | None = None
    netlist: str = "gates"

    def __str__(self) -> str:
        details = [f"`{self.model}`"] if self.model != "overwrite" else []
        if self.probe == "word":
            details.append("words")
        if self.order == 2:
            details.append("3 shares, order 2")
        if self.netlist == "luts":
            details.append("LUTs")
        if self.message:
            details.append(f"{self.message} bytes")
        name = self.kernel if self.kernel == SBOX else f"`{self.kernel}`"
        return f"{', '.join([name, *details])} | `{self.build}`"


CASES = (
    Case("gadget-and"),
    Case("gadget-and", model="gates"),
    Case("gadget-add"),
    Case("gadget-add", order=2),
    Case(SBOX),
    Case(SBOX, "plain"),
    Case(SBOX, probe="word"),
    Case(SBOX, model="datapath"),
    Case(SBOX, order=2),
    Case("aes128"),
    Case("aes128", "ise-latency"),
    Case("aes128", "flush"),
    Case("aes128", "plain"),
    Case("aes128", probe="word"),
    Case("ascon-aead128"),
    Case("ascon-aead128", message=256),
    *map(Case, OTHER_CIPHERS),
    Case("aes128", "plain", "glitch"),
    Case("aes128", "ise-isolated", "glitch"),
    Case("aes128", "ise-isolated", "glitch", netlist="luts"),
    Case("gadget-and", "ise-isolated", "glitch", order=2),
    Case(SBOX, "ise-isolated", "glitch", order=2),
    *(Case(name, "ise-isolated", "glitch") for name in ("ascon-aead128", *OTHER_CIPHERS)),
)


def write_sbox(folder: Path) -> Path:
    (folder / "sbox.h").write_text(
        package_path("kernels", "masked", "aes128", "sbox.h").read_text()
    )
    (folder / "sbox.c").write_text(SBOX_SOURCE)
    (folder / "kernel.toml").write_text(SBOX_MANIFEST)
    return folder


def row(case: Case, sbox: Path) -> str:
    inputs = {"message": f"length:{case.message}"} if case.message else None
    kernel = held_kernel(sbox if case.kernel == SBOX else case.kernel, case.order + 1, inputs)
    build, model = find_build(case.build), find_model(case.model)
    image = build_image(compile_kernel(kernel), build, "sliced")
    proof = Proof.of(
        kernel, probe=case.probe, order=case.order, netlist=case.netlist, time_limit=3600
    )
    if model.glitches:
        cells_for(build.core, case.netlist)
    times = [time.process_time()]
    target = target_of(image, build, model, "sliced", keep=False)
    times.append(time.process_time())
    result = proof.attempt(target, proof.limits()).result
    times.append(time.process_time())

    share = 1000 * result.probes_proved // max(result.probes, 1) / 10
    cells = [
        str(case),
        result.verdict + (" (ideal masks)" if result.assumes_ideal_masks else ""),
        f"{result.cycles or 0:,}",
        f"{result.probes:,}",
        f"{share:g}%",
        *(f"{after - before:.2f}" for before, after in pairwise(times)),
        f"{peak_megabytes(resource.getrusage(resource.RUSAGE_SELF)):,.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    print("| Kernel | Build | Verdict | Cycles | Probes | Proved | Specialise | Decide | MB |")
    print("|---|---|---|--:|--:|--:|--:|--:|--:|")
    wanted = sys.argv[1:] or [""]
    # A process for each, so that its peak memory is its own.
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        sbox = write_sbox(Path(folder))
        for case in CASES:
            if any(text in str(case) for text in wanted):
                print(pool.apply(row, (case, sbox)), flush=True)


if __name__ == "__main__":
    main()
