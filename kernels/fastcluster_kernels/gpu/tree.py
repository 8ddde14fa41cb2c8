"""The kd-tree of search.cuh, built on the device a level at a time."""

from typing import NamedTuple

import cupy
import numpy as np

from ..arrays import Array
from .device import Kernel
from .rows import Rows

MOST_FEATURES = 8
_LEAF = 16

_choose_axes, _sort_keys, _fit_ranges = (Kernel("tree.cu", name) for name in ("choose_axes", "sort_keys", "fit_ranges"))


class Tree(NamedTuple):
    points: Array
    order: Array
    boxes: Array
    n: int
    depth: int

    @classmethod
    def of(cls, rows: Rows) -> Tree:
        n, depth = rows.n, ((rows.n - 1) // _LEAF).bit_length()
        order, nodes, coordinates = cupy.arange(n, dtype=np.int32), cupy.empty(n, np.int32), cupy.empty(n)
        for level in range(depth):
            axes = cupy.empty(1 << level, np.int32)
            _choose_axes(len(axes), rows.listed(order), level, axes)
            _sort_keys(n, rows.listed(order), level, axes, nodes, coordinates)
            ascending = coordinates.argsort()  # CuPy's sorts are stable.
            order = order[ascending[nodes[ascending].argsort()]]
        points = rows.listed(order).in_float64()
        return cls(points, order, _ranges(points, depth), n, depth)

    def ranges(self, values: Array) -> Array:
        """Per node, the least and the greatest of a value per row. A negative value is none."""
        ordered = values[self.order].astype(np.float64)
        return _ranges(cupy.where(ordered < 0, np.nan, ordered).reshape(-1, 1), self.depth)


def _ranges(values: Array, depth: int) -> Array:
    n, d = values.shape
    ranges: Array = cupy.empty((2 << depth, d, 2))
    for level in range(depth, -1, -1):
        _fit_ranges(d << level, values, n, d, level, depth, ranges)
    return ranges
