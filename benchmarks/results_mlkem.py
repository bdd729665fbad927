"""The tables of docs/ml-kem.md, and of the lattice gadgets in docs/gadgets.md. Prints Markdown."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measuring import print_table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import leaklab
from leaklab._batch import available_cpus, map_in_order
from leaklab._random import derive_key
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.compile.image import Image
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.reports import wording
from leaklab.sim.building import execute, outputs_of
from leaklab.sim.source import example_value, share_one
from support.lattice import GADGETS, MLKEM, WYCHEPROOF, Vector, known_answers

Rows = Iterator[list[object]]

SHARES = (1, 2, 3)
ISE_BUILDS = ("ise-area", "ise-latency")
PROTECTED_BUILDS = ("flush", *ISE_BUILDS)
# First-order Kyber768 on a Cortex-M4, which has free rotations and a multiplier of one cycle.
PUBLISHED = (("Heinz et al. 2022", "3.0 million", ""), ("Bos et al. 2021", "3.1 million", "3.5"))


def cycles(name: str, build: str, shares: int, ext: str | None = None) -> int:
    inputs = {argument.name: example_value(argument) for argument in find_kernel(name).inputs}
    result = leaklab.run(name, build, inputs=inputs, shares=shares, ext=ext, engine="verilator")
    if not result.matches_reference:
        sys.exit(f"{name} on {shares} shares is wrong on {build}.")
    return result.cycles


def costs(names: list[str]) -> Rows:
    for name in names:
        unmasked = cycles(name, "plain", 1)
        for shares in SHARES:
            plain = cycles(name, "plain", shares)
            sizes = {part.name: part.size for part in find_kernel(name, shares).arguments}
            randomness = f"{sizes['randomness']:,}", f"{sizes['residues'] // 2:,}"
            yield [f"`{name}`", shares, f"{plain:,}", f"{plain / unmasked:.2f}", *randomness]
    for paper, published, ratio in PUBLISHED:
        yield [f"Kyber768 on a Cortex-M4, {paper}", 2, published, ratio, "", ""]


def builds(names: list[str]) -> Rows:
    for name in names:
        for ext in (None, "zbkb"):
            counts = (cycles(name, build, 2, ext) for build in ("plain", *PROTECTED_BUILDS))
            yield [f"`{name}`" + (f" `--ext {ext}`" if ext else ""), *(f"{n:,}" for n in counts)]


def is_right(image: Image, vector: Vector) -> bool:
    values = image.kernel.parse_inputs(vector.inputs)
    inputs = share_one(image.layout, values, derive_key(0, vector.ciphertext.hex()))
    outputs = outputs_of(image, execute(image, "verilator", inputs))
    return outputs == {"shared_secret": vector.shared_secret}


def answers(names: list[str], stride: int, jobs: int) -> Rows:
    for name in names:
        vectors = [vector for vector in known_answers(name) if vector.shared_secret][::stride]
        for shares in SHARES:
            image = compile_kernel(find_kernel(name, shares))
            if not all(map_in_order(partial(is_right, image), vectors, jobs)):
                sys.exit(f"{name} on {shares} shares gives a wrong answer.")
            yield [f"`{name}`", shares, len(vectors)]


def verdict(result: leaklab.CheckResult) -> str:
    if result.verdict is leaklab.Verdict.LEAK:
        return f"**leak**, {wording.t_value(result.max_t)}"
    if result.verdict is leaklab.Verdict.INVALID:
        sys.exit(result.reason)
    return "proved" if result.proof == "proved" else f"tested, {wording.t_value(result.max_t)}"


def verdicts(names: list[str], traces: int, jobs: int) -> Rows:
    for name in names:
        check = partial(leaklab.check, name, model="overwrite", traces=traces, jobs=jobs)
        yield [f"`{name}`", *(verdict(check(build)) for build in ("plain", *ISE_BUILDS))]


def gadget_costs(names: list[str]) -> Rows:
    for name in names:
        yield [f"`{name}`", *(f"{cycles(name, 'plain', shares):,}" for shares in SHARES)]


def hardened(names: list[str], chosen: list[str], judge: str, traces: int, jobs: int) -> Rows:
    def cell(name: str, build: str) -> str:
        with tempfile.TemporaryDirectory() as folder:
            harden = partial(leaklab.harden, judge=judge, traces=traces, jobs=jobs)
            check = harden(name, build, output=folder).check
        return f"{check.cycles:,}, {verdict(check)}"

    for name in names:
        yield [f"`{name}`", *(cell(name, build) for build in chosen)]


def main() -> None:
    sections = ("costs", "builds", "answers", "verdicts", "gadget-costs", "gadgets", "harden")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="by default all, and verdicts on mlkem768")
    parser.add_argument("--run", action="append", choices=sections, help="only these tables")
    parser.add_argument("--harden-for", action="append", choices=PROTECTED_BUILDS)
    parser.add_argument("--judge", default="prover", help="as for harden")
    parser.add_argument("--traces", type=int, default=100_000)
    parser.add_argument("--stride", type=int, default=1, help="take every so many known answers")
    parser.add_argument("--jobs", type=int, default=available_cpus())
    options = parser.parse_args()
    if unknown := set(options.kernels) - {*MLKEM, *GADGETS}:
        parser.error(f"{min(unknown)} is none of: {', '.join([*MLKEM, *GADGETS])}.")
    if min(options.stride, options.jobs) < 1:
        parser.error("--stride and --jobs must be 1 or more.")

    kems, gadgets = (
        [name for name in group if name in (options.kernels or group)] for group in (MLKEM, GADGETS)
    )
    main_kem = kems if options.kernels else ["mlkem768"]
    test, chosen = (options.traces, options.jobs), options.harden_for or PROTECTED_BUILDS
    tested = ("`plain`", *(f"`{build}`" for build in ISE_BUILDS))
    repaired = [f"Hardened for `{build}`" for build in chosen]
    tables = (
        (("Shares", "Cycles", "Over one share", "Random bytes", "Masks modulo q"), costs(kems)),
        (("`plain`", *(f"`{build}`" for build in PROTECTED_BUILDS)), builds(main_kem)),
        (("Shares", "Known answers right on the RTL"), answers(kems, options.stride, options.jobs)),
        (tested, verdicts(main_kem, *test)),
        (("Cycles, 1 share", "2", "3"), gadget_costs(gadgets)),
        (tested, verdicts(gadgets, *test)),
        (repaired, hardened(gadgets, chosen, options.judge, *test)),
    )
    for section, (headings, rows) in zip(sections, tables, strict=True):
        if section == "answers" and not WYCHEPROOF.is_dir():
            print("Skipped: Wycheproof's files are not in ../shared/data/kat.\n")
        elif section in (options.run or sections):
            print_table(("Kernel", *headings), rows)


if __name__ == "__main__":
    main()
