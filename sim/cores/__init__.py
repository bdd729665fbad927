"""Described cores: their self-test, and what the lab learns of their pipelines."""
