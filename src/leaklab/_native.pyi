"""The native core. Its sources are in the `native` folders."""

import enum
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]
_Words = NDArray[np.uint32]
_Doubles = NDArray[np.float64]
_Samples = NDArray[np.uint8] | NDArray[np.uint16]

def vector_paths() -> list[str]:
    """The instruction sets that this processor runs, narrowest first."""

def vector_path() -> str: ...
def use_vector_path(name: str, /) -> None: ...
def random_planes(
    key: bytes,
    first_block: int,
    rounds: int,
    out: _Bytes,
    first_plane: int = 0,
    end_plane: int = ...,
) -> None:
    """Fills (blocks, planes, 64) with ChaCha's key stream; the nonce is the block's number."""

def transpose_bits(rows: _Bytes) -> None:
    """Turns each row of (n, 512) from eight planes to a byte for each trace, or back."""

class RowSink:
    """Takes the samples of traces of given classes. The first trace is at a lane of block 0."""

    def expect(self, blocks: int, samples: int, /) -> None: ...
    def start_block(self, block: int, /) -> None: ...
    def pour(self, rows: _Samples) -> None:
        """From (samples, traces)."""

class LaneSink(RowSink):
    """Keeps them, as (samples, traces)."""

    def __init__(self, samples: NDArray[Any], first_lane: int) -> None: ...

class SumSink(RowSink):
    """Adds samples and their squares to (classes, samples)."""

    def __init__(
        self,
        classes: _Bytes,
        first_lane: int,
        sums: NDArray[np.uint64],
        squares: NDArray[np.uint64],
    ) -> None: ...

class PowerSink(RowSink):
    """Adds powers to (classes, powers, samples). A class with no count yet gets its origins."""

    def __init__(
        self,
        classes: _Bytes,
        first_lane: int,
        counts: NDArray[np.int64],
        origins: _Doubles,
        sums: _Doubles,
    ) -> None: ...

def add_powers(
    samples: NDArray[Any], rows: NDArray[np.int64], origin: _Doubles, sums: _Doubles
) -> None:
    """Adds the powers of these rows, measured from the origin, to (powers, samples)."""

def add_pairs(
    samples: NDArray[Any],
    rows: NDArray[np.int64],
    origin: _Doubles,
    sums: _Doubles,
    begin: int,
    end: int,
) -> None:
    """Adds xy, xxy, xyy and xxyy to (window, 4, samples): x lies 1, 2, ... samples before y."""

def add_labelled(
    samples: NDArray[Any], labels: _Bytes, origin: _Doubles, sums: _Doubles, totals: _Doubles
) -> None:
    """Adds each trace to (tiles, variables, 256, 16) at its labels, and to (tiles, 2, 16)."""

def gather_labelled(
    samples: NDArray[Any],
    points: NDArray[np.intp],
    origin: _Doubles,
    labels: NDArray[np.uint16],
    sums: _Doubles,
    gathered: NDArray[np.float32],
) -> None:
    """Copies some points of each trace, from `origin`, and adds them to its label's `sums`."""

def find_peaks(
    sums: _Doubles,
    counts: _Doubles,
    means: _Doubles,
    weights: _Doubles,
    spectra: _Doubles,
    peaks: _Doubles,
    places: NDArray[np.int64],
) -> None:
    """Fills (variables, models, 256) with each guess's largest weighted covariance, and where."""

STATUS_FIELDS: dict[str, tuple[int, int]]
"""The lowest bit and the width of each field of the SoC's status word."""

class Specialiser:
    """Steps a netlist. Ports are literals over its gates, and values are literals over nodes."""

    def __init__(
        self, gates: _Words, flip_flops: _Words, probes: _Words, weights: _Words, measure: int, /
    ) -> None: ...
    def input(self, number: int, /) -> int: ...
    def drive(self, port: _Words, values: _Words, /) -> None: ...
    def read(self, port: _Words, /) -> _Words:
        """(bits, 1)"""

    def set_recording(self, recording: bool, /) -> None: ...
    def clock_edge(self) -> None: ...
    def learn_steps(self, data: _Words, words: _Words, first_cycle: int, /) -> None:
        """Any flip-flop but the `data` may be control. Those of a word of 32 nets go together."""

    def show_held_in(self, samples: _Words, /) -> None:
        """In these, each probe also shows what it held before, as a flip from zero."""

    def both(self, a: int, b: int, /) -> int: ...
    def assume(self, literal: int, /) -> None:
        """From now on the circuit holds only for inputs that make it true."""

    def excerpt(self, literal: int, /) -> tuple[_Words, _Words]:
        """Its circuit alone, with its own node last, and the numbers that its inputs had."""

    def observe(self) -> None:
        """Ends the cycle's sample, with what the probes show."""

    def keep_history(self) -> None:
        """To be called before the first cycle."""

    def history(self) -> _Words:
        """Rows of a source's gate and its new literal. A row of zeros ends each cycle's.

        A cycle is what the sources hold at a clock edge, and the last is what they hold now.
        """

    def size(self) -> int:
        """Nodes and flips so far."""

    def nodes(self) -> _Words:
        """Rows of kind, a, b."""

    def flips(self) -> _Words:
        """Rows of before, after, probe."""

    def samples(self) -> _Words:
        """Rows of the end of the sample's flips, and its constant."""

