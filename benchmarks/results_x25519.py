"""How much of its scalar one simulated trace of X25519 gives away.

The attacker knows the code, and so where each of a swap's 16 words is exchanged. No attack sees
the scalar. Clustering has the one trace alone, and templates also have one of a known scalar.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import multivariate_normal
from tables import Rows, table, write_tables

from leaklab.kernels.builds import find_build
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.designs import design_for
from leaklab.sim.simulation import Simulation
from leaklab.sim.target import Target

STEPS, WORDS = 255, 16
SECRET = slice(1, 252)  # the steps whose swaps fix the 251 bits that clamping leaves
VARIANTS = ((1, "plain"), (2, "plain"), (2, "ise-area"))
NOISE = (0, 2, 4, 8, 16, 32)
DRAWS_OF_NOISE = 20

Samples = NDArray[np.float64]
"""By step, word and cycle."""
Swaps = NDArray[np.bool_]


class Trace(NamedTuple):
    samples: Samples
    scalar: int
    """Clamped."""

    @property
    def swaps(self) -> Swaps:
        differs = self.scalar ^ self.scalar >> 1
        return np.array([differs >> place & 1 for place in reversed(range(STEPS))], np.bool_)


def scalar_of(swaps: Swaps) -> int:
    bits = np.logical_xor.accumulate([True, *swaps[SECRET]])
    return int("".join("01"[int(bit)] for bit in bits), 2) << 3


def swap_cycles(target: Target) -> NDArray[np.intp]:
    """The swap's loop is the only code that runs once for each word of each step."""
    timeline = target.triggered
    retiring = np.flatnonzero(timeline.retires)
    pcs, counts = np.unique(timeline.pc[retiring], return_counts=True)
    head = pcs[counts == STEPS * WORDS].min()
    starts = retiring[timeline.pc[retiring] == head].reshape(STEPS, WORDS, 1)
    return starts - 1 + np.arange(np.diff(starts.ravel()).min())


def two_traces(shares: int, build: str) -> list[Trace]:
    """Each with a scalar, a point and masks of its own."""
    kernel = find_kernel("x25519", shares)
    target = Simulation.of(kernel, "overwrite", engine="verilator").real_target(find_build(build))
    cycles, traces = swap_cycles(target), []
    for seed in range(2):
        batch = target.source(design_for(kernel, seed, 0, fewest=0)).batch(range(1))
        scalar = int.from_bytes(batch.inputs["scalar"].tobytes(), "little") & 2**254 - 8 | 2**254
        traces.append(Trace(batch.samples[0, cycles].astype(np.float64), scalar))
    return traces


def clustered(samples: Samples) -> Swaps:
    """Splits the steps along their first principal component. Those with more flips swapped."""
    steps = samples.mean(axis=1) - samples.mean(axis=(0, 1))
    component = np.linalg.svd(steps, full_matrices=False)[2][0]
    scores = steps @ component * np.sign(component.sum())
    middle = 0.0
    for _ in range(10):
        middle = (scores[scores > middle].mean() + scores[scores <= middle].mean()) / 2
    return scores > middle


def by_templates(profile: Trace, noise: float, order: int, samples: Samples) -> Swaps:
    """Gaussian templates of one word's cycles. They differ in their means, and at order 2 in their
    covariances too. The profile has no noise, since its owner can repeat it."""
    cycles = samples.shape[-1]
    classes = [profile.samples[profile.swaps == swaps].reshape(-1, cycles) for swaps in (0, 1)]
    covariances = [np.cov(words.T) + (noise**2 + 0.01) * np.eye(cycles) for words in classes]
    if order == 1:
        covariances = [np.mean(covariances, axis=0)] * 2
    kept, swapped = (
        multivariate_normal(words.mean(axis=0), covariance).logpdf(samples).sum(axis=1)
        for words, covariance in zip(classes, covariances, strict=True)
    )
    return swapped > kept


def right_swaps(attack: Callable[[Samples], Swaps], trace: Trace, noise: float) -> float:
    """Of 251, on average over the noise."""
    draws = np.random.default_rng(0).normal(0, noise, (DRAWS_OF_NOISE, *trace.samples.shape))
    return float(np.mean([(attack(trace.samples + d) == trace.swaps)[SECRET].sum() for d in draws]))


@table
def one_trace() -> Rows:
    yield "Shares", "Build", "Attack", *(f"Noise {noise}" for noise in NOISE)
    for shares, build in VARIANTS:
        profile, victim = two_traces(shares, build)
        for order, name in enumerate(("clustering", "templates, order 1", "templates, order 2")):
            attacks = [
                partial(by_templates, profile, n, order) if order else clustered for n in NOISE
            ]
            found = map(right_swaps, attacks, [victim] * len(NOISE), NOISE)
            yield [shares, f"`{build}`", name, *(f"{count:.0f}" for count in found)]


if __name__ == "__main__":
    write_tables()
