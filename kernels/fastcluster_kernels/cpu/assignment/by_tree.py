"""Very many centres that fill few dimensions: a kd-tree of them beats scoring each."""

import numpy as np

from ...arrays import Array, Labels
from ...metrics import Metric
from .. import narrow, sieve
from ..neighbours.geometry import SKETCH
from ..neighbours.index import Index
from ..points import Points

_ROWS_AT_A_TIME = 1 << 18  # They get a tree too, so that neighbours search together.

TIED = 1 + 2.0**-40
"""Squared distances within this factor may differ only by rounding."""


def nearest_by_tree(points: Points, centres: Array) -> Labels:
    indexed = Points.of_centres(centres)
    return np.concatenate([_search(indexed, some) for some in points.runs(_ROWS_AT_A_TIME)])


def _search(indexed: Points, points: Points) -> Labels:
    """For some numbers of features a tree sums in another order than `rows` does, so it is not trusted with ties."""
    rounds_alike = not narrow.MOST_FEATURES < points.n_features <= SKETCH
    nearest, squared = Index(indexed, Metric("sqeuclidean"), points).nearest(1 if rounds_alike else 2)
    labels: Labels = nearest[:, 0].astype(np.int32)
    if not rounds_alike:
        labels[squared[:, 1] <= squared[:, 0] * TIED] = -1
    return sieve.completed(labels, points, indexed.rows.values)
