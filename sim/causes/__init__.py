"""From a leaking sample or probe back to the instruction and the signal."""
