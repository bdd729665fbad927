"""The flips of `datapath`, and those of every net of the synthesised core, with zero delay."""

from leaklab.sim.models import datapath
from leaklab.sim.probes import LeakageModel

MODEL = LeakageModel(
    "gates",
    "bit flips in all flip-flops, memory and buses, and at the output of every gate of the "
    "synthesised core, without glitches",
    datapath.MODEL.signals,
    every_net=True,
)
