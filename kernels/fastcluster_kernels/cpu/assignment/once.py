"""The nearest centre to each row, once: directly, through a tree of the centres, or through a sieve."""

from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array, Labels
from .. import pool, sieve
from ..compiler import kernel
from ..pool import claimed, items_of
from ..rows import Centres, Rows, SparseRows, as_exact
from ..simd import maximum, minimum
from .by_tree import nearest_by_tree, tree_pays

if TYPE_CHECKING:
    from ..points import Points

_SETTING_UP = 300_000  # Cycles, for a screen.
_BLOCK = 16


def nearest(points: Points, centres: Array, *, measured: bool) -> tuple[Labels, Array]:
    """The labels and, at least if `measured`, the squared distances."""
    n, cost = len(points), len(points) * len(centres) * points.direct_cost
    # Encoding wide centres for sparse rows can take longer than the distances themselves.
    if cost < _SETTING_UP + 2 * centres.size * isinstance(points.rows, SparseRows):
        found = np.empty(n, np.int32), np.empty(n)
        pool.run(_directly, pool.blocks(n, _BLOCK), cost, points.rows, as_exact(points.rows, centres), *found)
        return found
    if not tree_pays(points, len(centres)):
        return sieve.nearest(points, centres, measured=measured)[:2]
    labels = nearest_by_tree(points, centres)
    return labels, points.squared_distances(centres, labels) if measured else np.empty(0)


@kernel
def _directly(tickets: Array, rows: Rows, centres: Centres, labels: Array, squared: Array) -> None:
    for block in claimed(tickets):
        for i in items_of(block, _BLOCK, len(labels)):
            least, label = np.inf, 0
            for c in range(len(centres.values)):
                distance = rows.squared_distance(i, centres, c)
                least, label = minimum(distance, least), maximum(label, c * (distance < least))
            labels[i], squared[i] = label, least
