"""What the analyses of stored sets share: which traces and samples, and alignment."""

import re
import threading
from dataclasses import dataclass, replace
from typing import NotRequired, TypedDict

import numpy as np

from leaklab._batch import TraceBatch, TraceSource
from leaklab._errors import InputError, unknown_name
from leaklab._files import TraceSet
from leaklab._options import Span, span_of, trace_count, whole_number
from leaklab.analysis.alignment import POOR_MATCH, Aligner, Matches, shifted
from leaklab.analysis.sources import Mapped

BACKENDS = ("leaklab", "scared")


def require_backend(name: str) -> None:
    if name not in BACKENDS:
        raise unknown_name("backend", name, BACKENDS)


def require_no_cluster_for(scheduler: str | None, align: Span | None, backend: str = "") -> None:
    if scheduler is not None and (align is not None or backend == "scared"):
        raise InputError(
            "--scheduler goes with neither --align nor --backend scared. Run `leaklab align` "
            "first, or leave it out."
        )


def sample_range(flag: str, given: Span | None, traces: TraceSet) -> range:
    if given is None:
        return range(traces.samples)
    samples, text = span_of(flag, given, traces.samples)
    if not samples or samples.stop > traces.samples:
        raise InputError(
            f"{flag} {text} is empty or outside {traces.path}. Stay within 0:{traces.samples}."
        )
    return samples


def traces_to_use(wanted: int | None, available: int, where: object) -> int:
    count = trace_count(wanted) or available
    if count > available:
        raise InputError(f"{where} has {available:,} traces, not {count:,}. Ask for fewer.")
    return count


def key_bytes(key: bytes | str | None) -> bytes | None:
    if not isinstance(key, str):
        return None if key is None else bytes(key)
    digits = re.sub(r"[\s:_]", "", key.lower()).removeprefix("0x")
    if not re.fullmatch(r"([0-9a-f]{2})+", digits):
        raise InputError(f"--key takes two hex digits for each byte, not '{key[:80]}'.")
    return bytes.fromhex(digits)


def sizes_of(traces: TraceSet) -> dict[str, int]:
    return {**traces.outputs, **traces.inputs}


def origin_of(*sets: TraceSet) -> str:
    """If any traces are simulated, the result is."""
    origins = {trace_set.provenance["origin"] for trace_set in sets}
    return next(name for name in ("simulated", "unknown", "measured") if name in origins)


class TraceOrigin(TypedDict):
    """The fields of a result that say where its traces came from."""

    source: str
    origin: str
    set_samples: NotRequired[int]
    leakage_model: NotRequired[str | None]
    core: NotRequired[str | None]


def described(*sets: TraceSet) -> TraceOrigin:
    def stated(key: str) -> str | None:
        values = (trace_set.provenance.get(key) for trace_set in sets)
        return ", ".join(dict.fromkeys(value for value in values if isinstance(value, str))) or None

    origin = origin_of(*sets)
    return TraceOrigin(
        source=" against ".join(str(trace_set.path) for trace_set in sets),
        origin=origin,
        set_samples=sets[0].samples,
        leakage_model=stated("model") if origin == "simulated" else None,
        core=stated("core"),
    )


@dataclass
class _Fit:
    lowest_shift: int = 0
    highest_shift: int = 0
    worst_correlation: float = 1.0


class Alignment:
    """Aligns batches on one trace of a set, and remembers how well that went."""

    def __init__(
        self, traces: TraceSet, pattern: range, reference: int = 0, max_shift: int | None = None
    ) -> None:
        self.pattern = pattern
        self.reference = whole_number("--reference", reference, 0, len(traces) - 1)
        reach = len(pattern) if max_shift is None else max_shift
        reach = whole_number("--max-shift", reach, 1, 10**9)
        first = traces.batch(range(self.reference, self.reference + 1))
        self._aligner = Aligner(first.samples[0], pattern, reach)
        self.fit, self._lock = _Fit(), threading.Lock()

    @staticmethod
    def of(traces: TraceSet, align: Span | None) -> "Alignment | None":
        return None if align is None else Alignment(traces, sample_range("--align", align, traces))

    def apply(self, batch: TraceBatch) -> tuple[TraceBatch, Matches]:
        matches = self._aligner.match(batch.samples)
        with self._lock:
            self.fit = _Fit(
                min(self.fit.lowest_shift, int(matches.shifts.min())),
                max(self.fit.highest_shift, int(matches.shifts.max())),
                min(self.fit.worst_correlation, float(matches.correlations.min())),
            )
        return shifted(batch, matches.shifts), matches

    def warnings(self) -> list[str]:
        notes = []
        if self.fit.worst_correlation < POOR_MATCH:
            notes.append(
                f"Some traces match the pattern poorly, down to {self.fit.worst_correlation:.2f}, "
                "and may be misaligned. Try other samples to align on."
            )
        if max(-self.fit.lowest_shift, self.fit.highest_shift) >= self._aligner.max_shift:
            notes.append(
                f"Some traces moved by the most allowed, {self._aligner.max_shift} samples. Try a "
                "longer pattern, or `leaklab align` with a larger --max-shift."
            )
        return notes


def aligned(source: TraceSource, alignment: Alignment | None) -> TraceSource:
    return Mapped(source, lambda batch: alignment.apply(batch)[0]) if alignment else source


def notes_of(alignment: Alignment | None, *sets: TraceSet) -> list[str]:
    notes = [note for trace_set in sets for note in trace_set.notes]
    if alignment:
        pattern, fit = alignment.pattern, alignment.fit
        notes.append(
            f"Aligned on samples {pattern.start}:{pattern.stop} of trace {alignment.reference}, "
            f"with shifts from {fit.lowest_shift} to {fit.highest_shift}."
        )
        notes += alignment.warnings()
    return notes


def in_class(source: TraceSource, number: int) -> TraceSource:
    def relabel(batch: TraceBatch) -> TraceBatch:
        return replace(batch, classes=np.full(len(batch), number, np.uint8))

    return Mapped(source, relabel)
