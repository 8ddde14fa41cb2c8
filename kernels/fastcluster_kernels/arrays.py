"""Names for the array types in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.floating[Any]]
type Labels = NDArray[np.int32]
type Matrix = Any
"""A 2-D array-like or a SciPy sparse matrix."""
