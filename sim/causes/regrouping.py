"""Tells a compiler's regrouping of shares from a flaw in the source."""

from collections.abc import Sequence
from dataclasses import replace

from leaklab._errors import InputError
from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.diagnostics import UNMASKED_VALUE, Leak
from leaklab._results.proofs import ProofVerdict
from leaklab.core.signals import Group
from leaklab.kernels.builds import PLAIN
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.compile.image import Image
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.declassifying.substituting import substituted
from leaklab.sim.models import values
from leaklab.sim.prover.proof import Proof
from leaklab.sim.sliced import SlicedEngine
from leaklab.sim.target import Target, sliced_target

# Unoptimised code is some ten times as long, and this is only a hint.
_MOST_CYCLES = 60_000
_REMEDY = 'Hide each partial result from it, as with __asm__ volatile("" : "+r"(value)).'


def regrouping_caveats(image: Image, leaks: Sequence[Leak], guard: Assessment) -> list[Caveat]:
    """The source looks right if no value is bare without optimisation."""
    kernel = image.kernel
    bare = [
        leak
        for leak in leaks
        if leak.kind == UNMASKED_VALUE
        and leak.group == Group.REGISTERS.value
        and leak.source.rpartition(":")[0].endswith((".c", ".h"))
    ]
    if not bare or kernel.shares == 1:
        return []
    verdict = _verdict_as_written(image, guard)
    if verdict is ProofVerdict.LEAK:
        return []
    cause = f"If {bare[0].source} is right as written, the compiler has regrouped its operations."
    if verdict is ProofVerdict.PROVED:
        cause = (
            "Compiled without optimisation, no value is bare. So the source looks right, and the "
            f"compiler has regrouped the operations at {bare[0].source}."
        )
    return [Caveat(kind=CaveatKind.REGROUPED, text=f"{cause} {_REMEDY}")]


def _verdict_as_written(image: Image, guard: Assessment) -> ProofVerdict:
    kernel = image.substituting(None, ()).kernel
    if kernel.elf:
        return ProofVerdict.UNKNOWN
    literal = replace(
        kernel,
        flags=(*kernel.flags, "-O0"),
        max_cycles=_MOST_CYCLES,
        stack_bytes=8 * kernel.stack_bytes,
    )
    try:
        unoptimised = substituted(compile_kernel(literal, image.core), SlicedEngine.name)
        target = sliced_target(unoptimised, PLAIN, values.MODEL, keep=False)
    except InputError:
        return ProofVerdict.UNKNOWN
    if not isinstance(target, Target):
        return ProofVerdict.UNKNOWN
    prover = Proof(guard, seconds=None, most_sites=0)
    return prover.attempt(target, prover.limits()).result.verdict
