"""Arrays on disk: NumPy's memory maps, Zarr, HDF5, and whatever else has a shape, chunks and slices."""

import mmap
from collections import deque
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from fastcluster_kernels.arrays import Array

from .local import Local

PART_BYTES = (1 << 24, 1 << 26)
"""The least and the most in a part. An array of less than one part is simply loaded."""

_PARTS = 64
_IN_USE = 2  # Parts: one is worked on while the next is read.


def is_stored(X: Any) -> bool:
    is_array = isinstance(getattr(X, "dtype", None), np.dtype) and len(getattr(X, "shape", ())) == 2
    return is_array and (_map_of(X) is not None if isinstance(X, np.ndarray) else hasattr(type(X), "chunks"))


def stored_parts(X: Any) -> Local | None:
    """Stretches of rows that cut no chunk in two, unless chunks are very tall. None if there would be only one."""
    n, row_bytes = X.shape[0], max(X.shape[1] * max(X.dtype.itemsize, 4), 1)
    size = max(1, int(np.clip(n * row_bytes // _PARTS, *PART_BYTES)) // row_bytes)
    height = (getattr(X, "chunks", None) or [1])[0]
    if isinstance(height, int) and height <= 16 * size:
        size = max(size // height, 1) * height
    if size >= n:
        return None
    read = _MapReader(X, size) if isinstance(X, np.ndarray) else lambda i: np.asarray(X[i * size : (i + 1) * size])
    return Local(read, np.diff([*range(0, n, size), n]), np.asarray(X[:1]), X)


def _map_of(X: Array) -> mmap.mmap | None:
    """A result of arithmetic on a memory map has its class, but is in memory."""
    base: Any = X if isinstance(X, np.memmap) else None
    while isinstance(base, np.ndarray):
        base = base.base
    return base if isinstance(base, mmap.mmap) else None


class _MapReader:
    """Gives views, whose pages it brings in, and hands the pages of earlier ones back to the system's cache."""

    def __init__(self, X: Any, size: int) -> None:
        self._X, self._size, self._in_use = np.asarray(X), size, deque[Array]()
        # Pages of a copy-on-write map may hold the only copy of the user's changes.
        self._map = _map_of(X) if X.mode != "c" and hasattr(mmap, "MADV_DONTNEED") else None

    def __call__(self, number: int) -> Array:
        if len(self._in_use) == _IN_USE:
            self._release(self._in_use.popleft())
        rows = self._X[number * self._size : (number + 1) * self._size]
        if not rows.flags.c_contiguous:
            copied = np.ascontiguousarray(rows)
            self._release(rows)
            return copied
        rows.reshape(-1).view(np.uint8)[:: mmap.PAGESIZE].max()
        self._in_use.append(rows)
        return rows

    def __del__(self) -> None:
        for rows in self._in_use:
            self._release(rows)

    def _release(self, rows: Array) -> None:
        if self._map is not None and not self._map.closed:
            low, high = np.subtract(byte_bounds(rows), np.frombuffer(self._map, np.uint8).ctypes.data).tolist()
            self._map.madvise(mmap.MADV_DONTNEED, low - low % mmap.PAGESIZE, high - low + low % mmap.PAGESIZE)
