"""What the hardware tests run on: a testbench, a model to compare it with, and programs."""
