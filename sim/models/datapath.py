"""The flips of `overwrite`, and those of the word-wide wires between the flip-flops.

Operands of consecutive instructions meet here, which the extension does not prevent.
"""

from leaklab.sim.probes import ANY_ORDER, LeakageModel

MODEL = LeakageModel(
    "datapath",
    "bit flips in all flip-flops and memory, the register read ports, the ALU's operands and "
    "result, and the write-back and data buses",
    lambda signals: (*signals.flip_flops, *signals.wires),
    ideal_masks_to_order=ANY_ORDER,
)
