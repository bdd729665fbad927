"""`leaklab harden`."""

import itertools
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from leaklab import _progress
from leaklab._errors import InputError, unknown_name
from leaklab._random import BLOCK
from leaklab._results.base import Verdict
from leaklab._results.diagnostics import TIMING, UNMASKED_VALUE, Leak
from leaklab._results.proofs import ProofResult, ProofVerdict
from leaklab._results.repair import Change, HardenResult
from leaklab._results.simulation import CheckResult
from leaklab._workflows.checking.assessment import Assessment
from leaklab._workflows.hardening import hardened_files
from leaklab._workflows.hardening.repairs import Repairs
from leaklab._workflows.proving.proof import Proof
from leaklab._workflows.shared import options
from leaklab.kernels.builds import find_build
from leaklab.kernels.compiler import compile_kernel
from leaklab.kernels.image import Image
from leaklab.kernels.isa import REGISTER_NAMES
from leaklab.kernels.places import places_of
from leaklab.kernels.rewrite.lifter import LiftedKernel
from leaklab.kernels.rewrite.rewriter import Rewriter
from leaklab.sim.building import rewriting_changed_outputs
from leaklab.sim.models import find_model
from leaklab.sim.probes import Group
from leaklab.sim.target import Target, target_of

# Most leaks show at once, so the search starts short and lengthens only while it is quiet.
_FIRST_TRACES = {"sliced": 10_000, "verilator": 1_000}
_DEFAULT_TRACES = {"sliced": 1_000_000, "verilator": 10_000}
_ALL_SITES = 1_000_000
_JUDGES = ("t-test", "prover")

_FLAWED = (
    "The masking itself is flawed: the kernel computes a value that depends on a secret. No "
    "change of instructions repairs that. Correct the gadget."
)
_VARIABLE_TIME = (
    "The kernel's timing depends on a secret, which no change of instructions repairs. Make it "
    "constant-time."
)
_DISPUTED = "The code was proved, but a longer t-test finds these leaks: an assumption fails."
_ON_ACCEPTANCE = "may handle the shares of an accepted message, and a test only rejects"
_STUCK = (
    "These leaks remain after every repair that applies: the hardware combines the shares within "
    "one instruction. Keep them in other registers, or out of the registers at the same time."
)


class _Judgement(NamedTuple):
    verdict: Verdict
    reason: str | None
    leaks: Sequence[Leak]
    """What to repair."""


def harden(
    kernel: options.KernelName,
    build: str = "flush",
    *,
    output: str | PathLike[str],
    judge: str = _JUDGES[0],
    traces: int | None = None,
    model: str = "overwrite",
    weights: Mapping[str, int] | None = None,
    shares: int | None = None,
    inputs: options.Inputs | None = None,
    fixed_inputs: int = 4,
    engine: str = "sliced",
    seed: int = 0,
    jobs: int | None = None,
) -> HardenResult:
    """Repairs a kernel's first-order leaks one by one, until a test on fresh seeds is quiet.

    It writes readable assembly and a manifest into `output`, to be checked with the same `build`.
    `traces` is the length of the last test: by default 1,000,000, or 10,000 on Verilator. With
    `judge="prover"`, it repairs until `prove` succeeds, and then runs that last test as well. The
    other arguments and the errors are those of `check`.
    """
    chosen, leakage_model = find_build(build), find_model(model, weights)
    options.require_engine(engine)
    if judge not in _JUDGES:
        raise unknown_name("judge", judge, _JUDGES)
    loaded = options.held_kernel(kernel, shares, inputs)
    if loaded.elf:
        raise InputError(f"{loaded.name} is a prebuilt ELF, which cannot be changed. Give sources.")
    folder = Path(output)
    hardened_files.require_room(folder)
    assessment = Assessment.of(
        loaded, traces=traces, fixed_inputs=fixed_inputs, seed=seed, jobs=jobs
    )
    assessment = replace(assessment, most_sites=_ALL_SITES)
    prover = replace(Proof.of(loaded, jobs=jobs), most_sites=_ALL_SITES)
    proof = None

    written = compile_kernel(loaded, chosen.core)
    original = target_of(written, chosen, leakage_model, engine)
    seen = original.profile
    lifted = LiftedKernel(written, seen.executed)
    repairs = Repairs(lifted, seen, chosen.core)
    if loaded.decrypts:
        probes = leakage_model.probes(chosen.core)
        repairs.protect_blindly(_after_the_tag(original), probes, _ON_ACCEPTANCE)
    seeds = itertools.count(assessment.design.seed)

    target = original
    with tempfile.TemporaryDirectory() as scratch:
        for rounds in itertools.count(1):
            del target  # a long kernel's circuit is large, and each round makes its own
            with _progress.task(f"Hardening, round {rounds}"):
                # Even unchanged code is tested as reassembled: a shorter encoding leaks otherwise.
                rewriter = Rewriter(lifted, repairs.protections, chosen.core)
                elf = rewriter.link(Path(scratch))
                image = Image(loaded, written.layout, chosen.core, elf, written)
                target = target_of(image, chosen, leakage_model, engine, keep=judge == "prover")
                if judge == "prover":
                    proof = prover.run(image, chosen, leakage_model)
                    judged = _by_proof(proof)
                else:
                    check = _test(assessment, target, seeds)
                    judged = _Judgement(check.verdict, check.reason, check.leaks)
                reason, leaks = _beyond_repair(judged.leaks)
                if reason or not (judged.leaks or judged.verdict is Verdict.LEAK):
                    reason = reason or judged.reason
                    break
                if not repairs.answer(judged.leaks, image, leakage_model.probes(chosen.core)):
                    reason, leaks = judged.reason or _STUCK, tuple(judged.leaks)
                    break
        if proof is not None:
            check = _test(assessment, target, seeds)
            if not reason and check.verdict is not Verdict.NO_LEAK_DETECTED:
                reason, leaks = check.reason or _DISPUTED, check.leaks
                judged = judged._replace(verdict=check.verdict)

    result = HardenResult(
        verdict=judged.verdict,
        reason=reason,
        leaks=leaks,
        check=check,
        proof=proof,
        manifest=None,
        assembly=None,
        changes=(),
        rounds=rounds,
        borrowed_registers=tuple(REGISTER_NAMES[number] for number in rewriter.borrowed_registers),
        needs_seeds=bool(repairs.protections.seeds),
        other_paths_untested=seen.steered,
        cycles_before=len(original.window),
        cycles=len(target.window),
        code_bytes_before=written.code_bytes,
        code_bytes=target.image.code_bytes,
    )
    if reason:
        return result
    _require_same_outputs(assessment, original, target)
    places = places_of(written, lifted.instructions)
    changes = tuple(
        Change(**vars(places[pc]), replacement=tuple(rewriter.lines_of(pc)), reasons=tuple(reasons))
        for pc, reasons in sorted(repairs.reasons().items())
    )
    return hardened_files.write(replace(result, changes=changes), rewriter, places, target, folder)


