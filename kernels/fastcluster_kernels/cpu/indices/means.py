"""Mean distances from rows to their own cluster and to the nearest other: the choice of a way to find them."""

import numpy as np

from ...arrays import Array
from ...clusters import ClusterMeans, Clusters, MeanDistances
from ...metrics import Metric
from ..pairwise import pair_cost
from ..points import Points
from .pruned import Bounds, pruned_means
from .sorting import Sorted
from .symmetric import symmetric_means

_PROBES = 32
_FEW_SUMS = 1 << 20
_WORTH_A_PROBE = 1e7  # Cycles.
_SYMMETRIC_SHARE = 0.55  # What half of all pairs cost, with the extra sums.


def mean_distances(
    points: Points, metric: Metric, clusters: Clusters, centroids: ClusterMeans, queries: Array
) -> MeanDistances:
    """Bounds spare most pairs if clusters are many and distinct. If a few rows show otherwise, symmetry spares half."""
    n, d, data = len(points), points.n_features, Sorted.of(points, metric, clusters)
    bounds = Bounds.of(points, metric, centroids, data)
    sums_fit = len(clusters.sizes) <= max(min(d // 2, 64), 4, _FEW_SUMS // n)
    if sums_fit and len(queries) == n > 16 * _PROBES and n * n * pair_cost(metric, d) > _WORTH_A_PROBE:
        share = pruned_means(data, metric, bounds, np.arange(_PROBES) * n // _PROBES)[1]
        if share > _SYMMETRIC_SHARE:
            own, other = symmetric_means(data, metric, clusters)
            return MeanDistances(own[queries], other[queries])
    return pruned_means(data, metric, bounds, queries)[0]
