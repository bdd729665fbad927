"""Refuses to declassify a share or a whole secret, and checks the outputs of the real code."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch, split
from leaklab.kernels.declassifying.substitution import RECORD, VALUE
from leaklab.sim.declassifying.substituting import RefusedError, fits
from leaklab.sim.designs import design_for
from leaklab.sim.engine import Tap
from leaklab.sim.segments.engine import SegmentedEngine
from leaklab.sim.source import SimulatedSource, example_value
from leaklab.sim.target import Target, target_of
from leaklab.tvla.design import FixedVersusRandom

_TRACES = {"sliced": 4096, "verilator": 128}
_MARGIN = 64  # traces beyond the number of bits, so that no relation holds by chance


def require_fit_to_declassify(target: Target) -> None:
    """A share is harmless alone, and would be no longer if it were taken for public."""
    image, found = target.image, target.image.substitution
    if not (found and found.sites):
        return
    kernel, traces = image.kernel, _TRACES[target.engine.name]
    secrets = {a.name: a.size for a in kernel.inputs if a.role == "secret" and a.held is None}
    held = {a.name: example_value(a) for a in kernel.inputs if a.name not in secrets}
    design = replace(design_for(kernel, 0, 0, fewest=0), varied=secrets, held=held, run="audit")
    publics = {public.name: public.size for public in target.symbolic}
    held = {name: value for name, value in held.items() if name not in publics}
    source = _for_outputs(target, replace(design, varied=secrets | publics, held=held))
    remasked = replace(source, mask_key=design.repeated().mask_key)
    for part in split(range(traces), source.batch_size):
        differs = source.batch(part).outputs[RECORD] != remasked.batch(part).outputs[RECORD]
        if differs.any():
            require_one_meaning(target)
            pc = found.sites[int(differs.any(axis=0).argmax()) // 4].pc
            raise RefusedError(
                f"{kernel.name} declassifies the result of {image.locate([pc])[pc]}, which "
                "changes with the masks, so it is a share or holds one. Declassify only bits that "
                "are unmasked. If the value is to depend on a random input, make that a secret."
            )

    _require_secrets_left(target, design, sum(len(site.bits) for site in found.sites))


def require_one_meaning(target: Target) -> None:
    """Verilator replaces the same results in each trace, whichever path that takes."""
    image, engine = target.image, target.engine
    if not len(image.substitution_table) or target.secret_timing():
        return
    if not all(
        fits(image, seen) for seen in (*engine.divergences.values(), *engine.paths.values())
    ):
        pc = min(engine.divergences, default=min(engine.paths, default=0))
        raise RefusedError(
            f"What {image.kernel.name} declassifies, or when, differs between the paths from "
            f"{image.locate([pc])[pc]}. Declassify it on all of them, where it is unmasked and in "
            "code that serves nothing else. Or hold the input that steers there."
        )


def _require_secrets_left(target: Target, design: FixedVersusRandom, bits: int) -> None:
    """No secret may be an affine function of the declassified bits."""
    source, count = _for_outputs(target, design), 2 * bits + _MARGIN
    batches = [source.batch(part) for part in split(range(count), source.batch_size)]
    basis: dict[int, int] = {}
    for column in ((1 << count) - 1, *_columns(batch.outputs[RECORD] for batch in batches)):
        if rest := _reduced(column, basis):
            basis[rest.bit_length()] = rest
    for name in (name for name, size in design.varied.items() if size):
        if not any(_reduced(bit, basis) for bit in _columns(b.inputs[name] for b in batches)):
            raise RefusedError(
                f"What {target.image.kernel.name} declassifies gives away all of the secret "
                f"'{name}', so no leak of it could show. Declassify less, or make it public."
            )


def _for_outputs(target: Target, design: FixedVersusRandom) -> SimulatedSource:
    """Whole traces of a long kernel would come a few at a time."""
    source, engine = target.source(design), target.engine
    is_long = isinstance(engine, SegmentedEngine)
    return replace(source, engine=engine.tapped([Tap(0)])) if is_long else source


def _columns(parts: Iterable[NDArray[np.uint8]]) -> list[int]:
    """Each bit, over all traces."""
    bits = np.unpackbits(np.concatenate(list(parts)), axis=1)
    packed = np.packbits(bits.T, axis=1, bitorder="little")
    return [int.from_bytes(column.tobytes(), "little") for column in packed]


def _reduced(column: int, basis: dict[int, int]) -> int:
    while column.bit_length() in basis:
        column ^= basis[column.bit_length()]
    return column


def real_batches(target: Target, design: FixedVersusRandom) -> list[TraceBatch]:
    """Traces with the outputs of the code itself, which a substituted value changes."""

    def batches(chosen: Target) -> list[TraceBatch]:
        source, traces = _for_outputs(chosen, design), _TRACES[chosen.engine.name]
        return [source.batch(part) for part in split(range(traces), source.batch_size)]

    found, substitution = batches(target), target.image.substitution
    assert substitution is not None
    example = np.frombuffer(substitution.record, np.uint8)
    if all((batch.outputs[RECORD] == example).all() for batch in found):
        return [replace(batch, inputs=_own(batch.inputs)) for batch in found]
    real = target.image.substituting(None, ())
    return batches(target_of(real, target.build, target.model, target.engine.name, quietly=True))


def _own(inputs: Mapping[str, NDArray[np.uint8]]) -> dict[str, NDArray[np.uint8]]:
    return {name: values for name, values in inputs.items() if name != VALUE}
