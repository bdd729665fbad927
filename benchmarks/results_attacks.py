"""The attacks of docs/analysis.md, on simulated traces."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from tables import Rows, table, write_tables

import leaklab
from leaklab.reports.attack_wording import parts_recovered

AES_KEY = bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c")
LATTICE_KEY = np.random.default_rng(0).integers(3329, size=16).astype("<u2").tobytes()
FIRST_ROUND, S_BOXES = "0:1700", "1100:1700"


@contextmanager
def simulated(kernel: str, build: str, traces: int, **options: Any) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "set.zarr"
        leaklab.simulate(kernel, build, output=path, traces=traces, **options)
        yield path


def outcome(result: leaklab.CpaResult) -> list[object]:
    rank = round(result.ranks[-1].guessing_entropy)
    return [result.traces, parts_recovered(result), rank, result.traces_to_disclosure or "-"]


@table
def cpa() -> Rows:
    yield "Kernel", "Shares", "Build", "Order", "Traces", "Found of 16", "Mean rank", "Key from"
    held = {"fixed_inputs": 0, "inputs": {"key": AES_KEY}, "cycles": FIRST_ROUND}
    with simulated("aes128", "ise-latency", 10_000, **held) as path:
        for order, window in (1, None), (2, 8):
            result = leaklab.cpa(path, model="bits", samples=S_BOXES, order=order, window=window)
            yield "`aes128`", 2, "`ise-latency`", order, *outcome(result)
    kernel, held = "mlkem-basemul", {"fixed_inputs": 0, "inputs": {"key": LATTICE_KEY}}
    for shares, build, ext, traces in (
        (1, "plain", "none", 200),
        (1, "plain", "custom", 200),
        (2, "ise-latency", "custom", 5000),
    ):
        with simulated(kernel, build, traces, shares=shares, ext=ext, **held) as path:
            name = f"`{build}`" if ext == "none" else f"`{build} --ext {ext}`"
            yield f"`{kernel}`", shares, name, 1, *outcome(leaklab.cpa(path, kernel))


@table
def templates() -> Rows:
    yield "Traces attacked", "Keys left", "Whole key, of ten attacks"
    held = {"fixed_inputs": 0, "inputs": {"key": AES_KEY}}
    with (
        simulated("aes128", "ise-latency", 50_000, cycles=FIRST_ROUND, profiling=True) as profile,
        simulated("aes128", "ise-latency", 20_000, cycles=FIRST_ROUND, **held) as attacked,
    ):
        ranks = leaklab.template(profile, attacked, repeats=10).repeated_ranks
    for rank in ranks:
        if rank.traces in (100, 300, 500, 1000, 2000):
            yield rank.traces, f"2^{rank.bits_left:.1f}", round(10 * rank.success_rate)


if __name__ == "__main__":
    write_tables()