def lower_feeds(nodes: _Words, literals: _Words, ends: _Words, /) -> LoweredCircuit:
    """Code that gives these literals' planes, up to the next of the `ends` in each step."""

def count_values(feeds: LoweredCircuit, inputs: _Bytes, counts: _Words) -> None:
    """Adds to (steps, values) how many traces give each step's bits each value."""

def lower_counts(nodes: _Words, bits: _Words, outputs: _Words, /) -> LoweredCircuit:
    """Code that counts the ones of each pair's XOR, or for some pairs always the zeros.

    Pairs come in the order of their newer node.
    """

FIRST_CARRIED: int
"""Inputs from this number on are planes of the store."""

class Store:
    """The planes that one block of traces carries from segment to segment."""

    def __init__(self, planes: int, inputs: _Bytes) -> None: ...
    def stream(
        self,
        code: LoweredCircuit,
        sources: _Words,
        targets: _Words,
        constants: NDArray[np.uint16],
        largest: int,
        sink: RowSink,
        picks: _Words,
        /,
    ) -> None:
        """`picks` has rows of a sample and its column in the sink, in the order of the samples."""

    def count(
        self, code: LoweredCircuit, sources: _Words, targets: _Words, counters: NDArray[np.uint64]
    ) -> None: ...
    def read(self, sources: _Words, planes: _Bytes) -> None: ...

class TimedSteps:
    cycles: int
    bits: int
    def owners(self) -> _Words:
        """For each bit that they count: its tap's row, and its gate or else 0."""

class TimedCompiler:
    """Follows changes of the sources through gates. A tap is step, gate, `Count`, weight, row."""

    def __init__(
        self,
        gates: _Words,
        delays: _Words,
        observed: _Words,
        changes: _Words,
        ends: _Words,
        taps: _Words,
        room: int,
        /,
    ) -> None: ...
    def is_done(self) -> bool: ...
    def fits(self) -> bool:
        """Whether keeping all its steps so far takes at most `room` bytes."""

    def next(self) -> TimedSteps:
        """Some milliseconds' work."""

class TimedRun:
    """Takes blocks of traces through each of a compiler's steps in turn."""

    def __init__(self, feeds: LoweredCircuit, inputs: _Bytes, /) -> None: ...
    def add(self, steps: TimedSteps, samples: NDArray[np.uint16]) -> None:
        """Adds each tap's count to (rows, traces)."""

    def count(self, steps: TimedSteps, ones: _Words) -> None:
        """Adds each bit's ones to (groups, bits). The groups are equal runs of the blocks."""

class State(enum.Enum):
    RUNNING = 0
    HALTED = 1
    DATA_DEPENDENT = 2
    NEEDS_RANDOMNESS = 3
    SEGMENT_ENDS = 4

class SymbolicSoc:
    """Steps a processor's specialiser, and plays its RAM."""

    def __init__(
        self,
        core: Specialiser,
        ports: dict[str, _Words],
        image: _Words,
        input_offsets: _Words,
        example: bytes,
        generator: _Words,
        substitutions: _Words,
        /,
    ) -> None: ...
    def advance(self, cycles: int, /) -> State: ...
    def supply(self, byte: int, is_symbolic: bool, /) -> None:
        """The generator's next byte, which is the next input byte too."""

    def set_example(self, example: bytes, /) -> None: ...
    def cut(self, seeds: _Words, usual_cycles: int, /) -> tuple[_Words, ...]:
        """Ends a segment, and gives its tables. `seeds` are the nets of a masked bus's seeds."""

    def sources_of(self, offsets: _Words, /) -> _Words:
        """After the last cut: twice the source of each bit of these bytes, plus its inversion."""

    def prologue(self) -> tuple[_Words, ...]:
        """The segment that computes the masks, and runs before all others."""

    def planes(self) -> int: ...
    def retired(self) -> int: ...
    def condition(self) -> int:
        """The literal that the next cycle's timing depends on, or 0."""

    def cycles(self) -> int: ...
    def pc(self) -> int: ...
    def read_bytes(self, offsets: _Words, /) -> _Words:
        """(8 * bytes, 1): the literal of each bit at these offsets in the RAM."""

    def possible_accesses(self) -> _Words:
        """Rows of pc, status: all that accesses at data-dependent addresses can reach."""

    def varying_reads(self) -> _Words:
        """For each such read in turn: its pc, and the 32 literals of its status."""

    def timeline(self) -> _Words:
        """Rows of pc, status."""

