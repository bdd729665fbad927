"""The values at which public inputs are tried, where no one circuit covers them all."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Generic, TypeVar

from leaklab._errors import InputError
from leaklab._random import derive_key
from leaklab._ranges import picked, random_values
from leaklab._results.caveats import Caveat, CaveatKind
from leaklab.kernels.compile.image import Image
from leaklab.kernels.manifest.kernel import Argument
from leaklab.sim.declassifying.listing import blind_spot_of, caveats_of, listing_of
from leaklab.sim.declassifying.outcomes import MOST_OUTCOMES, Outcomes, outcome_of
from leaklab.sim.declassifying.substituting import RefusedError, substituted
from leaklab.sim.source import example_value
from leaklab.sim.target import Target

Values = Mapping[str, bytes]

_Made = TypeVar("_Made")

_FILLS = (b"\x00", b"\xff")
_MOST_COMBINED = 3
_SHOWN_BYTES = 32
_OUTCOMES_LEFT = (
    f"The declassified bits that steer the code have more than the {MOST_OUTCOMES} outcomes that "
    "were tried. Reduce the condition of each branch to one bit."
)


def values_to_try(publics: Sequence[Argument], seed: int) -> list[Values]:
    """The t-test's first. Then zeros and ones, in every combination if few, and one at random."""
    if not publics:
        return [{}]
    fills = [(fill,) * len(publics) for fill in _FILLS]
    if len(publics) <= _MOST_COMBINED:
        fills = list(itertools.product(_FILLS, repeat=len(publics)))
    rows = [
        [example_value(public) for public in publics],
        *(
            [
                picked(fill * public.size, public.within)
                for fill, public in zip(row, publics, strict=True)
            ]
            for row in fills
        ),
        [_drawn(public, seed) for public in publics],
    ]
    names = [public.name for public in publics]
    return [dict(zip(names, row, strict=True)) for row in dict.fromkeys(map(tuple, rows))]


def _drawn(public: Argument, seed: int) -> bytes:
    key = derive_key(seed, "public", public.name)
    return random_values(key, range(1), public.size, public.within)[:1].tobytes()


def spelt(values: Values) -> str:
    return " ".join(
        f"{name}={value[:_SHOWN_BYTES].hex()}{'...' if value[_SHOWN_BYTES:] else ''}"
        for name, value in values.items()
    )


class Variants(Generic[_Made]):
    """The same code at other values of the public inputs and declassified bits that steer it."""

    def __init__(self, target: Target, seed: int, make: Callable[[Image], _Made]) -> None:
        self._target, self._seed, self._make = target, seed, make
        self.steering = dict.fromkeys(public.name for public in target.steering)
        self._tried, self._faults = values_to_try(target.steering, seed)[:1], list[str]()
        self._outcomes: list[Outcomes] = []
        self.branches_on_randomness = False
        self.blind_spot = blind_spot_of(target.image)
        self.declassified = listing_of(target.image)
        """Each marker or entry, on the path on which it declassifies most."""

    def __len__(self) -> int:
        target = self._target
        outcomes = 1 + len(Outcomes(target.image, target.engine.name))
        return outcomes * len(values_to_try(target.steering, self._seed)) - 1

    def __iter__(self) -> Iterator[tuple[Values, _Made]]:
        yield from self._other_outcomes(self._target, {})
        for values, made in self._other_values(self._target, self._target.steering, {}):
            yield values, made
            if isinstance(made, Target):
                yield from self._other_outcomes(made, values)

    def _other_values(
        self, target: Target, publics: Sequence[Argument], known: Values
    ) -> Iterator[tuple[Values, _Made]]:
        """A value at which the kernel traps or overruns is none that it is meant for."""
        for held in values_to_try(publics, self._seed)[1:]:
            values = {**known, **held}
            try:
                made = self._made(substituted(target.image.holding(held), target.engine.name))
            except RefusedError:
                raise
            except InputError as error:
                self._faults.append(f"At {spelt(values)} it was not tested: {error}")
            else:
                self._tried.append(values)
                yield values, made

    def _other_outcomes(self, target: Target, known: Values) -> Iterator[tuple[Values, _Made]]:
        self._outcomes.append(outcomes := Outcomes(target.image, target.engine.name))
        for image in outcomes:
            yield (values := {**known, **outcome_of(image)}), (made := self._made(image))
            if isinstance(made, Target):  # on its path, other public inputs may steer
                old = {public.name for public in target.steering}
                self.steering |= dict.fromkeys(public.name for public in made.steering)
                new = [public for public in made.steering if public.name not in old]
                yield from self._other_values(made, new, values)

    def _made(self, image: Image) -> _Made:
        made = self._make(image)
        self.branches_on_randomness |= isinstance(made, Target) and bool(made.path)
        self.note(made.image if isinstance(made, Target) else image)
        return made

    def note(self, image: Image) -> None:
        """What the code declassifies on one more path."""
        self.blind_spot = self.blind_spot or blind_spot_of(image)
        pairs = zip(self.declassified, listing_of(image), strict=True)
        self.declassified = tuple(max(pair, key=attrgetter("bits", "has_run")) for pair in pairs)

    @property
    def failed_outcome(self) -> str | None:
        faults = (fault for outcomes in self._outcomes for fault in outcomes.faults)
        return next((f"For another outcome of what it declassifies, {f}" for f in faults), None)

    @property
    def outcomes_left(self) -> str | None:
        return _OUTCOMES_LEFT if any(outcomes.are_left for outcomes in self._outcomes) else None

    def caveats(self) -> Iterator[Caveat]:
        yield from caveats_of(self.declassified, self._target.image.kernel)
        if len(self._tried) > 1 or self._faults:
            text = (
                f"No one circuit covers every value of the public {self.names}. "
                f"These were tried: {'; '.join(map(spelt, filter(None, self._tried)))}."
            )
            yield Caveat(kind=CaveatKind.STEERING_INPUT, text=" ".join([text, *self._faults[:2]]))

    @property
    def names(self) -> str:
        return " and ".join(self.steering)
