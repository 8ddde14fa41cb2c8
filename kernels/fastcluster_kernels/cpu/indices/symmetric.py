"""Mean distances from every row to every cluster, with each pair measured once for both its rows.

The sorted rows are cut into blocks, which meet in a round-robin tournament. The matches of a round share no block, so
each sum has one writer at a time, and a fixed order.
"""

import numpy as np

from ...arrays import Array
from ...clusters import Clusters, MeanDistances
from ...metrics import Metric
from .. import pool
from ..compiler import kernel
from ..pairwise import TILE_BYTES, pair_cost
from ..pool import claimed
from ..simd import allocate, at, convert, load, minimum, on_stack, splat, store, total, zeros
from ..tile import DEPTH
from .sorting import MOST_LANES, Sorted, gather

_UNIT = DEPTH * MOST_LANES  # Blocks are whole tiles both ways.
_LONGEST_BLOCK = 384


def symmetric_means(data: Sorted, metric: Metric, clusters: Clusters) -> MeanDistances:
    """It holds a sum per row and cluster, so it is for few clusters or few rows."""
    (labels, sizes), n, d = clusters, len(data.places), data.rows.shape[1]
    size = min(_LONGEST_BLOCK, _UNIT * pool.blocks(n, 16 * _UNIT))
    owners, blocks = np.repeat(np.arange(len(sizes)), sizes), np.arange(pool.blocks(n, size))
    sums, cost = np.zeros((len(sizes), n + MOST_LANES)), n * size * pair_cost(metric, d) / 2
    for turn in blocks:
        rivals = (turn - blocks) % len(blocks)
        matches = np.column_stack([blocks, rivals])[blocks <= rivals]
        pool.run(_play, len(matches), cost, data, owners, matches, size, sums)
    own = sums[labels, data.places] / np.maximum(sizes[labels] - 1, 1)
    sums[labels, data.places] = np.inf
    sums /= sizes[:, None]
    return MeanDistances(own, sums.min(axis=0)[data.places])


@kernel
def _play(tickets: Array, data: Sorted, owners: Array, matches: Array, size: int, sums: Array) -> None:
    """The home block goes in the lanes. It is whole unless it meets itself, and then only its lanes get sums."""
    rows, chunk, n = data.rows, data.chunk, len(owners)
    zero, lanes = zeros(rows.dtype, TILE_BYTES), TILE_BYTES // rows.itemsize
    panel, found = allocate(rows.dtype, (size // lanes, rows.shape[1], lanes)), on_stack(rows.dtype, DEPTH, MOST_LANES)
    listed, away_sums = allocate(np.int64, (size,)), allocate(np.float64, (chunk, lanes))
    for r in range(chunk):
        store(away_sums, (r, 0), splat(0.0, zero))
    for match in claimed(tickets):
        home, away = matches[match, 0] * size, matches[match, 1] * size
        for lane in range(size):
            listed[lane] = home + lane
        tiles, end = panel[: gather(rows, listed, minimum(size, n - home), panel)], minimum(away + size, n)
        for top in range(away, end, chunk):
            height = minimum(chunk, end - top)
            for tile in range(len(tiles)):
                left = home + tile * lanes
                is_pure = home != away and at(owners, left) == at(owners, left + lanes - 1)
                for first in range(0, height, DEPTH):
                    data.formula.distances(tiles[tile], rows, top + first, found, zero)
                    for r in range(first, minimum(first + DEPTH, height)):
                        distances = convert(load(found, (r - first, 0), zero), np.float64)
                        place = at(owners, top + r), left
                        store(sums, place, load(sums, place, zero) + distances)
                        if is_pure:
                            store(away_sums, (r, 0), load(away_sums, (r, 0), zero) + distances)
                        elif home != away:
                            for lane in range(lanes):
                                sums[at(owners, left + lane), top + r] += at(found, (r - first, lane))
                # Lanes are added up once per run of tiles of one cluster.
                if is_pure and (tile + 1 == len(tiles) or at(owners, left + 2 * lanes - 1) != at(owners, left)):
                    for r in range(height):
                        sums[at(owners, left), top + r] += total(load(away_sums, (r, 0), zero))
                        store(away_sums, (r, 0), splat(0.0, zero))
