"""`leaklab prove`."""

from collections.abc import Mapping
from functools import partial

from leaklab._options import Span, cycle_range
from leaklab._results.proofs import ProofResult
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_module
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.manifest.selection import Inputs, KernelName, held_kernel
from leaklab.sim.building import build_image
from leaklab.sim.checking.cases import with_cases
from leaklab.sim.checking.proving import prove_build
from leaklab.sim.cores.finding import CoreName, build_on
from leaklab.sim.models import find_model, model_for
from leaklab.sim.modules.judging import prove_module
from leaklab.sim.modules.target import ModuleSimulation
from leaklab.sim.prover.proof import DEFAULT_GIGABYTES, DEFAULT_SECONDS, Proof
from leaklab.sim.sliced import SlicedEngine


def prove(
    kernel: KernelName,
    build: str = "plain",
    *,
    core: CoreName = "base",
    ext: str | None = None,
    model: str | None = None,
    weights: Mapping[str, int] | None = None,
    probe: str = "bit",
    order: int = 1,
    netlist: str = "gates",
    shares: int | None = None,
    inputs: Inputs | None = None,
    cycles: Span | None = None,
    time_limit: float = DEFAULT_SECONDS,
    memory_limit: float = DEFAULT_GIGABYTES,
    jobs: int | None = None,
) -> ProofResult:
    """Decides whether each probed value and flip, in each cycle, is independent of the secrets.

    Args:
        kernel: As for `check`.
        build: `plain`, `flush`, `ise-area`, `ise-latency`, `ise-isolated` or `fence`.
        core: As for `check`.
        ext: As for `check`.
        model: As for `check`.
        weights: A probe group of weight 0 is left out. A proof holds for all other weights.
        probe: `bit`, or `word` for a whole register or bus at once.
        order: 2 also covers every pair of probes, in any two cycles.
        netlist: Under `glitch`, `luts` probes the nets of the core as mapped to an Artix-7.
        shares: One of the kernel's share counts. The default is the manifest's.
        inputs: Values, as bytes or hex, at which to hold inputs. All others are covered whole.
        cycles: Prove only these, as "START:STOP" or (start, stop).
        time_limit: Seconds, after which the verdict is `unknown` unless a leak was found.
        memory_limit: Gigabytes, likewise.
        jobs: Threads for the short test that checks the outputs. The proof itself uses one.

    Raises:
        InputError: An argument, the manifest or the kernel is wrong.
        ToolError: A tool is missing or failed.
    """
    proof_of = partial(
        Proof.of,
        probe=probe,
        order=order,
        netlist=netlist,
        time_limit=time_limit,
        memory_limit=memory_limit,
        jobs=jobs,
    )
    if module := find_module(kernel, shares, ext):
        subject = ModuleSimulation.of(module, (build, core), inputs, model, weights, cycles=cycles)
        return prove_module(proof_of(subject.wiring.kernel), subject)

    chosen, loaded = build_on(build, core), held_kernel(kernel, shares, inputs, ext)
    leakage_model = find_model(model_for(loaded, model, chosen.core), weights)
    span = cycle_range(cycles)

    def judge(case: Kernel) -> ProofResult:
        proof = proof_of(case)
        image = build_image(compile_kernel(case), chosen, SlicedEngine.name).narrowed(span)
        return prove_build(proof, image, chosen, leakage_model)

    # Held inputs and a range of cycles are about one call.
    return judge(loaded) if inputs or span else with_cases(judge(loaded), loaded, judge)
