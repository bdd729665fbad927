"""Runs and judges stand-alone RTL, which has ports in place of a program."""
