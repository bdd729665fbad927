"""Reads a stand-alone design as it is written: RTL, or a netlist with its cells."""
