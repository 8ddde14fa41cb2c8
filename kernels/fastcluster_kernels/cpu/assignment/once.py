"""The nearest centre to each row, once: in lanes, directly, through a sieve, or by skipping most of many centres."""

from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array, Labels
from .. import narrow, pool, sieve
from ..compiler import kernel
from ..pool import claimed, items_of
from ..queues import batch_from
from ..rows import Centres, DenseRows, Rows, SparseRows, as_exact, read_only
from ..simd import allocate, convert, maximum, minimum, splat, store_first, where
from ..tile import WIDTH

if TYPE_CHECKING:
    from ..points import Points

_SETTING_UP = 300_000  # Cycles, for a screen.
_SIEVING = 28  # The cycles that a narrow row takes in the sieve, at least.
_MANY = 300  # Centres. Among fewer, too few can be skipped.
_BLOCK, _LONG_BLOCK = 16, 2048


def nearest(points: Points, centres: Array, *, measured: bool) -> tuple[Labels, Array]:
    """The labels and, at least if `measured`, the squared distances."""
    n, cost = len(points), len(points) * len(centres) * points.direct_cost
    if points.is_narrow and (row_cost := narrow.cost(points.n_features, len(centres))) < _SIEVING + _SETTING_UP / n:
        found = np.empty(n, np.int32), np.empty(n * measured)
        pool.run(_in_lanes, pool.blocks(n, _LONG_BLOCK), n * row_cost, points.rows, read_only(centres), *found)
        return found
    # Encoding wide centres for sparse rows can take longer than the distances themselves.
    if cost < _SETTING_UP + 2 * centres.size * isinstance(points.rows, SparseRows):
        found = np.empty(n, np.int32), np.empty(n)
        pool.run(_directly, pool.blocks(n, _BLOCK), cost, points.rows, as_exact(points.rows, centres), *found)
        return found
    if len(centres) >= _MANY and isinstance(points.rows, DenseRows):
        from .many import nearest_of_many  # It is built on `Points`, as they are on this package.

        if (labels := nearest_of_many(points, centres)) is not None:
            return labels, points.squared_distances(centres, labels) if measured else np.empty(0)
    return sieve.nearest(points, centres, measured=measured)[:2]


@kernel
def _in_lanes(tickets: Array, rows: Rows, centres: Array, labels: Array, squared: Array) -> None:
    n, d = len(labels), centres.shape[1]
    queue, columns = allocate(np.uint32, (2 * WIDTH,)), allocate(np.float64, (d, WIDTH))
    for block in claimed(tickets):
        for begin in items_of(block, _LONG_BLOCK, n, WIDTH):
            narrow.gather(rows, batch_from(begin, n, queue), d, columns)
            least, label = splat(np.inf, WIDTH), splat(0.0, WIDTH)
            for c in range(len(centres)):
                distances = narrow.squared_distances(columns, centres, c)
                least, label = minimum(distances, least), where(distances < least, c, label)
            store_first(labels, begin, convert(label, np.int32), n - begin)
            if len(squared):
                store_first(squared, begin, least, n - begin)


@kernel
def _directly(tickets: Array, rows: Rows, centres: Centres, labels: Array, squared: Array) -> None:
    for block in claimed(tickets):
        for i in items_of(block, _BLOCK, len(labels)):
            least, label = np.inf, 0
            for c in range(len(centres.values)):
                distance = rows.squared_distance(i, centres, c)
                least, label = minimum(distance, least), maximum(label, c * (distance < least))
            labels[i], squared[i] = label, least
