"""The points that medoids are chosen from: rows under a metric, or a matrix of their distances."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from fastcluster_kernels import assign, pairwise_distances
from fastcluster_kernels.arrays import Array, Labels, Matrix
from fastcluster_kernels.distances import nearest_labels
from fastcluster_kernels.inputs import check_magnitude
from fastcluster_kernels.medoids import Medoids, medoids
from fastcluster_kernels.placement import like, take_rows, to_host

from ..memory import check_room
from ..neighbourhoods import Measure
from ..neighbourhoods.choice import check_distances
from ..validation import densified


class Solution(NamedTuple):
    rows: Array
    cost: float
    n_iter: int
    converged: bool


class Dissimilarities:
    """If the measure is precomputed, X has a row per point and a column per possible medoid."""

    def __init__(self, X: Matrix, measure: Measure) -> None:
        self._X, self._measure = X, measure
        self._metric = None if issparse(X) else measure.engine_metric()

    def __len__(self) -> int:
        return int(self._X.shape[0])

    def among(self, rows: Array) -> Dissimilarities:
        if self._measure.is_precomputed:
            return Dissimilarities(self._X[like(self._X, np.ix_(rows, rows))], self._measure)
        return Dissimilarities(take_rows(self._X, rows), self._measure)

    def eligible(self) -> Array:
        """The rows that may be medoids. Under cosine a zero row may not: it is as far from one medoid as from any."""
        if self._measure.metric == "cosine":
            return np.flatnonzero((self._X != 0).sum(axis=1) if issparse(self._X) else to_host(self._X.any(axis=1)))
        return np.arange(len(self))

    def medoids(self, k: int) -> Medoids:
        """Only what the engine cannot compute as it goes needs all its distances at once."""
        if self._metric or self._measure.is_precomputed:
            return medoids(self._X, self._metric, k)
        what = f"KMedoids with {'sparse rows' if issparse(self._X) else 'this metric'} stores all distances, which"
        check_room(8 * len(self) ** 2, what, "Use method='clara', or dense rows and one of the engine's metrics.")
        return medoids(self.to(self._X), None, k)

    def nearest(self, medoids: Matrix) -> tuple[Labels, Array]:
        """Each point's nearest medoid, the first of equals, and the distance to it in float64."""
        if self._metric:
            return assign(self._X, densified(medoids).astype(np.float64), self._metric.name, p=self._metric.p)
        distances = self.to(medoids)
        return distances.argmin(axis=1).astype(np.int32), distances.min(axis=1).astype(np.float64)

    def labels(self, medoids: Matrix) -> Labels:
        """As `nearest`, without the distances."""
        if self._metric:
            return nearest_labels(self._X, densified(medoids).astype(np.float64), self._metric)
        return self.nearest(medoids)[0]

    def to(self, medoids: Matrix) -> Array:
        """All the distances to medoids, which are in the form that `take` gives."""
        if self._metric:
            return pairwise_distances(self._X, densified(medoids), self._metric.name, p=self._metric.p)
        if self._measure.is_precomputed:
            distances: Array = self._X[:, like(self._X, medoids)]
            check_distances(distances, square=False)
            check_magnitude(float(distances.max()), "X", np.inf)
            return distances
        return self._measure.matrix(medoids, self._X)

    def take(self, rows: Array) -> Matrix:
        """Some points as medoids: their rows of X, on the host, or, if distances are precomputed, their numbers."""
        return rows if self._measure.is_precomputed else to_host(take_rows(self._X, rows))
