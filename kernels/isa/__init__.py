"""The instruction set, and a table for each extension."""
