"""Mean distances from every row to every cluster, with each pair measured once for both its rows.

Clusters are cut into blocks, which meet in a round-robin tournament. The matches of a round share no block, so each
sum has one writer at a time, and a fixed order.
"""

import numpy as np

from ...arrays import Array
from ...clusters import Clusters, MeanDistances
from ...metrics import Metric
from .. import pool
from ..compiler import kernel
from ..pairwise import TILE_BYTES, pair_cost
from ..pool import claimed
from ..simd import allocate, convert, fma, load, minimum, on_stack, splat, store, total, zeros
from ..tile import DEPTH
from .sorting import MOST_LANES, Sorted, gather

_BLOCK = 384


def symmetric_means(data: Sorted, metric: Metric, clusters: Clusters) -> MeanDistances:
    """It holds a sum per row and cluster, so it is for few clusters."""
    (labels, sizes), n, d = clusters, len(data.places), data.rows.shape[1]
    owners = np.repeat(np.arange(len(sizes)), pool.blocks(sizes, _BLOCK))  # type: ignore[arg-type]
    cuts = [np.arange(start, start + size, _BLOCK) for start, size in zip(data.starts, sizes, strict=False)]
    edges, sums, blocks = np.concatenate([*cuts, [n]]), np.zeros((len(sizes), n)), np.arange(len(owners))
    cost = n * n * pair_cost(metric, d) / (2 * len(blocks))
    for turn in blocks:
        rivals = (turn - blocks) % len(blocks)
        matches = np.column_stack([blocks, rivals])[blocks <= rivals]
        matches = matches[np.argsort(-np.diff(edges)[matches].prod(axis=1))]  # The longest first.
        pool.run(_play, len(matches), cost, data, edges, owners, matches, sums)
    own = sums[labels, data.places] / np.maximum(sizes[labels] - 1, 1)
    sums[labels, data.places] = np.inf
    sums /= sizes[:, None]
    return MeanDistances(own, sums.min(axis=0)[data.places])


@kernel
def _play(tickets: Array, data: Sorted, edges: Array, owners: Array, matches: Array, sums: Array) -> None:
    """The home block goes in the lanes. `weights` is 0 in the lanes past its end."""
    rows, chunk = data.rows, data.chunk
    zero, lanes = zeros(rows.dtype, TILE_BYTES), TILE_BYTES // rows.itemsize
    panel = allocate(rows.dtype, (_BLOCK // lanes, rows.shape[1], lanes))
    found = on_stack(rows.dtype, DEPTH, MOST_LANES)
    listed, weights = allocate(np.int64, (_BLOCK,)), allocate(np.float64, (_BLOCK,))
    home_sums, away_sums = allocate(np.float64, (_BLOCK,)), allocate(np.float64, (chunk, lanes))
    for match in claimed(tickets):
        home, away = matches[match, 0], matches[match, 1]
        count, end = edges[home + 1] - edges[home], edges[away + 1]
        for lane in range(_BLOCK):
            listed[lane], weights[lane], home_sums[lane] = edges[home] + lane, lane < count, 0
        tiles = panel[: gather(rows, listed, count, panel)]
        for top in range(edges[away], end, chunk):
            height = minimum(chunk, end - top)
            for r in range(height):
                store(away_sums, (r, 0), splat(0.0, zero))
            for tile in range(len(tiles)):
                partial, weight = load(home_sums, tile * lanes, zero), load(weights, tile * lanes, zero)
                for first in range(0, height, DEPTH):
                    data.formula.distances(tiles[tile], rows, top + first, found, zero)
                    for r in range(first, minimum(first + DEPTH, height)):
                        distances = convert(load(found, (r - first, 0), zero), np.float64)
                        partial += distances
                        store(away_sums, (r, 0), fma(distances, weight, load(away_sums, (r, 0), zero)))
                store(home_sums, tile * lanes, partial)
            for r in range(height if home != away else 0):
                sums[owners[home], top + r] += total(load(away_sums, (r, 0), zero))
        for lane in range(count):
            sums[owners[away], edges[home] + lane] += home_sums[lane]
