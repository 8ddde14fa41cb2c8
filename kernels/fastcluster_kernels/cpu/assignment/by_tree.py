"""Very many centres in few dimensions: a kd-tree of them beats scoring each."""

from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array, Labels
from ...metrics import Metric
from ..scan import extremes

if TYPE_CHECKING:
    from ..points import Points

_FEWEST_ROWS = 4096
_ROWS_AT_A_TIME = 1 << 18  # They get a tree too, so that neighbours search together.


def tree_pays(points: Points, k: int) -> bool:
    """Between narrow rows, a tree's distances also round as those of `rows` do."""
    return points.is_narrow and len(points) >= _FEWEST_ROWS and k > 500 * 1.5**points.n_features


def nearest_by_tree(points: Points, centres: Array) -> Labels:
    from ..neighbours.index import Index  # It is built on `Points`, as they are on this package.

    indexed, labels = points.of(centres, None, extremes(centres), spherical=False), np.empty(len(points), np.int32)
    for first in range(0, len(points), _ROWS_AT_A_TIME):
        some = slice(first, first + _ROWS_AT_A_TIME)
        queries = points.of(points.rows.values[some], None, points.extremes, spherical=False)
        labels[some] = Index(indexed, Metric("sqeuclidean"), queries, direct=True).nearest(1)[0][:, 0]
    return labels
