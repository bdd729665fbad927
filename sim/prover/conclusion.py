"""The result of a proof, from its searches on one circuit or on several."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.judged import Declassified
from leaklab._results.proofs import ProofResult, ProofVerdict
from leaklab.kernels.builds import Build
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.taint import TaintRecord
from leaklab.sim import coverage
from leaklab.sim.paths.others import OtherPaths
from leaklab.sim.probes import LeakageModel
from leaklab.sim.prover.proof import PROBES, Proof, SearchResult
from leaklab.sim.public_values import Variants
from leaklab.sim.target import Target
from leaklab.tvla.judge import Judgement, judge_proof

_WORST_FIRST = (ProofVerdict.LEAK, ProofVerdict.UNKNOWN, ProofVerdict.PROVED)

_FRESH_SHARES = "Input shares and random buffers are uniform, independent and fresh for each call."
NO_GLITCHES = "There are no glitches: a signal changes at most once in a cycle."
_AS_SYNTHESISED = "The logic is built as the lab synthesised it, and nothing leaks inside the RAM."
NO_COUPLING = "There is no coupling: nothing leaks but the probed signals, each on its own."
_STEERED = (
    "It is proved only at {count} of the values of the public {names}, which steers the code. For "
    "a proof at one value, hold it with --input."
)
_ON_SOME_PATHS = "It is proved on {count} paths, and its branches on randomness allow more."
_UNMASKED = (
    "What is declassified is public, and does not depend on the masks. The latter was tested on a "
    "sample."
)
_IDEAL_MASKS = (
    "The latency core's memory masks are uniform and independent for each address and seed, "
    "although they come from 32-bit seeds."
)


@dataclass(frozen=True)
class Extent:
    """Which code and which inputs the searches were about."""

    image: Image
    build: Build
    model: LeakageModel
    caveats: tuple[Caveat, ...]
    gap: str | None = None
    """What they left out, so that they make no proof."""
    declassified: tuple[Declassified, ...] = ()
    paths: int = 1
    random_bits: int | None = None
    taints: Sequence[TaintRecord] = ()

    @staticmethod
    def of(
        target: Target,
        taints: Sequence[TaintRecord],
        caveats: Iterable[Caveat],
        paths: OtherPaths,
        variants: Variants[Any],
        searches: int,
    ) -> "Extent":
        gap = variants.failed_outcome or variants.outcomes_left or paths.gap
        if variants.steering:
            gap = gap or _STEERED.format(count=searches, names=variants.names)
        if not paths.are_all or variants.branches_on_randomness:
            gap = gap or _ON_SOME_PATHS.format(count=len(paths.tested))
        kernel, caveats = target.image.kernel, [*coverage.of_target(target), *caveats]
        if held := coverage.held_inputs(kernel):
            text = f"This covers one value of each input that is held: {', '.join(held)}."
            caveats.append(Caveat(kind=CaveatKind.HELD_INPUT, text=text))
        if kernel.reference is None:
            caveats.append(coverage.NO_REFERENCE)
        return Extent(
            target.image,
            target.build,
            target.model,
            tuple(caveats),
            gap,
            variants.declassified,
            len(paths.tested),
            target.image.random_bits(target.timeline),
            taints,
        )


def proof_result(
    proof: Proof,
    extent: Extent,
    searches: Sequence[SearchResult],
    test: Judgement | None = None,
    hints: Iterable[Caveat] = (),
) -> ProofResult:
    """`test` is that of simulated traces of the same code, which a proof must pass as well."""
    image, model, taints = extent.image, extent.model, extent.taints
    worst = min(searches, key=lambda search: _WORST_FIRST.index(search.verdict))
    is_assumed = any(search.assumes_ideal_masks for search in searches)
    verdict, reason = worst.verdict, worst.reason
    if extent.gap and verdict is ProofVerdict.PROVED:
        verdict, reason = ProofVerdict.UNKNOWN, extent.gap
    if test is not None:
        verdict, reason = judge_proof(verdict, reason, test, is_assumed=is_assumed)
    assumptions = [_FRESH_SHARES, _AS_SYNTHESISED if model.glitches else NO_GLITCHES, NO_COUPLING]
    if is_assumed:
        assumptions.append(_IDEAL_MASKS)
    if any(found.bits for found in extent.declassified):
        assumptions.append(_UNMASKED)
    return ProofResult(
        verdict=verdict,
        reason=reason,
        leaks=worst.leaks,
        undecided=worst.undecided,
        assumptions=tuple(assumptions),
        assumes_ideal_masks=is_assumed,
        probes=sum(search.probes for search in searches),
        probes_proved=sum(search.probes_proved for search in searches),
        probes_leaking=sum(search.probes_leaking for search in searches),
        probes_undecided=sum(search.probes_undecided for search in searches),
        cycles=worst.cycles,
        tested_cycles=worst.tested_cycles,
        caveats=(*extent.caveats, *hints),
        declassified=extent.declassified,
        paths=extent.paths,
        random_bits=extent.random_bits,
        unreached=coverage.unreached_lines(image, taints) if taints else (),
        left_behind=coverage.left_behind(image, taints),
        rewritten=image.plain is not None,
        kernel=image.kernel.name,
        shares=image.kernel.shares,
        build=extent.build.name,
        core=image.core.name,
        ext=image.core.ext,
        code_bytes=image.code_bytes,
        elf_sha256=image.sha256,
        model=model.name,
        left_out=()
        if model.glitches
        else tuple(group for group, weight in model.named_weights.items() if not weight),
        probe="net" if model.glitches else PROBES[proof.words],
        netlist=proof.netlist,
        order=proof.order,
    )
