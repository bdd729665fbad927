"""Trace sets on disk. Each format has one file in `formats`."""

from leaklab._files.contents import Writer
from leaklab._files.growing import GrowingSet
from leaklab._files.reading import open_set
from leaklab._files.trace_set import TraceSet
from leaklab._files.writers import require_room, writing

__all__ = ["GrowingSet", "TraceSet", "Writer", "open_set", "require_room", "writing"]
