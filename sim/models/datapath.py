"""The flips of `overwrite`, and those of the word-wide wires between the flip-flops.

Operands of consecutive instructions meet here, which the extension does not prevent.
"""

from leaklab.core.configs import Core
from leaklab.sim.models import overwrite
from leaklab.sim.probes import Group, LeakageModel, Probe, Writer

_WIRES = {
    "read port A": "u_soc.u_core.rf_rdata_a",
    "read port B": "u_soc.u_core.rf_rdata_b",
    "ALU operand A": "u_soc.u_core.u_ibex.alu_operand_a_ex",
    "ALU operand B": "u_soc.u_core.u_ibex.alu_operand_b_ex",
    "ALU result": "u_soc.u_core.u_ibex.result_ex",
    "write-back bus": "u_soc.u_core.rf_wdata",
    "store data bus": "u_soc.data.wdata",
}
_LOAD_BUS = Probe("load data bus", Group.DATAPATH, "u_soc.read_buffer_q", Writer.LOAD)


def _signals(core: Core) -> list[Probe]:
    wires = (Probe(name, Group.DATAPATH, wire, Writer.EVERY_CYCLE) for name, wire in _WIRES.items())
    return [*overwrite.MODEL.signals(core), *wires, _LOAD_BUS]


MODEL = LeakageModel(
    "datapath",
    "bit flips in all flip-flops and memory, the register read ports, the ALU's operands and "
    "result, and the write-back and data buses",
    _signals,
)
