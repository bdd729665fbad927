"""Every net of `gates`, under any gate delays: the robust probing model."""

from leaklab.core.signals import NETS
from leaklab.sim.probes import LeakageModel

MODEL = LeakageModel(
    "glitch",
    "as gates, with delays: a net can show the old and new values of all flip-flops that reach it",
    lambda signals: (*signals.flip_flops, *signals.wires, NETS),
    ideal_masks_to_order=0,  # the generator's own nets show the seed
    glitches=True,
)
