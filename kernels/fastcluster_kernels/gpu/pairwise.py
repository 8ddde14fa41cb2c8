"""All distances between two sets of rows, and the least per row, by direct differences in float64."""

from typing import TYPE_CHECKING

import cupy
import numpy as np
from numpy.typing import DTypeLike

from ..arrays import Array, Labels
from ..metrics import Metric
from .rows import Rows, output
from .search import Gauge, all_pairs, fill, least, parts_for

if TYPE_CHECKING:
    from .points import Points


def pairwise(X: Points, Y: Points, metric: Metric) -> Array:
    gauge = Gauge.of(metric, X.n_features)
    return matrix(X.rows, Y.rows, gauge, np.result_type(X.dtype, Y.dtype), same_rows=X is Y)


def matrix(X: Rows, Y: Rows, gauge: Gauge, dtype: DTypeLike = np.float64, *, same_rows: bool = False) -> Array:
    """Threads go along its rows, so that their writes coalesce, unless those are short."""
    out: Array = cupy.empty((X.n, Y.n), dtype)
    queries, points, strides = (Y, X, (1, Y.n)) if min(X.n, 64) <= Y.n else (X, Y, (Y.n, 1))
    space = all_pairs(points, gauge, same_rows=same_rows)
    fill(space, gauge, queries, output(out), *strides, parts=parts_for(queries.n, points.n))
    return out


def least_distances(X: Points, centres: Points, metric: Metric) -> tuple[Labels, Array]:
    labels, distances, gauge = cupy.empty(len(X), np.int32), cupy.empty(len(X)), Gauge.of(metric, X.n_features)
    least(all_pairs(centres.rows, gauge), gauge, X.rows, labels, distances)
    return labels, distances