def _after_the_tag(target: Target) -> set[int]:
    """A decryption's last random word serves to unmask the bit that says if the tag is right."""
    random = [
        one.addresses for one in target.image.layout.arguments if one.argument.role == "random"
    ]
    window = target.window
    addresses = window.word_address
    draws = window.reads & (addresses >= random[0].start) & (addresses < random[0].stop)
    return set(window.pc[np.flatnonzero(draws)[-1] :].tolist()) if draws.any() else set()


def _test(assessment: Assessment, target: Target, seeds: Iterator[int]) -> CheckResult:
    """Ever longer tests, each on a seed of its own, until one is not quiet."""
    full = assessment.traces or _DEFAULT_TRACES[target.engine.name]
    length = _FIRST_TRACES[target.engine.name]
    while True:
        design = replace(assessment.design, seed=next(seeds) % 2**64)
        if length >= full:
            return replace(assessment, design=design, traces=full).with_controls(target)
        # A doubtful crossing needs no long confirmation here, since a longer test follows.
        short = replace(assessment, design=design, traces=length, confirming_lengths=(1,))
        result = short.run(target)
        if result.verdict is not Verdict.NO_LEAK_DETECTED:
            return result
        length *= 10


def _by_proof(proof: ProofResult) -> _Judgement:
    """What is undecided is repaired like a leak, since a cleared signal is easier to prove."""
    verdicts = {ProofVerdict.PROVED: Verdict.NO_LEAK_DETECTED, ProofVerdict.LEAK: Verdict.LEAK}
    verdict = verdicts.get(proof.verdict, Verdict.INVALID)
    return _Judgement(verdict, proof.reason, proof.leaks or proof.undecided)


def _beyond_repair(leaks: Sequence[Leak]) -> tuple[str | None, tuple[Leak, ...]]:
    if timing := tuple(leak for leak in leaks if leak.kind == TIMING):
        return _VARIABLE_TIME, timing
    # On a wire, an unmasked value may be the work of an instruction that a jump skips.
    stored = (Group.REGISTERS.value, Group.MEMORY.value, Group.BUFFERS.value)
    flaws = tuple(one for one in leaks if one.kind == UNMASKED_VALUE and one.group in stored)
    return (_FLAWED if flaws else None), flaws


def _require_same_outputs(assessment: Assessment, original: Target, repaired: Target) -> None:
    traces = range(min(BLOCK, 16 * repaired.engine.batch_size))
    before, after = (one.source(assessment.design).batch(traces) for one in (original, repaired))
    if not all(
        np.array_equal(values, after.outputs[name]) for name, values in before.outputs.items()
    ):
        raise rewriting_changed_outputs(original.image, repaired.build)
