"""Mean distances to clusters on the device: a thread sums one query's distances to a part of the points."""

from typing import TYPE_CHECKING

import cupy
import numpy as np

from ..arrays import Array
from ..clusters import ClusterMeans, Clusters, MeanDistances
from ..metrics import Metric
from . import search
from .products import Centred, Products
from .search import Gauge, all_pairs, parts_for, suits_products

if TYPE_CHECKING:
    from .points import Points

_MOST_SUMS = 1 << 24


def mean_distances(
    points: Points, metric: Metric, clusters: Clusters, centroids: ClusterMeans, queries: Array
) -> MeanDistances:
    """Points and queries are both taken a cluster at a time, so that the close pairs fall to few warps."""
    (labels, sizes), k, gauge = clusters, len(clusters.sizes), Gauge.of(metric, points.n_features)
    order, starts, places = clusters.sorted()
    turns, rows = np.argsort(places[queries]), points.rows.listed(order)
    centred = Centred.of(rows, points.origin) if suits_products(gauge, len(queries), len(points)) else None
    ends, counts, found = cupy.asarray(starts[1:], np.int64), cupy.asarray(sizes)[:, None], []
    parts = parts_for(len(queries), len(points))
    step = max(1, _MOST_SUMS // (parts * k))
    for first in range(0, len(queries), step):
        some = queries[turns[first : first + step]]
        asked, sums = points.rows.listed(some), cupy.zeros((parts, k, len(some)))
        space = Products(rows, centred, Centred.of(asked, points.origin)) if centred else all_pairs(rows, gauge)
        search.cluster_sums(space, gauge, asked, ends, sums, k, asked.n, parts=parts)
        sums, own = sums.sum(axis=0), (cupy.asarray(labels[some]), cupy.arange(asked.n))
        means = sums / counts
        means[own] = np.inf
        found.append(cupy.stack([sums[own], means.min(axis=0)]))
    totals, others = both = np.empty((2, len(queries)))
    both[:, turns] = cupy.concatenate(found, axis=1).get()
    return MeanDistances(totals / np.maximum(sizes[labels[queries]] - 1, 1), others)
