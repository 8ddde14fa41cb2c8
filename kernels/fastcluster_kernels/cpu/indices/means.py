"""Mean distances from rows to their own cluster and to the nearest other, by direct differences.

A row is measured against its own cluster and the one that looks nearest. Any other has to get past a lower bound.
Each row has a lane to itself and meets a cluster's rows in order, so its bits do not depend on its companions.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...clusters import Centroids, Clusters, MeanDistances
from ...metrics import Metric
from .. import pool
from ..compiler import inline, kernel
from ..formulas import Formula, formula_for
from ..pairwise import _TILE_BYTES, _float32_will_do, operand, pair_cost
from ..points import Points
from ..pool import claimed
from ..simd import Vector, allocate, at, convert, load, maximum, minimum, on_stack, splat, store, zeros
from ..tile import DEPTH

_MOST_LANES = _TILE_BYTES // 4
_PANEL_BYTES = 1 << 17
_MOST_QUERIES = 1024
_LONGEST_TASK = 1e9


class Sorted(NamedTuple):
    """Cluster c is `rows[starts[c] : starts[c + 1]]`. Spare rows fill the last tile, here and in `centres`.

    The mean distance from x to it is at least the distance from x to `centres[c]`, less `slacks[c]`.
    """

    rows: Array
    starts: Array
    centres: Array
    slacks: Array
    variances: Array


def mean_distances(
    points: Points, metric: Metric, clusters: Clusters, centroids: Centroids, queries: Array
) -> MeanDistances:
    (n, d), m, k = (len(points), points.n_features), len(queries), len(clusters.sizes)
    work = np.dtype(np.float32 if _float32_will_do(points, points, metric) else np.float64)
    order = np.argsort(clusters.labels.astype(np.min_scalar_type(k)), kind="stable")
    centres = Points.of(centroids.centres, None, points.extremes, spherical=False)
    data = Sorted(
        operand(points, metric).values.take(np.pad(order, (0, DEPTH), "edge"), axis=0).astype(work, copy=False),
        np.concatenate(([0], np.cumsum(clusters.sizes))),
        np.pad(operand(centres, metric).values, ((0, DEPTH), (0, 0)), "edge").astype(work),
        _slacks(metric, centroids, work),
        centroids.variances,
    )
    places = np.empty(n, np.int64)
    places[order] = np.arange(n)
    turns = np.argsort(places[queries])  # Rows of one cluster need much the same others.
    asked = queries[turns]

    lanes, row_cost = _TILE_BYTES // work.itemsize, n * pair_cost(metric, d)
    most = min(_MOST_QUERIES, _PANEL_BYTES / (d * work.itemsize), _LONGEST_TASK / row_cost, 2**20 / k)
    size = lanes * max(1, int(min(most, m / (4 * pool.threads_for(m * row_cost)))) // lanes)
    means, found = np.empty((2, m)), np.empty((2, m))
    formula = formula_for(metric, d)
    pool.run(
        _measure, pool.blocks(m, size), m * row_cost, data, formula, places[asked], clusters.labels[asked], size, means
    )
    found[:, turns] = means
    return MeanDistances(*found)


def _slacks(metric: Metric, centroids: Centroids, work: np.dtype[np.floating]) -> Array:
    if metric.name == "haversine":  # The triangle inequality. No arc is longer than its length on the flat map.
        return np.asarray(np.sqrt(centroids.variances) + 1e-14)
    if metric.name in ("hamming", "sqeuclidean") or metric.p < 1:
        return np.full(len(centroids.centres), np.inf)
    # A norm is convex, so by Jensen's inequality only the rounding of the mean is to be allowed for.
    return np.asarray(np.abs(centroids.centres).sum(axis=1) * np.finfo(work).eps)


@inline
def _gather(rows: Array, places: Array, listed: Array, count: int, panel: Array) -> None:
    """Put the listed queries in the lanes of the panel's tiles. The last one fills its tile."""
    _, d, lanes = panel.shape
    for tile in range((count + lanes - 1) // lanes):
        for lane in range(lanes):
            row = at(places, at(listed, minimum(tile * lanes + lane, count - 1))) * d
            for j in range(d):
                panel[tile, j, lane] = at(rows, row + j)


@inline
def _add_up(formula: Formula, panel: Array, rows: Array, begin: int, end: int, sums: Array, zero: Vector) -> None:
    """Sum each lane's distances to the rows from `begin` to `end`."""
    found = on_stack(rows.dtype, DEPTH, _MOST_LANES)
    for tile in range(len(panel)):
        store(sums, tile * len(zero), splat(0.0, zero))
    for first in range(begin, end, DEPTH):
        for tile in range(len(panel)):
            formula.distances(panel[tile], rows, first, found, zero)
            partial = zero
            for q in range(DEPTH):
                if first + q < end:
                    partial += load(found, (q, 0), zero)
            store(sums, tile * len(zero), load(sums, tile * len(zero), zero) + convert(partial, np.float64))


@kernel
def _measure(
    tickets: Array, data: Sorted, formula: Formula, places: Array, labels: Array, size: int, means: Array
) -> None:
    """Each task takes `size` queries, which lie at `places` among the sorted rows."""
    rows, starts, centres, slacks, variances = data
    k, zero, lanes = len(slacks), zeros(rows.dtype, _TILE_BYTES), _TILE_BYTES // rows.itemsize
    panel, sums = allocate(rows.dtype, (size // lanes, rows.shape[1], lanes)), allocate(np.float64, (size,))
    to_centres, found = allocate(rows.dtype, (k + DEPTH, size)), on_stack(rows.dtype, DEPTH, _MOST_LANES)
    listed, likeliest = allocate(np.int64, (size,)), allocate(np.int64, (size,))
    for block in claimed(tickets):
        top = block * size
        m = held = minimum(size, len(places) - top)
        asked, owners, own, other = places[top:], labels[top:], means[0, top:], means[1, top:]
        for q in range(m):
            listed[q], likeliest[q], sums[q], other[q] = q, -1, np.inf, np.inf
        _gather(rows, asked, listed, m, panel)
        for c in range(0, k, DEPTH):
            for tile in range((m + lanes - 1) // lanes):
                formula.distances(panel[tile], centres, c, found, zero)
                for r in range(DEPTH):
                    store(to_centres, (c + r, tile * lanes), load(found, (r, 0), zero))
        for c in range(k):
            for q in range(m):
                guess = at(to_centres, (c, q)) * at(to_centres, (c, q)) + at(variances, c)
                if guess < at(sums, q) and c != at(owners, q):
                    sums[q], likeliest[q] = guess, c

        for turn in range(2 * k):
            c, count = turn % k, 0
            for q in range(m):
                is_sure = c == at(owners, q) or c == at(likeliest, q)
                is_open = not at(to_centres, (c, q)) - at(slacks, c) >= at(other, q)
                listed[count] = q
                count += is_sure if turn < k else is_open and not is_sure
            if count:
                if not count == held == m:
                    _gather(rows, asked, listed, count, panel)
                held, members = count, starts[c + 1] - starts[c]
                _add_up(formula, panel[: (count + lanes - 1) // lanes], rows, starts[c], starts[c + 1], sums, zero)
                for lane in range(count):
                    q = listed[lane]
                    if c == owners[q]:
                        own[q] = sums[lane] / maximum(members - 1, 1)
                    else:
                        other[q] = minimum(other[q], sums[lane] / members)
