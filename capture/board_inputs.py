"""The jobs of a capture: each trace's class and shares, and the check of its result."""

from dataclasses import dataclass, fields, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch, split
from leaklab._errors import InputError
from leaklab._random import BLOCK, derive_key, from_planes, lanes_of, random_bytes
from leaklab.capture.jobs import Bytes, Job
from leaklab.kernels.compile.layout import Layout
from leaklab.kernels.manifest.reference import Reference
from leaklab.sim.source import recombine, share
from leaklab.tvla.design import FixedVersusRandom

_KEY_BYTES = 16


@dataclass(frozen=True)
class Shuffled(FixedVersusRandom):
    """Each trace draws its own fixed input too. In turns, a board's drift would tell them apart."""

    def _draw_classes(self, blocks: range) -> NDArray[np.uint8]:
        drawn = random_bytes(derive_key(self.seed, self.run, "board class"), blocks, 4)
        numbers = np.ascontiguousarray(drawn).view("<u4")[:, 0]
        is_fixed = numbers & min(self.fixed_inputs, 1)
        return np.asarray(is_fixed * (1 + (numbers >> 1) % max(self.fixed_inputs, 1)), np.uint8)


class BoardInputs:
    """A trace's inputs depend on the seed and its number alone, so a capture can be resumed."""

    def __init__(
        self, design: FixedVersusRandom, layout: Layout, reference: Reference | None, masked: bool
    ) -> None:
        self.design = Shuffled(
            **{field.name: getattr(design, field.name) for field in fields(design)}
        )
        self.masked, self._layout, self._reference = masked, layout, reference
        self._expected: dict[int, dict[str, bytes]] = {}
        self._drawn = lru_cache(1)(lambda block: self.design.draw(range(block, block + 1)))
        self._shared = lru_cache(1)(self._share)

    def other_run(self, name: str, *, masked: bool, fixed_inputs: int) -> "BoardInputs":
        design = replace(self.design, run=name, fixed_inputs=fixed_inputs)
        return BoardInputs(design, self._layout, self._reference, masked)

    def job(self, traces: range) -> Job:
        parts = (self._shared(part.start // BLOCK)[lanes_of(part)] for part in split(traces, BLOCK))
        key = derive_key(self.design.seed, self.design.run, "board randomness")[:_KEY_BYTES]
        check = partial(self._problem, traces)
        return Job(traces.start, np.concatenate(list(parts)), key if self.masked else None, check)

    def labels(self, traces: range) -> tuple[NDArray[np.uint8], dict[str, Bytes]]:
        """The classes and the inputs' values."""
        parts = [
            (self._drawn(part.start // BLOCK), lanes_of(part)) for part in split(traces, BLOCK)
        ]
        names = parts[0][0][1]
        return np.concatenate([classes[lanes] for (classes, _), lanes in parts]), {
            name: np.concatenate([values[name][lanes] for (_, values), lanes in parts])
            for name in names
        }

    def batch(self, traces: range, samples: NDArray[np.uint16], outputs: Bytes) -> TraceBatch:
        classes, values = self.labels(traces)
        return TraceBatch(traces.start, samples, classes, values, recombine(self._layout, outputs))

    def require_as_stored(self, batch: TraceBatch, path: Path) -> None:
        classes, values = self.labels(range(batch.first, batch.first + len(batch)))
        pairs = [(batch.inputs.get(name), value) for name, value in values.items()]
        if not all(
            found is not None and np.array_equal(found, expected)
            for found, expected in (*pairs, (batch.classes, classes))
        ):
            raise InputError(
                f"The inputs in {path} are not those that its seed now gives. Use the manifest "
                "and the version of leaklab that began it."
            )

    def _share(self, block: int) -> Bytes:
        key = self.design.mask_key if self.masked else None
        return from_planes(share(self._layout, self._drawn(block)[1], key, range(block, block + 1)))

    def _problem(self, traces: range, shared: Bytes) -> str | None:
        """Without a reference, a fixed input must at least give the same outputs every time."""
        (classes, values), outputs = self.labels(traces), recombine(self._layout, shared)
        for row, number in enumerate(classes.tolist()):
            found = {name: value[row].tobytes() for name, value in outputs.items()}
            expected = self._expected.get(number)
            if expected is None:
                inputs = {name: value[row].tobytes() for name, value in values.items()}
                expected = self._reference(inputs) if self._reference else found
                if number in self.design.constant_classes:
                    self._expected[number] = expected
            for name in (name for name in found if found[name] != expected[name]):
                source = "the reference gives" if self._reference else "the same inputs also gave"
                return (
                    f"in trace {traces[row]:,}, {name} is {found[name][:32].hex()}, but {source} "
                    f"{expected[name][:32].hex()}"
                )
        return None
