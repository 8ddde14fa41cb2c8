"""Rows of a few features, a row per lane in float64. Among a few centres, measuring them costs less than screening.

With so few features, the sums round as those of `rows` do.
"""

import numpy as np

from ..arrays import Array
from .compiler import inline
from .queues import Batch
from .rows import Rows
from .simd import LANES, Vector, at, convert, load, splat, store
from .tile import WIDTH

MOST_FEATURES = 7


def cost(d: int, k: int) -> float:
    """The rough cycles to measure a row against k centres."""
    return 2 + 1.5 * d + k * (2 + 2 * d) / LANES


@inline
def gather(rows: Rows, batch: Batch, d: int, columns: Array) -> None:
    """Put coordinate j of the batch's rows in line j."""
    for j in range(d):
        store(columns, j * WIDTH, convert(batch.coordinates(rows.values, d, j), np.float64))


@inline
def squared_distances(columns: Array, centres: Array, c: int) -> Vector:
    d, squares = centres.shape[1], splat(0.0, WIDTH)
    for j in range(d):
        gaps = load(columns, j * WIDTH, WIDTH) - at(centres, c * d + j)
        squares += gaps * gaps
    return squares
