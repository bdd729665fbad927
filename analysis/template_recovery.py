"""One template attack, from two stored sets to a result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from leaklab._batch import SHARE_NAMES, TraceBatch
from leaklab._errors import InputError
from leaklab._files import TraceSet
from leaklab._options import Span
from leaklab._results.attacks import ShareTemplate, TemplateResult
from leaklab.analysis import stored
from leaklab.analysis.columns import random_class
from leaklab.analysis.intermediates import OF_AES, orient, require_value
from leaklab.analysis.key_recovery import KeyRecovery
from leaklab.analysis.known_answers import spread_rows
from leaklab.analysis.levels import Levels, MeanTrace
from leaklab.analysis.masks import MAX_MASKS, Mask, MaskFunction, product_masks, stored_masks
from leaklab.analysis.profiling import Profile, Profiling
from leaklab.analysis.sources import Mapped, cropped
from leaklab.analysis.standing import Attacks
from leaklab.analysis.stored_keys import example_of, find_data, fit_to_set
from leaklab.analysis.targets import choose_target
from leaklab.analysis.targets.aes import AesRound
from leaklab.analysis.targets.base import AttackTarget, Values
from leaklab.analysis.targets.custom import TargetFunction
from leaklab.analysis.targets.mlkem import BaseMultiplication
from leaklab.analysis.template_attack import TemplateAttack, noise_level

_SHARED_AS_THE_INPUTS = "aes-sbox-input"
_TRACES_COMPARED = 8


@dataclass(frozen=True, kw_only=True)
class TemplateOptions:
    """As `leaklab.template` describes them."""

    target: str | TargetFunction | None
    masks: Sequence[str | MaskFunction] | None
    points: int
    dimensions: int | None
    key: bytes | None
    key_bits: int | None
    repeats: int
    traces: int | None
    profile_traces: int | None
    samples: Span | None
    align: Span | None
    jobs: int


def recover_by_templates(
    learnt: TraceSet, attacked: TraceSet, options: TemplateOptions
) -> TemplateResult:
    _require_alike_and_apart(learnt, attacked, options.samples)
    span = stored.sample_range("--samples", options.samples, learnt)
    stored.sample_range("--samples", options.samples and span, attacked)
    count = stored.traces_to_use(options.traces, len(attacked), attacked.path)
    profiled = stored.traces_to_use(options.profile_traces, len(learnt), learnt.path)
    example = example_of(attacked, count)
    target, masks = _target_and_masks(learnt, options, _public(example))
    notes = _fit_to_profile(target, learnt, profiled)
    key, more = fit_to_set(target, attacked, count, options.key, options.key_bits)
    recovery = KeyRecovery(target, count, key, options.repeats)
    runs, alignment = (
        recovery.runs(1, str(attacked.path)),
        stored.Alignment.of(learnt, options.align),
    )

    # A template takes the other parts for noise, which they are not where the data repeats.
    classes = attacked.classes(range(count)) if attacked.has_classes else np.zeros(1)
    if has_both := bool(classes.any() and not classes.all()):
        notes.append(
            f"{np.count_nonzero(classes):,} traces of fixed classes count, and add nothing."
        )

    means = (
        MeanTrace.of(cropped(stored.aligned(traces, alignment), span), used)
        for traces, used in ((learnt, profiled), (attacked, count))
    )
    if levels := Levels.between(*means):
        notes.append(levels.note)

    def as_an_attacker_sees(batch: TraceBatch) -> TraceBatch:
        batch = random_class(batch) if has_both else batch
        batch = levels.undo(batch) if levels else batch
        inputs, outputs = (_public(values, masks) for values in (batch.inputs, batch.outputs))
        return replace(batch, inputs=inputs, outputs=outputs)

    known = partial(cropped, Mapped(stored.aligned(learnt, alignment), random_class))
    unknown = partial(cropped, Mapped(stored.aligned(attacked, alignment), as_an_attacker_sees))
    profiling = Profiling(
        known, str(learnt.path), span, profiled, options.points, options.dimensions, options.jobs
    )
    profiles: list[Profile] = []

    def distinguish(of_round: AttackTarget) -> Attacks:
        # A mask for each byte is that of the outer round. One for all may be that of a table.
        rows = example_of(learnt, profiled)
        used = [mask for mask in masks if of_round is target or mask(rows, target).shape[1] == 1]
        profiles.append(profiling.run(of_round, used))
        attack = TemplateAttack(of_round, profiles[-1], options.jobs)
        return attack.run(unknown, runs, f"Attacking {attacked.path}", keep_history=bool(key))

    recovered, _ = recovery.run(distinguish, _public(example), pairs=False)
    templates = _described(profiles[0])
    notes += [*more, *_unlearnt(templates, learnt, bool(masks))]
    return TemplateResult(
        **stored.described(attacked),
        **recovered,
        samples=len(span),
        first_sample=span.start,
        notes=tuple(dict.fromkeys([*stored.notes_of(alignment, learnt, attacked), *notes])),
        noise_level=noise_level(target.shape[2]),
        profile=str(learnt.path),
        profile_origin=stored.origin_of(learnt),
        profile_traces=profiles[0].traces,
        masks=tuple(mask.name for mask in masks),
        templates=templates,
    )


def _public(values: Values, masks: Sequence[Mask] = ()) -> Values:
    secret = {"key", *(name for mask in masks for name in mask.reads)} - {"plaintext", "ciphertext"}
    return {
        name: rows
        for name, rows in values.items()
        if name not in secret and not SHARE_NAMES.fullmatch(name)
    }


def _require_alike_and_apart(learnt: TraceSet, attacked: TraceSet, samples: Span | None) -> None:
    learnt.require_same_unit(attacked)
    if learnt.samples != attacked.samples and samples is None:
        raise InputError(
            f"{learnt.path} has {learnt.samples:,} samples per trace, and {attacked.path} has "
            f"{attacked.samples:,}. Record both alike, or name what they share with --samples."
        )
    ours, theirs = (
        [traces.provenance.get(name) for name in ("origin", "seed", "profiling")]
        for traces in (learnt, attacked)
    )
    flattered = "so the templates would know the attacked traces, and flatter the attack."
    if ours == theirs and ours[0] == "simulated" and ours[1] is not None:
        raise InputError(
            f"{learnt.path} and {attacked.path} were simulated with the same masks and inputs, "
            f"{flattered} Simulate only the first with --profiling, or give one another --seed."
        )
    first = range(min(_TRACES_COMPARED, len(attacked), len(learnt)))
    start = learnt.samples_of(first)
    if np.array_equal(start, attacked.samples_of(first)) and (start != start[0]).any():
        raise InputError(
            f"{learnt.path} and {attacked.path} start with the same traces, {flattered} Give two "
            "sets; for two arrays of one file, with --profile-array and --array."
        )


def _target_and_masks(
    learnt: TraceSet, options: TemplateOptions, example: Values
) -> tuple[AttackTarget, list[Mask]]:
    sizes, name, masks = stored.sizes_of(learnt), options.target, options.masks
    if masks is None and name == BaseMultiplication.name:
        masks = product_masks(sizes)
    if masks is None and name in (None, _SHARED_AS_THE_INPUTS) and stored_masks(sizes):
        name, masks = _SHARED_AS_THE_INPUTS, stored_masks(sizes)
    name, masks = name or "aes-sbox", masks or ()
    if len(masks) > MAX_MASKS:
        raise InputError(f"A value may have at most {MAX_MASKS} masks, not {len(masks)}.")
    if isinstance(name, str) and name in OF_AES:
        target: AttackTarget = AesRound(*OF_AES[name])
    else:
        target = choose_target(name, None, example)
    return target, [Mask.of(mask, sizes, target) for mask in masks]


def _fit_to_profile(target: AttackTarget, learnt: TraceSet, count: int) -> list[str]:
    sizes, where = stored.sizes_of(learnt), str(learnt.path)
    if "key" not in sizes:
        raise InputError(f"{where} has no keys, which profiling needs. Pass --profile-keys FILE.")
    require_value("key", target.key_sizes, sizes, target.name, where)
    if not isinstance(target, AesRound):
        notes = find_data(target, learnt)
        if target.data:
            require_value(target.data, [target.data_bytes], sizes, target.name, where)
        return notes
    notes = orient(target, None, spread_rows(learnt, count), where)
    if target.data not in sizes:
        raise InputError(
            f"{where} has no {target.data}s, which {target.name} needs. Pass "
            f"--profile-{target.data}s FILE."
        )
    require_value(target.data, [16], sizes, target.name, where)
    target.key_sizes = (sizes["key"],)
    return notes


def _described(profile: Profile) -> tuple[ShareTemplate, ...]:
    return tuple(
        ShareTemplate(
            part=part,
            share=share,
            points=len(profile.templates[number].points),
            dimensions=profile.templates[number].means.shape[1],
            snr=float(profile.snr[number].max()),
        )
        for (part, share), number in np.ndenumerate(profile.shares)
    )


def _unlearnt(templates: Sequence[ShareTemplate], learnt: TraceSet, has_masks: bool) -> list[str]:
    if not (parts := sorted({found.part for found in templates if not found.dimensions})):
        return []
    what, remedy = "a share", "Check the masks, or profile on more traces."
    if not has_masks:
        what = "the value"
        remedy = "If the code is masked, name the masks with --mask"
        simulated = learnt.provenance["origin"] == "simulated"
        remedy += ", or simulate with --profiling and leave out --target." if simulated else "."
    return [f"No sample shows {what} of parts {', '.join(map(str, parts))} above noise. {remedy}"]