class LoweredCircuit:
    samples: int
    outputs: int
    length: int
    sample_code: int
    """How much of that length comes before the last sample."""
    accesses: int
    """Loads and stores of planes in one block, which bound its speed."""
    largest_sample: int
    counters: int
    def __init__(
        self, nodes: _Words, flips: _Words, samples: _Words, outputs: _Words, weights: _Words, /
    ) -> None: ...
    def __getstate__(self) -> tuple[Any, ...]:
        """The code's words come first."""

    def __setstate__(self, state: tuple[Any, ...], /) -> None: ...
    def evaluate(self, inputs: _Bytes, samples: _Samples, outputs: _Bytes) -> None:
        """From input planes, fills (samples, traces) and the output planes."""

    def stream(self, inputs: _Bytes, sink: RowSink, outputs: _Bytes) -> None:
        """Hands the samples to the sink. With no room for outputs, it stops at the last sample."""

    def count(self, inputs: _Bytes, counters: NDArray[np.uint64]) -> None:
        """For the code of `lower_counts`: adds each bit's count in these planes to its counter."""

    def sample_inputs(self) -> _Words:
        """(inputs, 1): those that are read before the last sample."""

class AlignedCounts:
    """How often each probed bit rises and falls, by step and class."""

    def __init__(self, classes: int, /) -> None: ...
    def add(self, trace_class: int, steps: NDArray[np.uint64], changes: _Words, /) -> None:
        """Takes rows of cycle, word, before, after. Cycles whose step is 0 are left out."""

    def size(self) -> int: ...
    def sites(self) -> _Words:
        """Rows of a step's low and high half, and a word."""

    def edges(self, first: int, end: int, /) -> _Words:
        """For some of those sites and each class: the rises of 32 bits, then their falls."""

class Prover:
    """The rules of `sim/prover`. Each call returns after some hundredths of a second."""

    def __init__(
        self,
        nodes: _Words,
        stored: _Words,
        trials: NDArray[np.uint64],
        masks: Sequence[tuple[list[tuple[int, list[int]]], list[list[int]]]],
        word_bits: _Words,
        word_bounds: _Words,
        by_last_use: bool,
        /,
    ) -> None: ...
    def bytes(self) -> int:
        """The memory that it holds beyond a fixed amount for each node."""

    def pairs_tried(self) -> int: ...
    def has_lost_track(self) -> bool:
        """Whether so many expansions failed that it stopped trying."""

    def translate(self) -> int:
        """Works through more nodes, and gives how many are done. All must be, before the rest."""

    def decide(self, bits: _Words, bounds: _Words, chosen: _Words, decisions: _Words) -> int:
        """Fills the decisions of the first chosen observations, and gives for how many."""

    def pair_up(self, bits: _Words, bounds: _Words, chosen: _Words, /) -> list[list[int]]:
        """For each of the first chosen: the earlier ones, of any call, unproved beside it."""

def jointly_dependent(
    planes: list[NDArray[np.uint64]], as_words: bool, one_bit: float, all_bits: float, /
) -> bool: ...
def operand_sets(
    nodes: _Words, stored: _Words, trials: NDArray[np.uint64], bits: _Words, places: _Words
) -> list[int]: ...
def suspects_in(
    nodes: _Words, trials: NDArray[np.uint64], bits: _Words, bounds: _Words, chosen: _Words, /
) -> list[list[int]]:
    """For each chosen set of values: no nodes, or some whose XOR seems to be unmasked."""

class Sweep:
    """What reaches each net of a netlist under any gate delays, cycle by cycle."""

    def __init__(self, cells: _Words, roots: _Words, ones: _Words, /) -> None: ...
    def advance(self, history: _Words, watches: NDArray[np.uint8], /) -> None:
        """Through some more of the cycles that `watches` has."""

    def cycles(self) -> int: ...
    def members(self) -> int: ...
    def count(self) -> int: ...
    def tables(self) -> tuple[_Words, _Words, _Words]:
        """The members and the bounds of the sets, and `count` rows of cycle, net and set."""

    def meeting(self, net: int, values: _Words, /) -> tuple[int, _Words]:
        """In the last cycle. The rows are source, literal, is old, and since which cycle."""

class Walk:
    """The moving basis of `sim/prover`. The chosen come in the order of their newest nodes."""

    def __init__(
        self,
        nodes: _Words,
        stored: _Words,
        trials: NDArray[np.uint64],
        bits: _Words,
        bounds: _Words,
        chosen: _Words,
        /,
    ) -> None: ...
    def advance(self, decisions: _Words) -> int:
        """Fills more of the chosen observations' decisions, and gives how many are filled."""
