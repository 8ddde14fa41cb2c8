"""Passes that make a dense matrix of weights."""

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import kernel
from ..pool import claimed, items_of
from ..simd import at, load_first, maximum, minimum, store_first, where
from ..simd.functions import exponential

_LANES = 16
_SIDE = 64


def decay(distances: Array, rate: float) -> None:
    """Replace each float64 distance d by exp(−rate × d), or by 0 where that would be subnormal."""
    pool.run(_decay, len(distances), 4 * distances.size, distances, rate)


@kernel
def _decay(tickets: Array, distances: Array, rate: float) -> None:
    n = distances.shape[1]
    for i in claimed(tickets):
        for j in range(0, n, _LANES):
            power = load_first(distances, (i, j), _LANES, n - j) * -rate
            store_first(distances, (i, j), where(power < -708, 0, exponential(maximum(power, -708))), n - j)


def symmetrised(matrix: Array, unit: float) -> tuple[Array, float]:
    """The mean of a float64 matrix and its transpose, and the most that they differ by, both in some unit."""
    out = np.empty_like(matrix)
    return out, max(pool.run(_symmetrise, pool.blocks(len(out), _SIDE), 4 * out.size, matrix, unit, out))


@kernel
def _symmetrise(tickets: Array, matrix: Array, unit: float, out: Array) -> float:
    n, most = len(out), 0.0
    for block in claimed(tickets):
        for left in range(0, n, _SIDE):
            for i in items_of(block, _SIDE, n):
                for j in range(left, minimum(left + _SIDE, n)):
                    there, back = at(matrix, (i, j)) / unit, at(matrix, (j, i)) / unit
                    out[i, j], most = (there + back) / 2, maximum(most, abs(there - back))
    return most
