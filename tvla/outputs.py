"""Checks a kernel's outputs while it is tested: one that computes nothing does not leak."""

import json
import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch
from leaklab.tvla.design import FixedVersusRandom

# The reference sees the first traces, and then one in so many: it is slower than the simulation.
_FIRST_TRACES = 64
_STRIDE = 4099


class Witness(NamedTuple):
    """A trace that stands for others. Only these leave the thread or machine that made them."""

    number: int
    trace_class: int
    inputs: dict[str, bytes]
    outputs: dict[str, bytes]


def _witnesses(fixed_classes: range, batch: TraceBatch) -> list[Witness]:
    """A sample of the traces, the first of each fixed class, and the first to differ from it."""
    if not batch.outputs:
        return []
    assert batch.classes is not None
    rows = {*range(min(len(batch), _FIRST_TRACES - batch.first))}
    rows.update(range(-batch.first % _STRIDE, len(batch), _STRIDE))
    for fixed_class in fixed_classes:
        members = batch.classes == fixed_class
        if not members.any():
            continue
        first = int(members.argmax())
        rows.add(first)
        for values in batch.outputs.values():
            rows.update(
                np.flatnonzero((values != values[first]).any(axis=1) & members)[:1].tolist()
            )
    return [
        Witness(
            batch.first + row,
            int(batch.classes[row]),
            _row(batch.inputs, row),
            _row(batch.outputs, row),
        )
        for row in sorted(rows)
    ]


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
        self.find_witnesses = partial(_witnesses, self._fixed_classes)
        self._expected: dict[int, dict[str, bytes]] = {}
        if reference:
            self._expected = {k: reference(design.fixed_input(k)) for k in self._fixed_classes}
        self._distinct: set[bytes] = set()

    @property
    def outputs_never_changed(self) -> bool:
        return len(self._distinct) == 1 and self._distinct != {b""}

    def __call__(self, batch: TraceBatch) -> str | None:
        return self.judge(self.find_witnesses(batch))

    def judge(self, witnesses: list[Witness]) -> str | None:
        """Returns what is wrong, if anything is."""
        with self._lock:
            return next(filter(None, map(self._judge_one, witnesses)), None)

    def state(self) -> dict[str, NDArray[Any]]:
        expected = {
            number: {name: value.hex() for name, value in outputs.items()}
            for number, outputs in self._expected.items()
        }
        distinct = [value.hex() for value in self._distinct]
        return {"outputs": np.array(json.dumps([expected, distinct]))}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        expected, distinct = json.loads(str(state["outputs"]))
        self._distinct = set(map(bytes.fromhex, distinct))
        self._expected = {
            int(number): {name: bytes.fromhex(value) for name, value in outputs.items()}
            for number, outputs in expected.items()
        }

    def _judge_one(self, witness: Witness) -> str | None:
        if len(self._distinct) < 2:
            self._distinct.add(b"".join(witness.outputs.values()))
        if witness.trace_class in self._fixed_classes:
            expected = self._expected.setdefault(witness.trace_class, witness.outputs)
        else:
            expected = self._reference(witness.inputs) if self._reference else {}
        wrong = (name for name, value in expected.items() if witness.outputs[name] != value)
        name = next(wrong, None)
        return None if name is None else self._describe(witness, name, expected[name])

    def _describe(self, witness: Witness, name: str, expected: bytes) -> str:
        inputs = ", ".join(f"{key}={_hex(value)}" for key, value in witness.inputs.items())
        kind = "fixed" if witness.trace_class in self._fixed_classes else "random"
        source = "the reference gives" if self._reference else "the same inputs also gave"
        return (
            f"Wrong output in trace {witness.number} ({kind} class): for {inputs}, {name} is "
            f"{_hex(witness.outputs[name])}, but {source} {_hex(expected)}. "
            "Correct the kernel or its manifest."
        )


def _row(columns: Mapping[str, NDArray[np.uint8]], row: int) -> dict[str, bytes]:
    return {name: values[row].tobytes() for name, values in columns.items()}


def _hex(value: bytes) -> str:
    return value[:64].hex() + ("..." if len(value) > 64 else "")
