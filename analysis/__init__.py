"""Accumulators that turn batches of traces into statistics."""
