"""Mean distances to clusters, from rows of a matrix of distances."""

import numpy as np

from ...arrays import Array
from ...clusters import Clusters, MeanDistances
from .. import pool
from ..compiler import kernel
from ..pool import claimed
from ..rows import read_only
from ..simd import allocate, at, convert, least, load, lookup, maximum, minimum, splat, store

_SIDE_BY_SIDE = 4


def means_of_stored(matrix: Array, lines: Array, clusters: Clusters, queries: Array) -> MeanDistances:
    """Row `lines[q]` of a C-ordered matrix has the distances from `queries[q]` to all. Its own is ignored."""
    found = MeanDistances(np.empty(len(queries)), np.empty(len(queries)))
    n_blocks, cost = pool.blocks(len(queries), _SIDE_BY_SIDE), 2 * len(queries) * matrix.shape[1]
    lowest = np.min(pool.run(_reduce, n_blocks, cost, read_only(matrix), lines, clusters, queries, found))
    if np.isnan(lowest):
        raise ValueError("The distances contain NaN or infinity, or are too large to add up.")
    if lowest < 0:
        raise ValueError("Negative values in data passed as precomputed distances.")
    return found


@kernel
def _reduce(
    tickets: Array, matrix: Array, lines: Array, clusters: Clusters, queries: Array, found: MeanDistances
) -> float:
    """Takes a row per lane. Returns NaN if a sum is not finite, and a negative number if a distance is one."""
    (labels, sizes), n, m = clusters, matrix.shape[1], len(queries)
    sums, zero = allocate(np.float64, (len(sizes), _SIDE_BY_SIDE)), splat(0.0, _SIDE_BY_SIDE)
    starts, lowest, is_finite = allocate(np.int64, (_SIDE_BY_SIDE,)), zero, True
    for block in claimed(tickets):
        first = block * _SIDE_BY_SIDE
        for lane in range(_SIDE_BY_SIDE):
            starts[lane] = lines[minimum(first + lane, m - 1)] * n
        for c in range(len(sizes)):
            store(sums, (c, 0), zero)
        offsets = load(starts, 0, _SIDE_BY_SIDE)
        for j in range(n):
            distances, place = convert(lookup(matrix, j, offsets), np.float64), at(labels, j) * _SIDE_BY_SIDE
            store(sums, place, load(sums, place, zero) + distances)
            lowest = minimum(lowest, distances)
        for q in range(first, minimum(first + _SIDE_BY_SIDE, m)):
            own, nearest = labels[queries[q]], np.inf
            found.own[q] = (sums[own, q - first] - matrix[lines[q], queries[q]]) / maximum(sizes[own] - 1, 1)
            for c in range(len(sizes)):
                mean = sums[c, q - first] / sizes[c]
                is_finite &= mean < np.inf
                if c != own:
                    nearest = minimum(nearest, mean)
            found.other[q] = nearest
    return float(least(lowest)) if is_finite else np.nan
