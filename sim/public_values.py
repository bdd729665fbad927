"""The values at which public inputs are tried, where no one circuit covers them all."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Generic, TypeVar

from leaklab._errors import InputError
from leaklab._random import derive_key
from leaklab._ranges import picked, random_values
from leaklab._results.caveats import Caveat, CaveatKind
from leaklab.kernels.compile.image import Image
from leaklab.kernels.manifest.kernel import Argument
from leaklab.sim.source import example_value

Values = Mapping[str, bytes]

_Made = TypeVar("_Made")

_FILLS = (b"\x00", b"\xff")
_MOST_COMBINED = 3
_SHOWN_BYTES = 32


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
    """The same code at the other values of the public inputs that steer it."""

    def __init__(
        self, image: Image, steering: Sequence[Argument], seed: int, make: Callable[[Image], _Made]
    ) -> None:
        self._image, self._make = image, make
        first, *self._values = values_to_try(steering, seed)
        self._tried, self._faults = [first], list[str]()

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[tuple[Values, _Made]]:
        """A value at which the kernel traps or overruns is none that it is meant for."""
        for values in self._values:
            try:
                made = self._make(self._image.holding(values))
            except InputError as error:
                self._faults.append(f"At {spelt(values)} it was not tested: {error}")
            else:
                self._tried.append(values)
                yield values, made

    def caveats(self) -> Iterator[Caveat]:
        if len(self._tried) > 1 or self._faults:
            text = (
                f"No one circuit covers every value of the public {' and '.join(self._tried[0])}. "
                f"These were tried: {'; '.join(map(spelt, self._tried))}."
            )
            yield Caveat(kind=CaveatKind.STEERING_INPUT, text=" ".join([text, *self._faults[:2]]))
