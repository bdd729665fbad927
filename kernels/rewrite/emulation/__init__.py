"""Runs a library on thousands of sharings at once, far faster than its RTL can."""
