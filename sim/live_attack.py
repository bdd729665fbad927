"""`compare --cpa`: a first-order attack on each build, on traces simulated as it goes."""

from dataclasses import dataclass, replace

from leaklab._batch import TraceSource
from leaklab._errors import InputError
from leaklab._random import derive_key
from leaklab._results.attacks import CpaResult
from leaklab.analysis.cpa import Attack
from leaklab.analysis.cpa_recovery import recover_by_cpa
from leaklab.analysis.intermediates import require_value, values_of
from leaklab.analysis.key_recovery import KeyRecovery
from leaklab.analysis.stored import TraceOrigin
from leaklab.analysis.targets import base, choose_target
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.designs import design_for
from leaklab.sim.engine import Tap
from leaklab.sim.target import Target, prepare
from leaklab.tvla.design import FixedVersusRandom

# By how a kernel's name begins. The first match counts.
_TARGETS = {
    "aes": "aes-sbox",
    "ascon128": "ascon-v12-init",
    "ascon": "ascon-init",
    "mlkem-basemul": "mlkem-basemul",
}
_MODELS = {"mlkem-basemul": "products"}


@dataclass(frozen=True)
class LiveAttack:
    kernel: Kernel
    assessment: Assessment
    design: FixedVersusRandom
    attacked: base.AttackTarget

    @staticmethod
    def of(kernel: Kernel, assessment: Assessment, name: str | None) -> "LiveAttack":
        """The key is the one held with --input, or else drawn from the seed."""
        by_name = (
            target_name
            for start, target_name in _TARGETS.items()
            if kernel.name.lower().startswith(start)
        )
        name = name or next(by_name, None)
        if name is None or ":" in name:
            raise InputError(
                f"--cpa needs a built-in attack on {kernel.name}. Name one with --cpa-target, or "
                "store traces with `leaklab simulate` and give `leaklab cpa` your own."
            )
        # Single bits also show in the weight of a byte, and sliced code shows nothing else.
        attacked, design = choose_target(name, _MODELS.get(name, "bits"), {}), assessment.design
        sizes = {argument.name: argument.size for argument in (*kernel.inputs, *kernel.outputs)}
        require_value("key", attacked.key_sizes, sizes, name, kernel.name)
        require_value(attacked.data or "", [attacked.data_bytes], sizes, name, kernel.name)
        attacked.key_sizes = (sizes["key"],)
        # The attacker knows the data, so it varies even where the leakage test holds it.
        freed = (
            replace(argument, held=None) if argument.name == attacked.data else argument
            for argument in kernel.arguments
        )
        kernel = replace(kernel, arguments=tuple(freed))
        key = derive_key(design.seed, "attacked key")[: sizes["key"]]
        if within := next(argument.within for argument in kernel.inputs if argument.name == "key"):
            key = within.draw(key, range(1), sizes["key"])[0].tobytes()
        key = design.held.get("key") or key
        stimulus = design_for(kernel.holding({"key": key}), design.seed, 0, fewest=0)
        return LiveAttack(
            kernel, replace(assessment, specific=None), replace(stimulus, run="attack"), attacked
        )

    def run(self, target: Target, traces: int) -> CpaResult:
        if self.kernel != target.image.kernel:  # a held public input is part of the circuit
            plain = compile_kernel(self.kernel)
            target = prepare(
                plain, target.build, target.model, target.engine.name, target.image.cycles
            )

        def crop(cycles: range) -> TraceSource:
            engine = target.engine.tapped([Tap(cycle) for cycle in cycles])
            return self.assessment.source(target, engine, self.design, traces)

        attack = Attack(self.attacked, range(len(target.tested)), jobs=self.assessment.jobs)
        example = values_of(crop(range(1)).batch(range(1)))
        recovery = KeyRecovery(self.attacked, traces, self.design.held["key"])
        origin = TraceOrigin(source=target.build.name, origin="simulated")
        return recover_by_cpa(attack, recovery, crop, example, origin)
