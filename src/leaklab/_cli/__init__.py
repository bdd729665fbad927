"""The `leaklab` command: a thin layer over the workflows."""
