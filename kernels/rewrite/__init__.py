"""Turns compiled code into protected code: the four builds, and the libraries of `harden`."""
