"""Reads and tests a set that `capture` wrote."""

import csv
from dataclasses import dataclass, replace
from pathlib import Path

from leaklab._batch import TraceSource
from leaklab._errors import InputError, LeaklabError
from leaklab._files import TraceSet
from leaklab._results.boards import CrosscheckResult
from leaklab.capture.capture_record import CaptureRecord
from leaklab.capture.window import CaptureWindow
from leaklab.core.compute.custom import NONE
from leaklab.kernels.builds import find_build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.compile.image import Image
from leaklab.kernels.compile.places import places_of
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.manifest.selection import KernelName, held_kernel
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.designs import design_for, design_named
from leaklab.sim.probes import LeakageModel
from leaklab.sim.target import Target, prepare
from leaklab.tvla.design import FixedVersusRandom
from leaklab.tvla.measurement import Measurement, measure


@dataclass(frozen=True)
class Capture:
    """A captured set, and its kernel with the shares and the inputs that it had."""

    stored: TraceSet
    window: CaptureWindow
    kernel: Kernel

    @staticmethod
    def of(stored: TraceSet, kernel: KernelName) -> "Capture":
        window, about = window_of(stored), stored.provenance
        if (name := held_kernel(kernel, None, None).name) != about["kernel"]:
            raise InputError(f"{stored.path} is of {about['kernel']}. Give that, not {name}.")
        loaded = held_kernel(kernel, about["shares"], about["inputs"], about.get("ext", NONE))
        return Capture(stored, window, loaded)

    @property
    def design(self) -> FixedVersusRandom:
        about = self.stored.provenance
        design = design_for(self.kernel, about["seed"], about["fixed_inputs"], fewest=0)
        return design_named(about["design"], design)

    def target(self, model: LeakageModel, engine: str) -> Target:
        about = self.stored.provenance
        target = prepare(compile_kernel(self.kernel), find_build(about["build"]), model, engine)
        if target.image.sha256 != about["elf_sha256"]:
            raise InputError(
                f"{self.kernel.name} now builds to another ELF than {self.stored.path} was "
                "captured with. Use the same sources, compiler and version of leaklab."
            )
        return target


def require_simulated_timing(window: CaptureWindow, target: Target) -> None:
    if window.kernel_cycles != len(target.triggered):
        raise LeaklabError(
            f"The kernel took {window.kernel_cycles:,} cycles on the board, and takes "
            f"{len(target.triggered):,} in a simulation, so samples cannot be mapped to lines. "
            "Capture with the lab's own bitstream."
        )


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
