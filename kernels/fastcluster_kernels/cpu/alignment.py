"""Arrays for kernels that read them a vector at a time."""

import math

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import Array

_CACHE_LINE = 64  # Bytes.


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """An array that starts on a cache line. Like any zeros, it takes no memory until it is written to."""
    size, itemsize = math.prod(shape), np.dtype(dtype).itemsize
    room = np.zeros(size + _CACHE_LINE // itemsize, dtype)
    return room[-room.ctypes.data % _CACHE_LINE // itemsize :][:size].reshape(shape)
