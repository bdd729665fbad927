"""Judges a repaired library on the RTL, round by round."""
