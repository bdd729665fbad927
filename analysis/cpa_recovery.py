"""One correlation attack on one source of traces, from its sums to a result."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from leaklab._errors import InputError
from leaklab._results.attacks import CpaResult
from leaklab._results.details import CorrelationCurves
from leaklab.analysis.aes import BLOCK
from leaklab.analysis.columns import Cropper
from leaklab.analysis.cpa import Attack, Correlations
from leaklab.analysis.intermediates import swapped_note
from leaklab.analysis.key_recovery import KeyRecovery
from leaklab.analysis.known_answers import TEXTS
from leaklab.analysis.standing import Attacks, Standing
from leaklab.analysis.stored import TraceOrigin
from leaklab.analysis.targets.aes import AesRound
from leaklab.analysis.targets.base import AttackTarget, Values

_FEWEST_TRACES = 3
_ALMOST_ONE = 1 - 1e-9


def recover_by_cpa(
    attack: Attack,
    recovery: KeyRecovery,
    crop: Cropper,
    example: Values,
    origin: TraceOrigin,
    notes: Callable[[], tuple[str, ...]] = tuple,
    *,
    backend: str = "leaklab",
    will_be_drawn: bool = True,
) -> CpaResult:
    """`example` has some inputs and outputs to try the key on. `notes` is asked at the end."""
    source = origin["source"]
    runs = recovery.runs(_FEWEST_TRACES, source)
    samples_per_point, is_ranked = 1, bool(recovery.known_key)
    attacked: list[AttackTarget] = []

    def correlate(target: AttackTarget) -> Attacks:
        nonlocal samples_per_point
        is_outer, own = not attacked, replace(attack, target=target)
        attacked.append(target)
        curves = attack.new_curves(target, at_any_cost=will_be_drawn)
        description = f"Attacking {source}" + ("" if is_outer else ", second round")
        found = own.run(crop, runs, description, keep_history=is_ranked, curves=curves)
        attacks = [[_standing(own, step) for step in run] for run in found]
        last = attacks[0][-1]
        if is_outer and not last.scores.any():
            raise InputError(
                f"Nothing in {source} can correlate: its samples, or the values that {target.name} "
                "predicts, are the same in every trace. Check the capture and --samples."
            )
        if curves:
            attacks[0][-1] = replace(last, curves=np.stack(curves.split(last.best), axis=1))
            samples_per_point = curves.samples_per_point
        return attacks

    recovered, last = recovery.run(
        lambda target: target.correlate(correlate), example, pairs=attack.window is not None
    )
    curves = None
    if last.curves is not None:
        best, others = last.curves.swapaxes(0, 1)
        curves = CorrelationCurves(best=best, others=others, samples_per_point=samples_per_point)
    return CpaResult(
        **origin,
        **recovered,
        samples=len(attack.samples),
        first_sample=attack.samples.start,
        notes=notes(),
        noise_level=attack.noise_level(recovery.traces),
        model=attack.target.model,
        order=1 if attack.window is None else 2,
        window=attack.window,
        backend=backend,
        peak_samples=last.samples,
        curves=curves,
    )


def in_either_direction(
    recover: Callable[[], CpaResult], target: AttackTarget, example: Values
) -> CpaResult:
    """Without a key, only the traces tell which of a decryption's texts went in."""
    result = recover()
    if not (isinstance(target, AesRound) and target.form.decrypts and set(TEXTS) <= set(example)):
        return result
    if result.known_key or result.key_correct is not False or 2 * _clear(result) > BLOCK:
        return result
    target.swap_texts()
    other = recover()
    if other.key_correct or _clear(other) > _clear(result) + 1:
        return replace(other, notes=(*other.notes, swapped_note(other.source)))
    return result


def _clear(result: CpaResult) -> int:
    return sum(part.above_noise for part in result.parts)


def _standing(attack: Attack, found: Correlations) -> Standing:
    """A linear fit with Gaussian noise has the log-likelihood -n/2 log(1 - correlation^2)."""
    strengths, models = np.abs(found.correlations), attack.target.shape[1]
    strongest = strengths.argmax(axis=1)[:, None]
    bounded = np.minimum(strengths, _ALMOST_ONE)
    fits = -found.traces * models / 2 * np.log1p(-np.square(bounded).mean(axis=1))
    return Standing(
        traces=found.traces,
        scores=found.scores,
        fits=fits,
        above_noise=strengths.max(axis=1) > attack.noise_level(found.traces),
        samples=np.take_along_axis(found.samples, strongest, axis=1)[:, 0],
        lags=np.take_along_axis(found.lags, strongest, axis=1)[:, 0],
    )
