"""For each measure of the isolated core, a program that keeps the contract and needs it."""

from dataclasses import replace
from typing import NamedTuple
from unittest import mock

import leaklab
from leaklab.core.configs import ISOLATED, Countermeasure
from leaklab.kernels.builds import BUILDS
from support.kernels import write_kernel

NOTHING = Countermeasure(0)

# The shares of x go to t1 and t2.
_FIRST, _SECOND = "sec.lw t1, a0, 0, 0", "sec.lw t2, a0, 4, 0"
_BOTH = f"{_FIRST}; {_SECOND}"
# Bits i and i + 16 of t3 are the two shares of one bit.
_PACKED = (
    f"{_BOTH}; sec.slli t3, t1, 16; sec.srli t3, t3, 16; sec.slli t4, t2, 16; sec.or t3, t3, t4"
)
_STORE = "sec.sw t1, a2, 0, 0; sec.sw t2, a2, 4, 0"


class Case(NamedTuple):
    setup: str
    code: str
    meeting: set[str]
    """The registers whose values meet in `code` without the measure."""

    def leak_in(self, proof):
        here = (leak for leak in proof.leaks if leak.source.endswith("kernel.S:2"))
        return next((x for x in here if {bit.signal for bit in x.values} == self.meeting), None)


CASES = {
    Countermeasure.ONE_HOT_READS: Case(_BOTH, "not t3, a1", {"t1", "t2"}),
    Countermeasure.ONE_HOT_WRITES: Case(_FIRST, _SECOND, {"t1", "staged result"}),
    Countermeasure.UNREAD_IMMEDIATES: Case(_BOTH, "li t3, 6; li t4, 7", {"t1", "t2"}),
    Countermeasure.ADDER_GATES: Case(_PACKED, "not t5, t3", {"t3"}),
    Countermeasure.SHIFTER_GATE: Case(_PACKED, "not t5, t3", {"t3"}),
    Countermeasure.STORE_GATE: Case(_PACKED, "xor t5, a3, t3", {"t3"}),
    Countermeasure.REQUEST_GATE: Case(_BOTH, "sec.add t3, t1, a3", {"t1", "ram_rdata_i"}),
    Countermeasure.RESTING_CYCLE: Case(
        f"{_BOTH}; sec.or t3, t1, t1", "sec.or t3, t2, t2", {"t3", "staged result"}
    ),
}


def prove_without(measure, case, folder):
    """The case as it is written, under glitches, on a core that lacks `measure`."""
    body = f"{case.setup}; nop\n{case.code}; nop\n{_STORE}"
    reference = "def reference(x):\n    return x\n"
    kernel = write_kernel(folder, body, reference=reference, model="glitch")
    build = replace(BUILDS["ise-isolated"], core=replace(ISOLATED, without=measure))
    with mock.patch.dict(BUILDS, {build.name: build}):
        return leaklab.prove(kernel, build.name, jobs=1)
