"""Predicts where shares meet in a library, and parts them."""
