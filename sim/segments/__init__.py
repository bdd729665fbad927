"""The sliced engine for long kernels, which holds one segment of the circuit at a time."""
