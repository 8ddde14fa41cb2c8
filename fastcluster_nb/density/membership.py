"""What HDBSCAN keeps of its rows, to place new ones among them and to find each cluster's centre."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.placement import to_host
from fastcluster_kernels.slices import in_slices

from ..neighbourhoods import Measure
from ..neighbourhoods.listed import Blocks
from ..validation import densified


class Members(NamedTuple):
    """The finite rows (None if precomputed) with their core distances and labels; per label, its least density."""

    measure: Measure
    rows: Matrix | None
    cores: Array
    labels: Array
    thresholds: Array
    min_samples: int
    alpha: float

    def predict(self, X: Matrix, model: object) -> Array:
        k = min(2 * self.min_samples, len(self.labels))
        neighbours, distances = map(to_host, self.measure.neighbourhoods(self.rows, X, owner=model).nearest(k))
        return in_slices(self._labels_beside, neighbours, distances, cycles=20 * k)

    def _labels_beside(self, neighbours: Array, distances: Array) -> Array:
        cores = distances[:, self.min_samples - 2, None] if self.min_samples > 1 else 0  # A row counts itself.
        reach = np.maximum(np.maximum(distances / self.alpha, cores), self.cores.take(neighbours))
        is_fitted = distances[:, 0] == 0
        best = np.arange(0, reach.size, reach.shape[1]) + np.where(is_fitted, 0, reach.argmin(axis=1))
        labels = self.labels.take(neighbours.take(best))
        with np.errstate(divide="ignore"):
            return np.where(is_fitted | (1 / reach.take(best) > np.append(self.thresholds, 0)[labels]), labels, -1)

    def centroids(self, weights: Array) -> Array:
        members = np.flatnonzero(self.labels >= 0)
        shares = csr_array((weights[members], (self.labels[members], members)), (len(self.thresholds), len(weights)))
        sums = shares @ to_host(self.rows)
        return np.asarray(densified(sums) / shares.sum(axis=1)[:, None])

    def medoids(self, weights: Array) -> Array:
        rows, order, chosen = to_host(self.rows), np.argsort(self.labels, kind="stable"), []
        for members in np.split(order, self.labels[order].searchsorted(np.arange(len(self.thresholds))))[1:]:
            distances = self.measure.listed(rows[members])
            assert isinstance(distances, Blocks)
            sums = [np.einsum("ij,j->i", block, weights[members]) for _, block in distances.blocks()]
            chosen.append(members[np.concatenate(sums).argmin()])
        medoids = rows[np.array(chosen, np.intp)]
        return np.asarray(densified(medoids), np.float64)
