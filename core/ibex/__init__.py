"""Ibex, as the lab builds it: its sources, and what its signals are."""
