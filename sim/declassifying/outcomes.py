"""The other values of the declassified bits that steer the code."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from leaklab._errors import InputError
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.kernels.declassifying.substitution import RECORD, ResultBit
from leaklab.kernels.declassifying.unmasking import FEW_BITS
from leaklab.sim.building import execute, outputs_of
from leaklab.sim.declassifying.substituting import RefusedError, substituted
from leaklab.sim.source import example_inputs

OUTCOME = "declassified outcome"
MOST_OUTCOMES = 1 << FEW_BITS

_Choice = dict[ResultBit, int]


class Outcomes:
    """Of an image that is substituted, and without its own."""

    def __init__(self, image: Image, engine: str) -> None:
        self._engine = engine
        self._waiting = deque((image, choice) for choice in _choices(image))
        self.faults: list[str] = []

    def __len__(self) -> int:
        """An estimate, since another path may have more."""
        return min(1 << len(self._waiting), MOST_OUTCOMES) - 1

    @property
    def are_left(self) -> bool:
        return bool(self._waiting)

    def __iter__(self) -> Iterator[Image]:
        for _ in range(MOST_OUTCOMES - 1):
            if not self._waiting:
                return
            parent, choice = self._waiting.popleft()
            try:
                image = substituted(parent, self._engine, choice)
            except RefusedError:
                raise
            except InputError as error:
                self.faults.append(str(error))
            else:
                self._waiting += ((image, other) for other in _choices(image))
                yield image

    def timelines(self) -> Iterator[tuple[Image, Timeline]]:
        for image in self:
            yield image, execute(image, self._engine, example_inputs(image)).timeline


def outputs_by_outcome(real: Image, engine: str) -> list[list[bytes]]:
    """For the example, sorted. Empty if no declassified bit steers, or too many do."""
    first = substituted(real, engine)
    outcomes = Outcomes(first, engine)
    if not len(outcomes):
        return []
    found = []
    for image in (first, *outcomes):
        outputs = outputs_of(image, execute(image, engine, example_inputs(image)))
        found.append([value for name, value in outputs.items() if name != RECORD])
    return [] if outcomes.are_left else sorted(found)


def outcome_of(image: Image) -> dict[str, bytes]:
    """Like the value of a public input: the bits in the order in which they are unmasked."""
    bits = list(image.substitution.outcome.values()) if image.substitution else []
    packed = np.packbits(np.array(bits, np.uint8), bitorder="little").tobytes()
    return {OUTCOME: packed} if bits else {}


def _choices(image: Image) -> Iterator[_Choice]:
    """With their own further choices, they cover every other outcome."""
    if (found := image.substitution) is None:
        return
    chosen = dict(found.chosen)
    open_bits = [bit for bit in found.outcome if bit not in chosen]
    if len(open_bits) > FEW_BITS:  # too many to cover, so what code compares with comes first
        rest = len(open_bits) - 1
        for row in ([0] + [0] * rest, [1] + [1] * rest, [1] + [0] * rest):
            yield chosen | dict(zip(open_bits, row, strict=True))
    for bit in open_bits:
        yield chosen | {bit: 1 - found.outcome[bit]}
        chosen[bit] = found.outcome[bit]
