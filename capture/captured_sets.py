"""Reads and tests a set that `capture` wrote."""

import csv
from dataclasses import replace
from pathlib import Path

from leaklab._batch import TraceSource
from leaklab._errors import InputError
from leaklab._files import TraceSet
from leaklab._results.boards import CrosscheckResult
from leaklab.capture.capture_record import CaptureRecord
from leaklab.capture.window import CaptureWindow
from leaklab.kernels.compile.image import Image
from leaklab.kernels.compile.places import places_of
from leaklab.sim.checking.assessment import Assessment
from leaklab.tvla.measurement import Measurement, measure


def window_of(stored: TraceSet) -> CaptureWindow:
    record = CaptureRecord.of(stored.provenance)
    needed = {"kernel", "shares", "inputs", "design", "fixed_inputs", "seed", "masked", "build"}
    if record and needed <= stored.provenance.keys() and stored.has_classes:
        window = record.window
        kept = sum(stop - start for start, stop in window.ranges) * window.samples_per_cycle
        if kept == stored.samples:
            return window
    raise InputError(
        f"{stored.path} does not say which cycles of which kernel it holds. Give a set as `leaklab "
        "capture` wrote it from a kernel."
    )


def measure_set(
    source: TraceSource, traces: int, assessment: Assessment, window: CaptureWindow
) -> Measurement:
    battery = assessment.battery
    return measure(
        source,
        traces,
        assessment.design.classes,
        jobs=assessment.jobs,
        description="Testing the captured traces",
        battery=replace(battery, window=battery.window * window.samples_per_cycle),
    )


def write_map(path: Path, result: CrosscheckResult, image: Image) -> None:
    pcs = result.sample_pcs.tolist()
    places = places_of(image, set(pcs))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("sample", "cycle", "pc", "source", "instruction", "t"))
        for sample, (cycle, pc, t) in enumerate(
            zip(result.sample_cycles, pcs, result.t, strict=True)
        ):
            place = places[pc]
            writer.writerow((sample, cycle, hex(pc), place.source, place.instruction, f"{t:.3f}"))
