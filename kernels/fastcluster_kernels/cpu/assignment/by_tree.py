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

    indexed, metric = points.of(centres, None, extremes(centres), spherical=False), Metric("sqeuclidean")
    found = (Index(indexed, metric, some, direct=True).nearest(1)[0] for some in points.runs(_ROWS_AT_A_TIME))
    return np.concatenate([nearest[:, 0].astype(np.int32) for nearest in found])
