"""A kernel's sources as one library: lifted from objects, guarded, and written as assembly."""
