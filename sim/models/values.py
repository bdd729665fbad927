"""The Hamming weight of what each instruction writes: is the masking sound as compiled?"""

from leaklab.core.configs import Core
from leaklab.sim.probes import Group, LeakageModel, Probe

_CORE = "u_soc.u_core"
_WRITTEN = f"({_CORE}.rf_we && {_CORE}.rf_waddr != '0) ? {_CORE}.rf_wdata : 32'b0"


def _signals(_core: Core) -> list[Probe]:
    return [Probe("destination register", Group.REGISTERS, _WRITTEN)]


MODEL = LeakageModel(
    "values",
    "the Hamming weight of each value that an instruction writes to a register or to memory",
    _signals,
    counts_values=True,
)
