"""The form of the specialiser's tables. See native/graph.h."""

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint32]

CONSTANT, INPUT, AND, XOR = range(4)
"""A node is a row of its kind and two operands."""
