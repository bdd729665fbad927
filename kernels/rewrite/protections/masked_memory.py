"""On a masked bus, shares lie in memory under seeds that keep them apart."""

from functools import cached_property

from leaklab.kernels.isa.instructions import Instruction
from leaklab.kernels.rewrite.protections.seeds import SeedPlan, plan_seeds
from leaklab.kernels.rewrite.protections.twins import HAS_SECURE_TWIN, Twins


class MaskedMemory(Twins):
    @cached_property
    def _plan(self) -> SeedPlan:
        if not self.taint.same_accesses:
            return SeedPlan({}, self.sensitive)
        return plan_seeds(self.taint, self.layout, self._is_maskable, self.taint.sensitive)

    def _is_maskable(self, pc: int) -> bool:
        return pc in self.code and self.code[pc].mnemonic in HAS_SECURE_TWIN

    def access(self, pc: int, access: Instruction) -> list[Instruction]:
        steps = [access]
        if pc in self._plan.seeds:
            steps = self.secure_access(pc, access, self._plan.seeds[pc])
        elif self.overwrites_a_share(pc, access):
            steps = self.with_destination_cleared(access)
        return [self.flush(access), *steps] if pc in self._plan.flushed else steps
