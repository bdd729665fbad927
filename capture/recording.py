"""Fills a set from a rig: calibrates, runs the control, and stores checked traces."""

import time
from collections import Counter
from datetime import timedelta
from importlib import metadata

from leaklab import _progress
from leaklab._batch import split
from leaklab._errors import InputError, LeaklabError
from leaklab._files import GrowingSet, open_set
from leaklab._results.boards import CaptureResult
from leaklab.analysis.sums import ClassSums
from leaklab.capture import calibration
from leaklab.capture.bench import Bench
from leaklab.capture.board_inputs import BoardInputs
from leaklab.capture.boards import VIRTUAL
from leaklab.capture.capture_record import (
    CaptureRecord,
    require_same_set_up,
    set_up_of,
)
from leaklab.capture.rig import Rig
from leaklab.capture.running_test import masks_off_control, max_t_so_far
from leaklab.capture.window import CaptureWindow
from leaklab.kernels.builds import find_build
from leaklab.kernels.manifest.reference import load_reference
from leaklab.sim.coverage import of_held_secrets
from leaklab.sim.declassifying.real_traces import exposure_of
from leaklab.sim.models import datapath
from leaklab.tvla.declassified import DECLASSIFIED_SAMPLES
from leaklab.tvla.design import FixedVersusRandom

DEFAULT_TRACES = 10_000

_REACH = 4  # cycles: the lag of an ADC, and the ringing of a supply
_NO_CONTROL = "No control with the masks off showed that this set-up can see a leak."


