"""Turns compiled code into protected code: the builds, and the libraries of `harden`."""
