"""From sources to an image in memory, and back from its addresses to their lines."""
