"""Accumulators that turn batches of traces into statistics, and merge in any order."""
