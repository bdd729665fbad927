"""What a reader must know beside a verdict."""

from dataclasses import dataclass, field
from enum import StrEnum

from leaklab._results.base import Result


class CaveatKind(StrEnum):
    AS_WRITTEN = "as-written"
    DECLASSIFIED = "declassified"
    FALLBACK = "fallback"
    NARROWED = "narrowed"
    MOVED_CODE = "moved-code"
    HELD_INPUT = "held-input"
    REPLACED_EXAMPLE = "replaced-example"
    STEERING_INPUT = "steering-input"
    RANDOM_PATHS = "random-paths"
    NO_REFERENCE = "no-reference"
    SMALL_CLASS = "small-class"
    NO_PAIRS = "no-pairs"
    NO_TRIPLES = "no-triples"
    SETTLED_CROSSING = "settled-crossing"
    WIRES_ONLY = "wires-only"
    REGROUPED = "regrouped"
    DEFAULT_MODEL = "default-model"
    DRAFT = "draft"
    CASES = "cases"
    CALLERS_DUTY = "callers-duty"
    SET_UP = "set-up"
    """About how stored traces were recorded or read."""
    SIMULATION_LEAKS = "simulation-leaks"
    """Of a build that is quiet on a board."""
    OTHER = "other"
    """From a stored result that kept the text alone."""


@dataclass(frozen=True, kw_only=True)
class Caveat(Result):
    kind: CaveatKind
    text: str


@dataclass(frozen=True, kw_only=True)
class Qualified(Result):
    caveats: tuple[Caveat, ...]
    notes: tuple[str, ...] = field(init=False)
    """The caveats' texts."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "notes", tuple(caveat.text for caveat in self.caveats))

    def has_caveat(self, kind: CaveatKind) -> bool:
        return any(caveat.kind is kind for caveat in self.caveats)
