"""Kernels: their manifests, the harness around them, compiling, and the rewriter."""
