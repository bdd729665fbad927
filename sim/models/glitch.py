"""Every net of `gates`, under any gate delays: the robust probing model."""

from leaklab.core.signals import NETS
from leaklab.sim.probes import LeakageModel

MODEL = LeakageModel(
    "glitch",
    "bit flips in all flip-flops, memory and buses, and every transition of every net of the "
    "synthesised core, with gate delays and their glitches",
    lambda signals: (*signals.flip_flops, *signals.wires, NETS),
    ideal_masks_to_order=0,  # the generator's own nets show the seed
    glitches=True,
)
