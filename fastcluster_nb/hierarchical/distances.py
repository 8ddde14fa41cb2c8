"""Distances among rows under any metric: in blocks, or for listed pairs."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse import issparse

from fastcluster_kernels import pairwise_distances
from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import backend, check_measurable, prepare
from fastcluster_kernels.hierarchies import check_lengths
from fastcluster_kernels.inputs import as_dense, check_magnitude
from fastcluster_kernels.placement import to_host

from ..memory import BLOCK_SIZE
from ..neighbourhoods import Measure
from ..neighbourhoods.blockwise import distances_to


class Rows:
    """Checked rows and their metric, which is not precomputed. `metric` is the engine's, if it can take them."""

    def __init__(self, X: Matrix, measure: Measure) -> None:
        if measure.metric == "correlation" and not issparse(X):
            X, measure = X - X.mean(axis=1, keepdims=True, dtype=np.float64), Measure("cosine", {})
        self.X, self.measure = X, measure
        self.metric = None if issparse(X) else measure.engine_metric()
        if self.metric:
            check_measurable(prepare(X, self.metric), self.metric)
        elif measure.metric != "nan_euclidean":
            check_magnitude(np.abs(X.data if issparse(X) else X).max(initial=0), "X", np.inf)

    def __len__(self) -> int:
        return int(self.X.shape[0])

    def to(self, columns: Array) -> Callable[[Array], Array]:
        """A function from some rows to their float64 distances to these."""
        measure = self.measure
        to_columns = distances_to(self.X[columns], measure.engine_metric() or measure.metric, measure.options)

        def distances(rows: Array) -> Array:
            block = np.ascontiguousarray(to_columns(self.X[rows]), np.float64)
            if not self.metric:
                block[rows[:, None] == columns] = 0
                check_lengths(block, len(self), f"the distances of the metric {measure.metric!r}")
            return block

        return distances

    def upper_blocks(self, order: Array) -> Iterator[tuple[int, int, Array]]:
        """Blocks (top, left, distances) that cover the upper triangle of the matrix of the rows in this order."""
        side = 1024 if self.metric or issparse(self.X) else 32 if callable(self.measure.metric) else 256
        for left in range(0, len(order), side):
            columns = order[left : left + side]
            if left:
                distances = self.to(columns)
                yield from ((top, left, distances(order[top : top + side])) for top in range(0, left, side))
            yield left, left, self._among(columns)

    def _among(self, rows: Array) -> Array:
        """Under one of the engine's metrics, each pair of these is measured once."""
        if not self.metric:
            return self.to(rows)(rows)
        points = prepare(self.X[rows].astype(np.float64), self.metric)
        return np.asarray(to_host(backend("pairwise_distances", points).pairwise(points, points, self.metric)))

    def between(self, pairs: Array) -> Array:
        """The distance within each pair of rows. Pairs with one first row are next to each other."""
        lengths, X, metric = np.empty(len(pairs)), self.X, self.metric
        if metric is None or metric.name == "haversine":
            for some in np.split(np.arange(len(pairs)), np.flatnonzero(np.diff(pairs[:, 0])) + 1):
                lengths[some] = self.to(pairs[some, 1])(pairs[some[:1], 0])[0]
            return lengths
        is_cosine, step = metric.name == "cosine", 1 + BLOCK_SIZE // X.shape[1]
        if is_cosine:
            X = prepare(X, metric).dense(np.arange(len(X)))
        for first in range(0, len(pairs), step):  # The other metrics depend on the difference alone.
            a, b = pairs[first : first + step].T
            gaps, name = np.subtract(X[a], X[b], dtype=np.float64), "sqeuclidean" if is_cosine else metric.name
            lengths[first : first + step] = pairwise_distances(np.zeros_like(gaps[:1]), gaps, name, p=metric.p)[0]
        return np.where(X.any(axis=1)[pairs].all(axis=1), lengths / 2, 1) if is_cosine else lengths


class Stored:
    """A square matrix of distances, of which only the upper triangle counts."""

    def __init__(self, X: Matrix) -> None:
        self.X = as_dense(X, "X").astype(np.float64, copy=False)
        if self.X.shape[0] != self.X.shape[1]:
            raise ValueError(f"Distance matrix should be square, got matrix of shape {self.X.shape}.")
        check_lengths(self.X, len(self.X), "precomputed distances")

    def __len__(self) -> int:
        return len(self.X)

    def to(self, columns: Array) -> Callable[[Array], Array]:
        return lambda rows: self.X[np.minimum.outer(rows, columns), np.maximum.outer(rows, columns)]

    def between(self, pairs: Array) -> Array:
        return np.asarray(self.X[pairs.min(axis=1), pairs.max(axis=1)])
