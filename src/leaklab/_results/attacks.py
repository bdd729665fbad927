"""Results of the commands that recover keys."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from leaklab._results.analysis import OfSet
from leaklab._results.base import Result
from leaklab._results.details import CorrelationCurves


@dataclass(frozen=True, kw_only=True)
class KeyPart(Result):
    """The best guess for one part of a key: for AES, a byte of an attacked round's key."""

    guess: int
    undetermined: bool = False
    """Other guesses score the same, so `guess` is just one of them."""
    score: float
    """In CPA its largest |correlation|, or with several models the root of their sum of squares.
    With templates, the logarithm to base 2 of its likelihood over that of an average guess."""
    runner_up: float
    sample: int
    paired_sample: int | None
    """At second order, the other factor of the product."""
    above_noise: bool
    """Never if it is undetermined."""
    rank: int | None
    """Of the right guess, if the key is known. 1 is best."""


@dataclass(frozen=True, kw_only=True)
class KeysLeft(Result):
    """How many keys an attacker tries, likeliest first, up to the right one: 2 to these powers."""

    bits: float | None
    """None if the key is unknown."""
    lower: float
    upper: float
    certain: bool
    """The key is known, and its rank lies within the bounds. Otherwise `upper` counts the
    keys that the parts above noise leave, and the right one may come far sooner."""


@dataclass(frozen=True, kw_only=True)
class Ranking(Result):
    """How the right guesses ranked after some traces, on average over the attacks."""

    traces: int
    guessing_entropy: float
    """The mean rank over all parts. 1 is best."""
    worst_rank: float
    parts_found: float
    success_rate: float
    """The share of attacks that returned the whole key."""
    bits_left: float | None = None
    """The logarithm to base 2 of the whole key's rank."""


@dataclass(frozen=True, kw_only=True)
class AttackResult(OfSet):
    notes: tuple[str, ...]
    key: bytes
    """The attack's best guess at the cipher key. The known key has no say in it."""
    round_key: str | None = None
    """`first` or `last` if `key` is only that round key, of an AES key that is or may be longer."""
    key_correct: bool | None
    """By the known key or else by encrypting a plaintext. None if neither is possible, and for a
    round key that nothing contradicts."""
    known_key: bytes | None
    keys_left: KeysLeft | None = None
    """None if the key's length is unknown, or if the attack was sure of a wrong key."""
    traces_to_disclosure: int | None
    """The first point of `ranks` from which the attack kept returning the known key."""
    parts: tuple[KeyPart, ...]
    noise_level: float
    """The |correlation|, or with templates the score, that noise gives a part's best guess at
    most once in a hundred attacks."""
    ranks: tuple[Ranking, ...]
    """Against the number of traces, if the key is known."""
    repeats: int
    repeated_ranks: tuple[Ranking, ...]
    """Likewise, over `repeats` attacks that share no traces."""
    target: str
    scores: NDArray[np.float64] = field(repr=False, compare=False)
    """(parts, guesses)"""
    correlations: NDArray[np.float64] | None = field(default=None, repr=False, compare=False)
    """(points of `ranks`, parts, 2): the score of the right guess, and of the best other one."""


@dataclass(frozen=True, kw_only=True)
class CpaResult(AttackResult):
    model: str
    order: int
    window: int | None
    backend: str
    peak_samples: NDArray[np.int64] | None = field(default=None, repr=False, compare=False)
    """(parts, guesses): where each correlates most."""
    curves: CorrelationCurves | None = field(default=None, repr=False, compare=False)
    """A wide attack has them only if it drew a plot or a report, and scared's has none."""


@dataclass(frozen=True, kw_only=True)
class ShareTemplate(Result):
    """What profiling found of one share of one part. Share 0 is the masked value."""

    part: int
    share: int
    points: int
    dimensions: int
    """Zero if nothing was learnt."""
    snr: float
    """Of its best sample."""


@dataclass(frozen=True, kw_only=True)
class TemplateResult(AttackResult):
    profile: str
    """The profiling set."""
    profile_origin: str
    profile_traces: int
    masks: tuple[str, ...]
    templates: tuple[ShareTemplate, ...]
    """Those of the outer round."""
