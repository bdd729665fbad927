"""Ibex in three configurations, its SoC, and the builds of both for Yosys and Verilator."""
