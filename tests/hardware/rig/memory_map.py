"""The testbench's address space. Everything but FAULTY is memory."""

IMAGE_BASE = 0x0010_0000
RESET_VECTOR = IMAGE_BASE + 0x80
FAULTY = range(0x4000_0000, 0x5000_0000)
HALT = 0x8000_0000
"""The first write here that is not zero ends the run."""


def untouched_word(address):
    """Not zero, so that a missing clear shows."""
    return (address * 0x9E37_79B1 + 0x7F4A_7C15) & 0xFFFF_FFFF
