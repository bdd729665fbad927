"""Checks a kernel's outputs while it is tested: one that computes nothing does not leak."""

import threading
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch
from leaklab.tvla.design import FixedVersusRandom

# The reference sees the first traces, and then one in so many: it is slower than the simulation.
_FIRST_TRACES = 64
_STRIDE = 4099


class OutputAudit:
    """Every fixed-class trace must give its class's one output, and a sample the reference's."""

    def __init__(
        self,
        design: FixedVersusRandom,
        reference: Callable[[Mapping[str, bytes]], dict[str, bytes]] | None,
    ) -> None:
        self._reference = reference
        self._lock = threading.Lock()  # a user's function need not be thread-safe
        self._fixed_classes = design.constant_classes
        self._expected: dict[int, dict[str, bytes]] = {}
        if reference:
            self._expected = {k: reference(design.fixed_input(k)) for k in self._fixed_classes}
        self._distinct: set[bytes] = set()

    @property
    def outputs_never_changed(self) -> bool:
        return len(self._distinct) == 1 and self._distinct != {b""}

    def __call__(self, batch: TraceBatch) -> str | None:
        """Returns what is wrong, if anything is."""
        return self._check_fixed(batch) or self._check_sample(batch)

    def _check_fixed(self, batch: TraceBatch) -> str | None:
        assert batch.classes is not None
        for fixed_class in self._fixed_classes:
            members = batch.classes == fixed_class
            if not members.any():
                continue
            first = _row(batch.outputs, int(members.argmax()))
            expected = self._expected.setdefault(fixed_class, first)
            for name, values in batch.outputs.items():
                wrong = (values != np.frombuffer(expected[name], np.uint8)).any(axis=1) & members
                if wrong.any():
                    return self._describe(batch, int(wrong.argmax()), name, expected[name])
        return None

    def _check_sample(self, batch: TraceBatch) -> str | None:
        early = range(min(len(batch), _FIRST_TRACES - batch.first))
        for row in (*early, *range(-batch.first % _STRIDE, len(batch), _STRIDE)):
            outputs = _row(batch.outputs, row)
            if len(self._distinct) < 2:
                self._distinct.add(b"".join(outputs.values()))
            if self._reference is None:
                continue
            with self._lock:
                expected = self._reference(_row(batch.inputs, row))
            for name, value in expected.items():
                if outputs[name] != value:
                    return self._describe(batch, row, name, value)
        return None

    def _describe(self, batch: TraceBatch, row: int, name: str, expected: bytes) -> str:
        assert batch.classes is not None
        inputs = ", ".join(f"{key}={_hex(value)}" for key, value in _row(batch.inputs, row).items())
        kind = "fixed" if int(batch.classes[row]) in self._fixed_classes else "random"
        source = "the reference gives" if self._reference else "the same inputs also gave"
        return (
            f"Wrong output in trace {batch.first + row} ({kind} class): for {inputs}, {name} is "
            f"{_hex(batch.outputs[name][row].tobytes())}, but {source} {_hex(expected)}. "
            "Correct the kernel or its manifest."
        )


def _row(columns: Mapping[str, NDArray[np.uint8]], row: int) -> dict[str, bytes]:
    return {name: values[row].tobytes() for name, values in columns.items()}


def _hex(value: bytes) -> str:
    return value[:64].hex() + "..." * (len(value) > 64)
