"""Flips in every flip-flop of the core, the memory word written, and both RAM buffers."""

from leaklab.sim.probes import ANY_ORDER, LeakageModel

MODEL = LeakageModel(
    "overwrite",
    "bit flips in every flip-flop of the core, the memory word written, and both RAM buffers",
    lambda signals: signals.flip_flops,
    ideal_masks_to_order=ANY_ORDER,
)
