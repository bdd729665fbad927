"""The leakage extension: its cycles, area, clock, micro-benchmarks and masks."""

import random
import tempfile
from pathlib import Path

import mask_bias
import numpy as np
from cells import EXTENDED, checked, require
from keeping import kept
from tables import Rows, table, write_tables

import leaklab
from hardware.rig.bench import bench_of
from hardware.rig.generator import SECURE, SECURE_LOAD, SECURE_STORE
from hardware.rig.latency import measure_cycles
from hardware.rig.masks import check_with_rounds, neighbours_kernel, rtl_masks
from hardware.rig.random_programs import required_cases, run_programs
from leaklab.core.configs import AREA, BASE, CORES, ISOLATED, LATENCY
from leaklab.reports.wording import t_value

PUBLISHED_CYCLES = {BASE: "1 / 2 / 2", LATENCY: "1 / 2 / 2", AREA: "2 / 6 / 4", ISOLATED: None}
PROGRAMS = 1000
MICRO_TRACES = 10_000_000
MEETING_PLACES = {
    "a register": "and andi or ori xor xori slli srli add sub lw lbu",
    "a memory word": "sw sb",
    "the read buffer": "read-buffer",
    "the write buffer": "write-buffer",
}
ROUNDS_TRACES = {2: 1_000_000, 3: 100_000_000}
DISTANCES = (*range(4, 65, 4), *(1 << bit for bit in range(7, 17)))


@table
def cycles() -> Rows:
    yield "Core", "Class 1", "Load", "Store", "Published"
    kinds = (set(SECURE) - {*SECURE_LOAD, *SECURE_STORE}, SECURE_LOAD, SECURE_STORE)
    for core, published in PUBLISHED_CYCLES.items():
        with tempfile.TemporaryDirectory() as scratch:
            seen = measure_cycles(core, core is not BASE, Path(scratch))
        counts = (sorted({count for name in kind for count in seen[name]}) for kind in kinds)
        name = "`base`, ordinary forms" if core is BASE else f"`{core.name}`"
        yield name, *(", ".join(map(str, each)) for each in counts), published


@table
def area() -> Rows:
    yield "Core", "LUTs", "Published", "Flip-flops", "Published", "Logic depth"
    cores = leaklab.area(["area-class1", "area", "latency-class1", "latency", "isolated"]).cores
    for name, size in cores.items():
        published = (size.published_lut_ratio, size.published_flip_flop_ratio)
        luts, flip_flops = (ratio and f"{ratio:.2f}x" for ratio in published)
        yield (
            f"`{name}`".replace("-class1`", "`, class 1"),
            *(f"{size.luts:,} ({size.lut_ratio:.2f}x)", luts),
            *(f"{size.flip_flops:,} ({size.flip_flop_ratio:.2f}x)", flip_flops),
            size.logic_depth,
        )
    for ours, theirs in (("area", "area"), ("latency", "latency"), ("isolated", "latency")):
        require(cores[ours].lut_ratio <= cores[theirs].published_lut_ratio, f"{ours} is too large.")


@table
def micro() -> Rows:
    builds = ("plain", *EXTENDED)
    yield "Kernel", "Shares meet in", *(f"`{build}`" for build in builds), "Threshold"
    for place, names in MEETING_PLACES.items():
        for name in (f"micro-{name}" for name in names.split()):
            found = [checked(name, build, traces=MICRO_TRACES) for build in builds]
            lowest = min(check.threshold for check in found)
            yield f"`{name}`", place, *(check.peak for check in found), f"{lowest:.2f}"
            require([check.leaks for check in found] == [True, False, False], name)


@kept
def with_rounds(count: int) -> list[object]:
    with tempfile.TemporaryDirectory() as scratch:
        kernel = neighbours_kernel(Path(scratch), DISTANCES)
        result = check_with_rounds(kernel, count, model="overwrite", traces=ROUNDS_TRACES[count])
    expected = "no-leak-detected" if count == LATENCY.mask_rounds else "leak"
    require(result.verdict == expected, f"{count} rounds give {result.verdict}.")
    return [
        *(count, result.traces, t_value(result.max_t), t_value(result.threshold)),
        f"{len({leak.source for leak in result.leaks})} of {len(DISTANCES)}",
        result.traces_to_detection or "-",
        f"{result.detectable_effect:.3f}",
    ]


@table
def rounds() -> Rows:
    tested = "Rounds", "Traces", "Max |t|", "Threshold"
    yield *tested, "Distances that leak", "Traces to detection", "Detectable flips"
    yield from map(with_rounds, ROUNDS_TRACES)


@table
def bias() -> Rows:
    with tempfile.TemporaryDirectory() as scratch:
        model = mask_bias.MaskModel(Path(scratch))
    draw = random.Random(0).getrandbits
    cases = [(draw(32), draw(32)) for _ in range(10_000)]
    for case, masks in zip(cases, rtl_masks(cases), strict=True):
        assert all(model.mask(*case, count) == masks[count] for count in masks), case

    def pairs(each: int) -> mask_bias.Addresses:
        return np.concatenate([mask_bias.near_pairs(each), mask_bias.similar_pairs(each)])

    two = model.biases(pairs(2), 2, 1 << 18)
    wide, deep = model.biases(pairs(32), 3, 1 << 18), model.biases(pairs(2), 3, 1 << 22)
    worst = model.biases(np.concatenate([wide.suspects(8), deep.suspects(8)]), 3, 1 << 28)
    single = model.biases(mask_bias.single_addresses(256), 3, 1 << 24)
    largest = "Largest correlation of a bit", "Perfect masks stay under (99%)"
    yield "Rounds", "Addresses", "Random seeds", *largest
    for count, what, found in (
        (2, "{:,} pairs", two),
        (3, "{:,} pairs", wide),
        (3, "{:,} pairs", deep),
        (3, "the worst {} of those, afresh", worst),
        (3, "{} single masks, against zero", single),
    ):
        addresses, seeds = what.format(len(found.addresses)), f"2^{found.seeds.bit_length() - 1}"
        yield count, addresses, seeds, f"{found.largest:.5f}", f"{found.largest_by_chance:.5f}"
        require((found.largest < found.largest_by_chance) == (count == 3), addresses)


@kept
def against_the_model(name: str) -> list[int]:
    core = CORES[name]
    with tempfile.TemporaryDirectory() as scratch:
        reached, compared = run_programs(bench_of(core), range(PROGRAMS), Path(scratch))
    required = required_cases(core)
    require(all(reached[case] for case in required), f"a corner case is not reached on {name}.")
    return [compared, len(required)]


@table
def programs() -> Rows:
    yield "Core", "Random programs", "Instructions, all as in the model", "Corner cases reached"
    for core in (AREA, LATENCY, ISOLATED):
        yield f"`{core.name}`", PROGRAMS, *against_the_model(core.name)


if __name__ == "__main__":
    write_tables()
