"""The flips of `datapath`, and those of every net of the synthesised core, with zero delay."""

from leaklab.core.signals import NETS
from leaklab.sim.probes import LeakageModel

MODEL = LeakageModel(
    "gates",
    "bit flips in all flip-flops, memory and buses, and at the output of every gate of the "
    "synthesised core, without glitches",
    lambda signals: (*signals.flip_flops, *signals.wires, NETS),
    ideal_masks_to_order=1,  # a second probe, inside the generator, would give masks away
)
