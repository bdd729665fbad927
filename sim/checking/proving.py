"""All that `prove` does to one build: the searches, and then a short test."""

from dataclasses import replace
from functools import partial
from itertools import chain, repeat

from leaklab._errors import InputError
from leaklab._results.proofs import ProofResult
from leaklab.kernels.builds import Build
from leaklab.kernels.compile.image import Image
from leaklab.sim import coverage
from leaklab.sim.causes.regrouping import regrouping_caveats
from leaklab.sim.declassifying.audit import require_fit_to_declassify
from leaklab.sim.declassifying.substituting import substituted
from leaklab.sim.paths.others import OtherPaths
from leaklab.sim.probes import LeakageModel
from leaklab.sim.prover.conclusion import Extent, proof_result
from leaklab.sim.prover.glitches.of_soc import NETLISTS, cells_for
from leaklab.sim.prover.goal import book_circuit
from leaklab.sim.prover.limits import LimitError, Limits, reason_for
from leaklab.sim.prover.proof import TRACES_IF_ASSUMED, Proof, SearchResult, no_circuit
from leaklab.sim.public_values import Variants
from leaklab.sim.sliced import SlicedEngine
from leaklab.sim.target import Target, sliced_target
from leaklab.tvla.judge import Judgement

_BRIEF_TRACES = 4_000  # enough to check the outputs and the controls


def prove_build(proof: Proof, image: Image, build: Build, model: LeakageModel) -> ProofResult:
    """At every value of the public inputs that steer nothing, and at several of the others."""
    if model.glitches and (proof.words or 0 in model.named_weights.values()):
        raise InputError(
            "Under glitches a probe is one net, with all that reaches it, and no net is left out. "
            "Drop --probe and --weight, or choose another model."
        )
    if proof.netlist != NETLISTS[0] and not model.glitches:
        raise InputError(f"--netlist {proof.netlist} is for glitches. Add --model glitch.")
    if model.glitches:
        cells_for(image.core, proof.netlist)  # a synthesis does not count against the time limit
    limits, model = proof.limits(), replace(model, noise=0.0)
    make = partial(_target, build=build, model=model, limits=limits)
    target = make(substituted(image, SlicedEngine.name))
    if isinstance(target, str):
        extent = Extent(image, build, model, tuple(coverage.of_build(image, build)))
        return proof_result(proof, extent, [SearchResult(reason=target)])
    require_fit_to_declassify(target)
    attempt = proof.attempt(target, limits)
    searches, taints, is_cut = [attempt.result], [target.taint], attempt.reached_limit
    del attempt
    variants = Variants(target, 0, make)
    paths = OtherPaths(target, variants.note)
    others = chain(zip(repeat({}), paths), variants)
    for values, other in () if searches[0].has_leak else others:
        if isinstance(other, str):
            searches.append(SearchResult(reason=other))
            continue
        require_fit_to_declassify(other)
        searches.append(proof.attempt(other, limits).result.found_at(values))
        taints.append(other.taint)
        if searches[-1].has_leak:
            break
    last = searches[-1]
    caveats = [*(() if last.has_leak else paths.caveats()), *variants.caveats()]
    extent = Extent.of(target, taints, caveats, paths, variants, len(searches))
    if last.has_leak or is_cut:
        hints = regrouping_caveats(image, last.leaks, proof.assessment)
        return proof_result(proof, extent, searches, hints=hints)
    is_assumed = any(search.assumes_ideal_masks for search in searches)
    traces = TRACES_IF_ASSUMED if is_assumed else _BRIEF_TRACES
    tested = replace(proof.assessment, traces=traces).with_controls(target)
    return proof_result(proof, extent, searches, Judgement(tested.verdict, tested.reason))


def _target(image: Image, build: Build, model: LeakageModel, limits: Limits) -> Target | str:
    """Or else, why there is none."""
    try:
        found = sliced_target(image, build, model, partial(book_circuit, limits))
    except (LimitError, MemoryError) as error:
        return reason_for(error)
    return no_circuit(found) if isinstance(found, str) else found
