"""Trace sources that measure a board. None is implemented yet: every trace is simulated."""
