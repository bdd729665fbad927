"""The Hamming weight of what each instruction writes: is the masking sound as compiled?"""

from leaklab.sim.probes import ANY_ORDER, LeakageModel, Measure

MODEL = LeakageModel(
    "values",
    "the Hamming weight of each value that an instruction writes to a register or to memory",
    lambda signals: (*signals.results, *signals.state),
    Measure.VALUES,
    ideal_masks_to_order=ANY_ORDER,
)
