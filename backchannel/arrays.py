"""Names for the kinds of NumPy array that recur."""

import numpy as np
from numpy.typing import NDArray

ActNumbers = NDArray[np.uint16]
"""Positions in a vocabulary's acts."""
Bits = NDArray[np.int8]
"""Zeros and ones, such as observations and actions."""
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Keys = NDArray[np.uint64]
"""The keys of random streams."""
