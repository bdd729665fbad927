"""What `fence.leak`, a design after FENL, can flush."""

from enum import IntFlag, auto


class Resource(IntFlag):
    """As `resources_t`. They are the instruction's bits 25 to 30."""

    READ_BUFFER = auto()
    WRITE_BUFFER = auto()
    ADDRESS = auto()
    MISALIGNED = auto()
    MULTIPLIER = auto()
    DIVIDER = auto()
    """With the multiplier, where it keeps its remainder."""

    @property
    def names(self) -> list[str]:
        """As `fence.inc` takes them."""
        return [name.lower() for name, member in Resource.__members__.items() if member & self]


NOTHING = Resource(0)
EVERYTHING = ~NOTHING

_PRODUCT = Resource.MULTIPLIER | Resource.DIVIDER
FLUSHED_BY = {
    "read buffer": Resource.READ_BUFFER,
    "load data bus": Resource.READ_BUFFER,
    "write buffer": Resource.WRITE_BUFFER,
    "data address register": Resource.ADDRESS,
    "load and store control": Resource.ADDRESS,
    "misaligned load register": Resource.MISALIGNED,
    "partial product or remainder": _PRODUCT,
    "partial product's top bits": _PRODUCT,
    **dict.fromkeys(("dividend", "divisor", "quotient"), Resource.DIVIDER),
}
"""By the names of Ibex's probes."""
