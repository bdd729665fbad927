// Pragmas that make a source's own random functions weak. See compile/generator.py.
LEAKLAB_WEAK
