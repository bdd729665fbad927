"""What `prove` decides, and at what cost."""

import multiprocessing
import resource
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from keeping import kept
from measuring import peak_megabytes
from tables import Rows, table, write_tables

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
    *("grain128aead", "elephant", "schwaemm", "friet", "subterranean"),
)
LATTICE_GADGETS = (
    *("compare", "compress", "decompress", "binomial2", "binomial3"),
    *("modq-a2b", "modq-b2a", "modq-linear", "modq-refresh", "modq-multiply"),
)
LATTICE_COLUMNS = {
    "`values`": ("plain", "values", 2),
    "`ise-area`": ("ise-area", "overwrite", 2),
    "`ise-latency`": ("ise-latency", "overwrite", 2),
    "`values`, 3 shares": ("plain", "values", 3),
}


class Case(NamedTuple):
    kernel: str
    build: str = "ise-area"
    model: str = "overwrite"
    probe: str = "bit"
    order: int = 1
    message: int | None = None
    netlist: str = "gates"

    def __str__(self) -> str:
        details = [f"`{self.model}`"] if self.model not in ("overwrite", "glitch") else []
        if self.probe == "word":
            details.append("words")
        if self.order == 2:
            details.append("3 shares, order 2")
        if self.netlist == "luts":
            details.append("LUTs")
        if self.message:
            details.append(f"{self.message} bytes")
        name = self.kernel if self.kernel == SBOX else f"`{self.kernel}`"
        return ", ".join([name, *details])


TRANSITIONS = (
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
    Case("aes128-table"),
)
GLITCHES = (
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


def measured(case: Case, sbox: Path) -> list[object]:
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
    return [
        result.verdict + "*" * result.assumes_ideal_masks,
        *(result.cycles, result.probes, f"{share:g}%"),
        *(f"{after - before:.2f}" for before, after in pairwise(times)),
        round(peak_megabytes(resource.getrusage(resource.RUSAGE_SELF))),
    ]


@kept
def measured_apart(case: Case) -> list[object]:
    """In a process of its own, whose peak memory is then the proof's."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        multiprocessing.get_context("spawn").Pool(1) as pool,
    ):
        return pool.apply(measured, (case, write_sbox(Path(scratch))))


def rows(cases: tuple[Case, ...]) -> Rows:
    yield "Kernel", "Build", "Verdict", "Cycles", "Probes", "Proved", "Specialise", "Decide", "MB"
    for case in cases:
        yield case, f"`{case.build}`", *measured_apart(case)


@table
def transitions() -> Rows:
    return rows(TRANSITIONS)


@table
def glitches() -> Rows:
    return rows(GLITCHES)


@kept
def probes_of(name: str, build_name: str, model: str, shares: int) -> str:
    """With the work that `check` allows, so that the counts are the same on every machine."""
    kernel, build = held_kernel(name, shares, None), find_build(build_name)
    image = build_image(compile_kernel(kernel), build, "sliced")
    proof = Proof.of(kernel, time_limit=None)
    target = target_of(image, build, find_model(model), "sliced")
    result = proof.attempt(target, proof.limits()).result
    unproved = {"leak": result.probes_leaking, "undecided": result.probes_undecided}
    flaws = (f", **{count:,} {kind}**" for kind, count in unproved.items() if count)
    return f"{result.probes:,}" + "*" * result.assumes_ideal_masks + "".join(flaws)


@table
def lattice() -> Rows:
    yield "Kernel", *LATTICE_COLUMNS
    for name in (f"gadget-{name}" for name in LATTICE_GADGETS):
        yield f"`{name}`", *(probes_of(name, *column) for column in LATTICE_COLUMNS.values())


if __name__ == "__main__":
    write_tables()
