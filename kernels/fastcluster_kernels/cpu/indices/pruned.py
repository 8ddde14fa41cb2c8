"""Mean distances to a row's own cluster, to the one that looks nearest, and to any that a bound leaves in doubt.

Each row has a lane to itself and meets a cluster's rows in order, so its bits do not depend on its companions.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...clusters import ClusterMeans, MeanDistances
from ...metrics import Metric
from .. import pool
from ..compiler import inline, kernel
from ..pairwise import TILE_BYTES, operand, pair_cost
from ..points import Points
from ..pool import claimed
from ..simd import Vector, allocate, at, convert, load, maximum, minimum, on_stack, store, zeros
from ..tile import DEPTH
from .products import Products
from .sorting import MOST_LANES, Sorted, gather, spared

_PANEL_BYTES = 1 << 21
_MOST_QUERIES = 512
_MOST_BOUNDS = 1 << 18
_LONGEST_TASK = 1e9
_GATHERING = 16  # Putting a query in a lane takes as long as measuring it against so many rows.


class Bounds(NamedTuple):
    """The mean distance from x to cluster c is at least the distance from x to `centres[c]`, less `slacks[c]`."""

    centres: Array
    slacks: Array
    variances: Array

    @classmethod
    def of(cls, points: Points, metric: Metric, centroids: ClusterMeans, data: Sorted) -> Bounds:
        centres, variances = centroids
        if metric.name == "haversine":  # The triangle inequality. No arc is longer than its length on the flat map.
            slacks = np.sqrt(variances) + 1e-14
        elif metric.name in ("hamming", "sqeuclidean") or metric.p < 1:
            slacks = np.full(len(centres), np.inf)
        else:  # A norm is convex, so by Jensen's inequality only the rounding of the mean is to be allowed for.
            slacks = np.abs(centres).sum(axis=1) * np.finfo(data.rows.dtype).eps
        rows = operand(Points.of(centres, None, points.extremes, spherical=False), metric).values
        if isinstance(data.formula, Products):
            rows = Products.extended(rows)
        return cls(spared(rows).astype(data.rows.dtype), slacks, variances)


def pruned_means(data: Sorted, metric: Metric, bounds: Bounds, queries: Array) -> tuple[MeanDistances, float]:
    """Also returns the share of all their pairs that the queries had to measure."""
    (rows, starts, places, *_), m, k = data, len(queries), len(bounds.slacks)
    turns = np.argsort(places[queries])  # Rows of one cluster need much the same others.
    asked = places[queries[turns]]
    owners = np.searchsorted(starts, asked, "right") - 1

    lanes, row_cost = TILE_BYTES // rows.itemsize, len(places) * pair_cost(metric, rows.shape[1])
    most = min(_MOST_QUERIES, _PANEL_BYTES / rows.strides[0], _LONGEST_TASK / row_cost, _MOST_BOUNDS / k)
    size = lanes * max(1, int(min(most, m / (4 * pool.threads_for(m * row_cost)))) // lanes)
    means, found = np.empty((2, m)), np.empty((2, m))
    pairs = pool.run(_measure, pool.blocks(m, size), m * row_cost, data, bounds, asked, owners, size, means)
    found[:, turns] = means
    return MeanDistances(*found), sum(pairs) / (m * len(places))


@inline
def _add_up(tiles: Array, data: Sorted, c: int, sums: Array, zero: Vector) -> None:
    """Sum each lane's distances to the rows of cluster c."""
    found, end = on_stack(tiles.dtype, DEPTH, MOST_LANES), data.starts[c + 1]
    for lane in range(len(tiles) * len(zero)):
        sums[lane] = 0
    for top in range(data.starts[c], end, data.chunk):
        for tile in range(len(tiles)):
            for first in range(top, minimum(top + data.chunk, end), DEPTH):
                data.formula.distances(tiles[tile], data.rows, first, found, zero)
                partial = zero
                for r in range(DEPTH):
                    if first + r < end:
                        partial += load(found, (r, 0), zero)
                store(sums, tile * len(zero), load(sums, tile * len(zero), zero) + convert(partial, np.float64))


@kernel
def _measure(
    tickets: Array, data: Sorted, bounds: Bounds, places: Array, labels: Array, size: int, means: Array
) -> int:
    """Each task takes `size` queries, which lie at `places` among the sorted rows. Returns the pairs measured."""
    rows, (centres, slacks, variances), n_pairs = data.rows, bounds, 0
    k, zero, lanes = len(slacks), zeros(rows.dtype, TILE_BYTES), TILE_BYTES // rows.itemsize
    panels, sums = allocate(rows.dtype, (2, size // lanes, rows.shape[1], lanes)), allocate(np.float64, (size,))
    to_centres, found = allocate(rows.dtype, (k + DEPTH, size)), on_stack(rows.dtype, DEPTH, MOST_LANES)
    lists = allocate(np.int64, (3, size))
    likeliest, listed, their_places = lists[0], lists[1], lists[2]
    for block in claimed(tickets):
        top = block * size
        m = minimum(size, len(places) - top)
        asked, owners, own, other = places[top:], labels[top:], means[0, top:], means[1, top:]
        tiles = panels[0][: gather(rows, asked, m, panels[0])]
        for c in range(0, k, DEPTH):
            for tile in range(len(tiles)):
                data.formula.distances(tiles[tile], centres, c, found, zero)
                for r in range(DEPTH):
                    store(to_centres, (c + r, tile * lanes), load(found, (r, 0), zero))
        for q in range(m):
            likeliest[q], sums[q], other[q] = -1, np.inf, np.inf
        for c in range(k):
            for q in range(m):
                mean_square = at(to_centres, (c, q)) * at(to_centres, (c, q)) + at(variances, c)
                if mean_square < at(sums, q) and c != at(owners, q):
                    sums[q], likeliest[q] = mean_square, c

        # Once round for the two clusters that a query is sure to need, and once for the rest.
        for turn in range(2 * k):
            c, count = turn % k, 0
            for q in range(m):
                is_sure = (c == at(owners, q)) | (c == at(likeliest, q))
                is_out = at(to_centres, (c, q)) - at(slacks, c) >= at(other, q)
                listed[count], their_places[count] = q, at(asked, q)
                count += is_sure if turn < k else not (is_sure | is_out)
            if count:
                members = data.starts[c + 1] - data.starts[c]
                height = members + -members % DEPTH
                takes_all = count * (height + _GATHERING) >= m * height
                some = tiles if takes_all else panels[1][: gather(rows, their_places, count, panels[1])]
                _add_up(some, data, c, sums, zero)
                n_pairs += count * members
                for place in range(count):
                    q = listed[place]
                    lane = q if takes_all else place
                    if c == owners[q]:
                        own[q] = sums[lane] / maximum(members - 1, 1)
                    else:
                        other[q] = minimum(other[q], sums[lane] / members)
    return n_pairs
