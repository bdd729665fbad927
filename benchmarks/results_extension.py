"""The measurements behind docs/extension.md. Prints Markdown, and fails if a claim does not hold.

With no argument it runs every section. Otherwise name some: cycles area programs micro bias rounds
"""

import random
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import mask_bias

import leaklab
from hardware.rig.bench import bench_of
from hardware.rig.generator import SECURE
from hardware.rig.latency import measure_cycles
from hardware.rig.masks import check_with_rounds, neighbours_kernel, rtl_masks
from hardware.rig.random_programs import required_cases, run_programs
from leaklab.core.configs import AREA, BASE, ISOLATED, LATENCY
from leaklab.core.fpga import core_utilisation

PROGRAMS = 1000
MICRO_TRACES = 10_000_000
ROUNDS_TRACES = {2: 1_000_000, 3: 100_000_000}
DISTANCES = (*range(4, 65, 4), *(1 << bit for bit in range(7, 17)))

broken_claims: list[str] = []


def claim(holds: bool, what: str) -> None:
    if not holds:
        broken_claims.append(what)


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (heading, ["---"] * len(heading), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def cycles(folder: Path) -> None:
    cores = (BASE, LATENCY, AREA, ISOLATED)
    columns = [measure_cycles(core, core.extended, folder) for core in cores]
    rows = ([name, *(", ".join(map(str, column[name])) for column in columns)] for name in SECURE)
    print_table(("Instruction", "base", *(f"{core.name}, sec.*" for core in cores[1:])), rows)


def area(_: Path) -> None:
    cores = leaklab.area().cores
    print_table(
        ("Core", "LUTs", "Published", "Flip-flops", "Published", "Logic depth"),
        (
            (
                name,
                f"{area.luts:,} ({area.lut_ratio:.2f}x)",
                f"{area.published_lut_ratio:.2f}x" if area.published_lut_ratio else "",
                f"{area.flip_flops:,} ({area.flip_flop_ratio:.2f}x)",
                f"{area.published_flip_flop_ratio:.2f}x" if area.published_lut_ratio else "",
                area.logic_depth,
            )
            for name, area in cores.items()
        ),
    )
    for name in ("area", "latency"):
        claim(cores[name].lut_ratio <= cores[name].published_lut_ratio, f"the LUTs of {name}")
    claim(cores["isolated"].lut_ratio <= cores["latency"].published_lut_ratio, "those of isolated")
    print(f"With two rounds, latency has {core_utilisation(replace(LATENCY, mask_rounds=2))}.\n")


def programs(folder: Path) -> None:
    rows = []
    for core in (AREA, LATENCY, ISOLATED):
        print(f"Running random programs on {core.name} ...", file=sys.stderr)
        reached, compared = run_programs(bench_of(core), range(PROGRAMS), folder)
        required = required_cases(core)
        fewest = min(reached[case] for case in required)
        claim(fewest > 0, f"the coverage on {core.name}")
        rows.append((core.name, f"{PROGRAMS:,}", f"{compared:,}", len(required), fewest))
    print_table(("Core", "Programs", "Instructions", "Required cases", "Fewest hits"), rows)


def micro(_: Path) -> None:
    builds = ("plain", "ise-area", "ise-latency")
    rows = []
    for name in (
        kernel.name for kernel in leaklab.catalogue().kernels if kernel.name.startswith("micro-")
    ):
        results = [
            leaklab.check(name, build, model="overwrite", traces=MICRO_TRACES) for build in builds
        ]
        verdicts = [result.verdict for result in results]
        claim(verdicts == ["leak", "no-leak-detected", "no-leak-detected"], name)
        rows.append(
            (name, *(f"{result.max_t:,.1f} ({result.threshold:.1f})" for result in results))
        )
    print(f"Largest |t| (threshold) at {MICRO_TRACES:,} traces:\n")
    print_table(("Kernel", *builds), rows)


def bias(folder: Path) -> None:
    model = mask_bias.MaskModel(folder)
    draw = random.Random(0).getrandbits
    cases = [(draw(32), draw(32)) for _ in range(10_000)]
    for case, masks in zip(cases, rtl_masks(cases), strict=True):
        assert all(model.mask(*case, rounds) == masks[rounds] for rounds in masks), case

    def pairs(each: int) -> mask_bias.Addresses:
        return np.concatenate([mask_bias.near_pairs(each), mask_bias.similar_pairs(each)])

    found = {
        (2, "pairs"): model.biases(pairs(2), 2, 1 << 18),
        (3, "pairs, wide"): (wide := model.biases(pairs(32), 3, 1 << 18)),
        (3, "pairs, deep"): (deep := model.biases(pairs(2), 3, 1 << 22)),
        (3, "the worst of both"): model.biases(
            np.concatenate([wide.suspects(8), deep.suspects(8)]), 3, 1 << 28
        ),
        (3, "single masks"): model.biases(mask_bias.single_addresses(256), 3, 1 << 24),
    }
    for (rounds, name), bias in found.items():
        claim(
            (bias.largest < bias.largest_by_chance) == (rounds == 3),
            f"{rounds} rounds, {name}",
        )
    print_table(
        ("Rounds", "Addresses", "How many", "Seeds", "Largest correlation", "Chance allows"),
        (
            (
                *key,
                f"{len(entry.addresses):,}",
                f"2^{entry.seeds.bit_length() - 1}",
                f"{entry.largest:.5f}",
                f"{entry.largest_by_chance:.5f}",
            )
            for key, entry in found.items()
        ),
    )


def rounds(folder: Path) -> None:
    kernel, rows = neighbours_kernel(folder, DISTANCES), []
    for count, traces in ROUNDS_TRACES.items():
        result = check_with_rounds(kernel, count, traces=traces)
        expected = "no-leak-detected" if count == LATENCY.mask_rounds else "leak"
        claim(result.verdict == expected, f"{count} rounds on the RTL")
        rows.append(
            (
                count,
                f"{result.traces:,}",
                result.verdict,
                f"{result.max_t:.1f} ({result.threshold:.1f})",
                f"{len({leak.source for leak in result.leaks})} of {len(DISTANCES)}",
                result.traces_to_detection,
                f"{result.detectable_effect:.4f}",
            )
        )
    heading = ("Rounds", "Traces", "Verdict", "Largest t (threshold)", "Distances that leak")
    print_table((*heading, "Traces to detection", "Detectable effect"), rows)


SECTIONS = {table.__name__: table for table in (cycles, area, programs, micro, bias, rounds)}


def main() -> None:
    names = sys.argv[1:] or list(SECTIONS)
    if unknown := set(names) - SECTIONS.keys():
        sys.exit(f"Unknown section: {', '.join(unknown)}. Choose from: {', '.join(SECTIONS)}.")
    for name in names:
        print(f"## {name}\n", flush=True)
        with leaklab.show_progress(), tempfile.TemporaryDirectory() as scratch:
            SECTIONS[name](Path(scratch))
    if broken_claims:
        sys.exit(f"Not as documented: {'; '.join(broken_claims)}.")


if __name__ == "__main__":
    main()
