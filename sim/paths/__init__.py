"""Keeps code that branches on randomness on the sliced engine, one path at a time."""
