"""Traces that count every transition of every net, under gate delays."""
