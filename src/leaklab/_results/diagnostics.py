"""Findings that point at a line of a kernel."""

from dataclasses import dataclass, field

from leaklab._results.base import Result

OVERWRITE = "overwrite"
BUS_TRANSITION = "bus-transition"
GLITCH = "glitch"
UNMASKED_VALUE = "unmasked-value"
TIMING = "timing"
HIGHER_ORDER = "higher-order"
UNDECIDED = "undecided"
MEASURED = "measured"


@dataclass(frozen=True, kw_only=True)
class StackFrame(Result):
    pc: int
    """A frame with the same one as the next was inlined there."""
    source: str
    function: str


@dataclass(frozen=True, kw_only=True)
class Place(Result):
    pc: int
    source: str
    """`file:line`: the innermost that the user wrote."""
    source_text: str
    """That line, or nothing if the file cannot be read."""
    instruction: str
    stack: tuple[StackFrame, ...] = field(default=(), compare=False)
    """From the instruction out to the entry. Empty if it is in the entry's own lines."""


@dataclass(frozen=True, kw_only=True)
class Leak(Place):
    """One instruction and signal that leak, at the cycle where they leak most."""

    cycle: int
    """The sample, counted from the start of the tested window."""
    signal: str
    group: str | None
    """The signal's probe group."""
    kind: str
    """`overwrite`, `bus-transition`, `glitch`, `unmasked-value`, `timing`, `higher-order` or
    `measured`."""
    earlier: Place | None
    """The instruction whose value it met. None if the value was an input, or for `timing`. For
    `glitch`, that of the cycle before."""
    t: float | None
    """None for `timing` and in a proof, which look at the code and not at traces."""
    repeats: int
    """In how many cycles this instruction leaks, as in a loop."""
    statistic: str | None = None
    """The test that gave `t`: a key of the result's `statistics`."""
    paired_cycle: int | None = None
    """For the bivariate test, the earlier cycle that this one leaks together with."""
    public_inputs: str | None = None
    """As `NAME=HEX ...`, if it was found at other values than those of the t-test."""
    shares: tuple[str, ...] = ()
    """In stand-alone RTL, the input ports whose shares meet. `signal` is then a net and `source`
    the line that drives it, and there is no `pc` or `instruction`."""


@dataclass(frozen=True, kw_only=True)
class LintFinding(Place):
    rule: str
    message: str
    earlier: Place | None


@dataclass(frozen=True, kw_only=True)
class LintResult(Result):
    kernel: str
    secure_accesses: int
    """How many of the executed instructions are sec.* loads and stores."""
    fences: int = 0
    """And how many are `fence.leak`."""
    findings: tuple[LintFinding, ...]