class Recording:
    def __init__(
        self, stored: GrowingSet, rig: Rig, design: FixedVersusRandom, name: str, masked: bool
    ) -> None:
        """`name` is the design's."""
        self._stored, self._rig, reference = stored, rig, load_reference(rig.kernel)
        self._inputs = BoardInputs(design, rig.layout, reference, masked)
        self._sums = ClassSums(design.classes)
        self._cautions = [] if masked else ["The masks were off, so these traces must leak."]
        if reference is None:
            self._cautions.append(
                "There is no reference, so the lab checked only that equal inputs give equal "
                "outputs."
            )
        if design.fixed_inputs:  # without classes, the traces are for an attack on a held key
            self._cautions += [caveat.text for caveat in of_held_secrets(rig.kernel)]
        self._earlier = CaptureRecord.of(stored.provenance)
        if stored.traces and self._earlier is None:
            raise InputError(f"{stored.path} is no capture that this leaklab can resume.")
        set_up = set_up_of(rig, design, name, masked)
        require_same_set_up(stored, set_up)
        option = "" if stored.resumes else " with --resume"
        self._how_to_go_on = f"To go on, repeat the command{option}."
        self._provenance = {**stored.provenance, **set_up}

    def fill(self, traces: int | None) -> CaptureResult:
        stored, record = self._stored, self._earlier
        numbers = range(
            stored.traces, traces or (record.planned_traces if record else DEFAULT_TRACES)
        )
        if stored.traces:
            self._read_back()
        if record and not numbers:  # it needs no board, and at most the mark that it is whole
            with stored.writing(self._provenance):
                return self._result(record, None)

        inputs = self._inputs
        with self._rig.connected((inputs.design.seed, stored.traces, inputs.masked)) as bench:
            scope = {"scope": bench.scope.model.name, "serial_number": bench.scope.serial_number}
            require_same_set_up(stored, scope)
            versions = {name: metadata.version(name) for name in ("leaklab", "chipwhisperer")}
            self._provenance |= {**scope, "versions": versions}
            record = self._calibrate(bench)
            record.planned_traces = numbers.stop
            self._control(bench, record)
            try:
                rate = self._store(bench, record, numbers)
            except (LeaklabError, KeyboardInterrupt) as error:
                if self._sums.counts.any():
                    hint = f"The traces so far are in {stored.path}. {self._how_to_go_on}"
                    error.args = (f"{error} {hint}".strip(),)
                raise
        return self._result(record, rate)

    def _read_back(self) -> None:
        """For the running test. It also shows that the set is whole, and the sequence the same."""
        path = self._stored.path
        with open_set(path) as traces, _progress.task(f"Reading {path}", len(traces)) as advance:
            for batch in traces.batches():
                self._inputs.require_as_stored(batch, path)
                self._sums.add(batch)
                advance(len(batch))

    def _calibrate(self, bench: Bench) -> CaptureRecord:
        rig, inputs, record = self._rig, self._inputs, self._earlier
        pilot = inputs.other_run(
            "pilot", masked=inputs.masked, fixed_inputs=inputs.design.fixed_inputs
        )
        pilots = [pilot.job(numbers) for numbers in split(range(calibration.PILOT_TRACES), 1)]
        with _progress.task("Starting the target and measuring the kernel"):
            if record:
                calibration.restore_window(bench, pilots, rig.request, record.window)
            else:
                window, cautions = calibration.choose_window(bench, pilots, rig.request)
                if (gain := rig.setup.gain) is None:
                    gain = calibration.choose_gain(bench, pilots, window)
                cautions += self._note_declassified(window)
                record = CaptureRecord(
                    window=window,
                    clock=bench.clock_hz / 1e6,
                    gain=gain,
                    batch=calibration.choose_batch(bench, window, rig.setup.batch),
                    cautions=[*self._cautions, *cautions],
                )
        bench.set_gain(record.gain)
        return record

    def _note_declassified(self, window: CaptureWindow) -> list[str]:
        rig, design = self._rig, self._inputs.design
        if rig.image is None:
            return []
        build = find_build(rig.identity["build"])
        exposure = exposure_of(rig.image, build, datapath.MODEL, "sliced", design)
        if exposure.cautions:
            self._provenance[DECLASSIFIED_SAMPLES] = exposure.samples(window.sample_cycles, _REACH)
        return exposure.cautions

    def _control(self, bench: Bench, record: CaptureRecord) -> None:
        inputs, limit = self._inputs, self._rig.setup.control_traces
        if not (inputs.masked and any(inputs.design.varied.values())):
            return
        if limit and self._rig.image is not None:  # a device's masks are its own
            record.control = masks_off_control(bench, record.window, inputs, record.batch, limit)
        elif _NO_CONTROL not in record.cautions:
            record.cautions.append(_NO_CONTROL)

    def _store(self, bench: Bench, record: CaptureRecord, numbers: range) -> float:
        """Returns the traces per second."""
        earlier, started = Counter(record.failures), time.monotonic()

        def rate() -> float:
            return float(self._sums.counts.sum() - numbers.start) / (time.monotonic() - started)

        def status() -> str:
            done = int(self._sums.counts.sum())
            left = timedelta(seconds=round((numbers.stop - done) / rate()))
            parts = [f"{done:,} traces", f"{rate():,.1f} a second", f"{left} left"]
            if test := max_t_so_far(self._sums):
                parts.append(f"max |t| {test[0]:,.1f} (threshold {test[1]:.1f})")
            counts = {"retried": bench.failures.total(), "clipped": record.clipped_traces}
            return ", ".join(
                parts + [f"{count:,} {what}" for what, count in counts.items() if count]
            )

        with (
            self._stored.writing(self._provenance) as writer,
            _progress.task("Capturing", len(numbers), status) as advance,
        ):
            for part in split(numbers, record.batch):
                captured = bench.capture(self._inputs.job(part), record.window)
                batch = self._inputs.batch(part, captured.samples, captured.outputs)
                record.failures = dict(earlier + bench.failures)
                record.clipped_traces += int(captured.clipped.sum())
                record.cut_traces += int(captured.cut.sum())
                self._provenance["capture"] = record.model_dump(mode="json")
                self._provenance["cautions"] = record.all_cautions()
                writer.append(batch)
                self._sums.add(batch)
                advance(len(batch))
        return rate()

    def _result(self, record: CaptureRecord, rate: float | None) -> CaptureResult:
        rig, test, notes = self._rig, max_t_so_far(self._sums), record.all_cautions()
        if self._stored.resumes and not self._stored.traces:
            notes = [f"{self._stored.path} held nothing to resume, so it was begun.", *notes]
        return CaptureResult(
            path=self._stored.path,
            traces=int(self._sums.counts.sum()),
            resumed_from=self._stored.traces,
            samples=self._sums.samples,
            kernel=rig.kernel.name,
            build=rig.identity.get("build"),
            board=rig.board,
            scope=self._provenance["scope"],
            simulated=rig.board == VIRTUAL,
            cycles=record.window.kernel_cycles,
            samples_per_cycle=record.window.samples_per_cycle,
            clock=record.clock,
            gain=record.gain,
            batch=record.batch,
            seed=self._inputs.design.seed,
            failures=record.failures,
            clipped_traces=record.clipped_traces,
            control=record.control,
            max_t=test[0] if test else None,
            threshold=test[1] if test else None,
            traces_per_second=rate,
            notes=tuple(notes),
        )
