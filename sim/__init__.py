"""Leakage models, and the two engines that turn a kernel's image into traces."""
