"""Leakage tests: their designs, statistics, thresholds and verdicts."""
