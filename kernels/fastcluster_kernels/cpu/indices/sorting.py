"""Dense rows in the order of their clusters, and moving some of them into the lanes of a panel."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...clusters import Clusters
from ...metrics import Metric
from ..compiler import inline
from ..formulas import Formula, formula_for
from ..pairwise import TILE_BYTES, float32_will_do, operand
from ..points import Points
from ..simd import at, minimum
from ..tile import DEPTH
from .products import Products

MOST_LANES = TILE_BYTES // 4

_CHUNK_BYTES = 1 << 17


class Sorted(NamedTuple):
    """Cluster c is `rows[starts[c] : starts[c + 1]]`, and row i of the input lies at `places[i]`.

    Spare rows fill the last tile. A `chunk` of rows stays in the cache while a panel's tiles pass over it.
    """

    rows: Array
    starts: Array
    places: Array
    chunk: int
    formula: Formula | Products

    @classmethod
    def of(cls, points: Points, metric: Metric, clusters: Clusters) -> Sorted:
        work = np.float32 if float32_will_do(points, points, metric) else np.float64
        order, starts, places = clusters.sorted()
        products = Products.where_they_pay(points, metric) if work == np.float64 else None
        values, order = operand(points, metric).values, spared(order)
        rows = np.empty((len(order), values.shape[1] + bool(products)), work)
        step = _CHUNK_BYTES // rows.strides[0] + 1
        for first in range(0, len(order), step):
            some = values.take(order[first : first + step], axis=0)
            rows[first : first + step] = products.extended(some) if products else some
        chunk = DEPTH * max(2, min(64, step // DEPTH))
        return cls(rows, starts, places, chunk, products or formula_for(metric, points.n_features))


def spared(values: Array) -> Array:
    """With a tile's depth of rows to spare."""
    return np.concatenate([values, values[-1:].repeat(DEPTH, axis=0)])


@inline
def gather(rows: Array, listed: Array, count: int, panel: Array) -> int:
    """Put the listed rows in the lanes of a panel, and count the tiles in use. The last row fills its tile."""
    _, d, lanes = panel.shape
    n_tiles = (count + lanes - 1) // lanes
    for tile in range(n_tiles):
        for lane in range(lanes):
            row = at(listed, minimum(tile * lanes + lane, count - 1)) * d
            for j in range(d):
                panel[tile, j, lane] = at(rows, row + j)
    return int(n_tiles)
