"""Fits a leakage model's weights to a captured set, by simulating each of its traces."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from leaklab import _progress
from leaklab._batch import split
from leaklab._errors import InputError, LeaklabError
from leaklab._random import BLOCK
from leaklab._results.boards import FitResult, FittedGroup
from leaklab.capture.captured_sets import Capture, require_simulated_timing
from leaklab.capture.regression import FOLDS, Floats, Regression, is_held_out
from leaklab.capture.replay import Replay
from leaklab.capture.window import tail_cycles
from leaklab.sim.models import MAX_WEIGHT
from leaklab.sim.probes import LeakageModel
from leaklab.sim.target import Target

FEWEST_TRACES = 4 * FOLDS

_DEFAULT_CYCLES = 10**7
_EARLY_CYCLES, _RINGING_CYCLES = 1, 4
_ROWS_AT_ONCE = 1 << 17
_SIGMAS = 5
_CLOSE_ENOUGH = 0.02  # of the largest weight


def fit_weights(
    capture: Capture, model: LeakageModel, engine: str, traces: int | None
) -> FitResult:
    stored, window, about = capture.stored, capture.window, capture.stored.provenance
    if not window.constant_time:
        raise InputError(
            f"The length of {capture.kernel.name} varies, so its samples belong to no one cycle. "
            "Fit to a kernel that takes constant time: the weights are the board's."
        )
    usual = max(BLOCK, _DEFAULT_CYCLES // len(window.cycles))
    if (count := min(len(stored), traces or usual) // 2 * 2) < FEWEST_TRACES:
        raise InputError(f"A fit needs at least {FEWEST_TRACES} traces, and better thousands.")
    targets = [
        capture.target(replace(model, weights=alone), engine)
        for group in model.groups
        for alone in [tuple((other, 0) for other in model.groups if other is not group)]
    ]
    require_simulated_timing(window, targets[0])
    regression, held_out = _regression(capture, targets, count)
    solution = regression.solve()
    explained, varies = regression.explained(solution), regression.varies()
    if explained * regression.held_out_rows < _SIGMAS**2:
        raise LeaklabError(
            f"The {model.name} model explains no more of {stored.path} than chance would, so it "
            "gives no weights. Check the measurement with `leaklab doctor --board`, or use more "
            "traces."
        )
    errors = regression.errors(solution)
    scale, whole = whole_weights(solution.weights, errors, varies)
    groups = {
        group.value: FittedGroup(
            fitted=float(scale * solution.weights[n]) if varies[n] else None,
            error=float(scale * errors[n]) if varies[n] else None,
            weight=int(whole[n]),
        )
        for n, group in enumerate(model.groups)
    }
    return FitResult(
        source=str(stored.path),
        origin=about["origin"],
        kernel=capture.kernel.name,
        build=about["build"],
        board=str(about["board"]),
        model=model.name,
        traces=count - held_out,
        held_out_traces=held_out,
        groups=groups,
        explained=explained,
        explained_unweighted=regression.explained(regression.solve(weights=varies.astype(float))),
        noise=scale * regression.noise(solution) / math.sqrt(2),  # a difference has two traces'
        notes=tuple(stored.notes),
    )


def whole_weights(
    weights: Floats, errors: Floats, varies: NDArray[np.bool_]
) -> tuple[int, NDArray[np.int64]]:
    """The smallest scale at which whole numbers are as good as the fit, and those numbers.

    None is zero, which would leave a group untested. One that could not be measured is the largest.
    """
    for scale in range(1, MAX_WEIGHT + 1):
        whole = np.where(varies, np.rint(scale * weights).clip(1), scale)
        if (np.abs(whole / scale - weights) <= np.maximum(2 * errors, _CLOSE_ENOUGH))[varies].all():
            break
    return scale, whole.astype(np.int64)


def _regression(capture: Capture, targets: list[Target], count: int) -> tuple[Regression, int]:
    """Of the differences between neighbouring traces, which no mean trace and no drift is in.

    Also returns how many traces are held out.
    """
    window, first = capture.window, targets[0]
    rate, held_out = window.samples_per_cycle, 0
    lags = np.arange(-_EARLY_CYCLES, tail_cycles(rate) + _RINGING_CYCLES)
    # Where each lag of each captured cycle is in a simulated trace. What is in none gets a zero.
    cycles = window.cycles[:, None] + window.delay // rate - lags
    columns = np.where(np.isin(cycles, first.tested), first.tested.searchsorted(cycles), -1)
    regression = Regression(len(targets), len(lags), rate)
    with _progress.task(f"Simulating the traces of {capture.stored.path}", count) as advance:
        for part, simulated in _simulated(capture, targets, count):
            flips = np.pad(_differences(simulated), ((0, 0), (0, 0), (0, 1)))
            samples = _differences(capture.stored.samples_of(part))
            step = max(1, min(_ROWS_AT_ONCE // len(columns), count // 2 // (4 * FOLDS)))
            for start in range(0, len(samples), step):
                pairs = slice(start, start + step)
                fold = (part.start // 2 + start) // step % FOLDS
                lagged = flips[pairs][:, :, columns].swapaxes(1, 2)
                regression.add(
                    fold, lagged.reshape(-1, lagged[0, 0].size), samples[pairs].reshape(-1, rate)
                )
                held_out += 2 * len(lagged) * is_held_out(fold)
            advance(len(part))
    return regression, held_out


def _simulated(
    capture: Capture, targets: list[Target], count: int
) -> Iterator[tuple[range, NDArray[np.uint16]]]:
    """Trace numbers, and their flips as (traces, groups, cycles)."""
    replay = Replay(capture, targets[0])
    for part in split(range(count), BLOCK):
        planes = replay.planes(capture.stored.batch(part))
        simulated = (target.engine.simulate(planes, slice(len(part))) for target in targets)
        yield part, np.stack([traces.samples for traces in simulated], axis=1)


def _differences(traces: NDArray[np.uint16]) -> NDArray[np.float32]:
    return traces[::2].astype(np.float32) - traces[1::2]
