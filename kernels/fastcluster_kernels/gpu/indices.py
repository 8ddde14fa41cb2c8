"""Mean distances to clusters on the device: a thread sums one query's distances to a part of the points."""

from typing import TYPE_CHECKING

import cupy
import numpy as np

from ..arrays import Array
from ..clusters import ClusterMeans, Clusters, MeanDistances
from ..metrics import Metric
from . import search
from .search import Gauge, all_pairs, parts_for

if TYPE_CHECKING:
    from .points import Points

_MOST_SUMS = 1 << 24


def mean_distances(
    points: Points, metric: Metric, clusters: Clusters, centroids: ClusterMeans, queries: Array
) -> MeanDistances:
    """Were every point at 0 from its medoid, and without a second, a swap would cost each cluster just these sums."""
    (labels, sizes), k, gauge = clusters, len(clusters.sizes), Gauge.of(metric, points.n_features)
    slots, nearest = cupy.zeros((len(points), 2), np.int64), cupy.zeros((len(points), 2))
    slots[:, 0], nearest[:, 1] = cupy.asarray(labels), np.inf
    space, counts, found = all_pairs(points.rows, gauge), cupy.asarray(sizes)[:, None], []
    parts = parts_for(len(queries), len(points))
    step = max(1, _MOST_SUMS // (parts * (k + 1)))
    for first in range(0, len(queries), step):
        asked = points.rows.listed(queries[first : first + step])
        sums = cupy.zeros((parts, k + 1, asked.n))
        search.swaps(space, gauge, asked, slots, nearest, sums, k, asked.n, parts=parts)
        sums, own = sums.sum(axis=0)[:k], (cupy.asarray(labels[queries[first : first + step]]), cupy.arange(asked.n))
        means = sums / counts
        means[own] = np.inf
        found.append(cupy.stack([sums[own], means.min(axis=0)]))
    totals, others = cupy.concatenate(found, axis=1).get()
    return MeanDistances(totals / np.maximum(sizes[labels[queries]] - 1, 1), others)
