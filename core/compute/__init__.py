"""Compute extensions: how one is described, and the RTL that puts it into Ibex."""
