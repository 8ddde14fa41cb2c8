"""Float64 distances from a block of rows to all of a data set, under any metric."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.spatial.distance import cdist
from sklearn import metrics

from fastcluster_kernels import pairwise_distances
from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.density import Compressed, sparse_gaps
from fastcluster_kernels.dispatch import backend, prepare
from fastcluster_kernels.inputs import check_resolution
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.placement import to_host

from ..memory import BLOCK_SIZE
from ..validation import densified

BOOLEAN_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")


def distances_to(
    X: Matrix, metric: Metric | str | Callable[..., float], options: dict[str, Any]
) -> Callable[[Matrix], Array]:
    """`metric` is one of the engine's, or a name or callable to pass on with its `options`."""
    if isinstance(metric, Metric) and not issparse(X):
        engine = backend("pairwise_distances", points := prepare(X, metric))
        return lambda rows: to_host(
            engine.pairwise(prepare(densified(rows).astype(np.float64), metric), points, metric)
        )
    if isinstance(metric, Metric):
        check_resolution(prepare(X, metric if metric.is_euclidean else Metric("cosine")).extremes.greatest)
        if metric.is_euclidean or metric.name == "manhattan":
            return _SparseDistances(X, metric)
        return partial(_in_pieces, _tidy(X), partial(pairwise_distances, metric=metric.name, p=metric.p))
    if metric == "nan_euclidean" or (issparse(X) and callable(metric)):
        return partial(metrics.pairwise_distances, Y=X, metric=metric, **options)
    if issparse(X):
        return partial(_in_pieces, _tidy(X), lambda a, b: distances_to(b, metric, options)(a))
    X = X.astype(bool if metric in BOOLEAN_METRICS else np.float64, copy=False)
    return lambda rows: cdist(densified(rows).astype(X.dtype), X, metric, **options)


def _tidy(rows: Matrix) -> Matrix:
    tidy = csr_array(rows, dtype=np.float64, copy=True)
    tidy.sum_duplicates()
    return tidy


def _in_pieces(X: Matrix, between: Callable[[Array, Array], Array], rows: Matrix) -> Array:
    """Sparse rows, made dense a few at a time."""
    step = max(1, BLOCK_SIZE // X.shape[1])
    theirs, ours = ([part[i : i + step] for i in range(0, part.shape[0], step)] for part in (X, _tidy(rows)))
    return np.block([[between(a.toarray(), b.toarray()) for b in theirs] for a in ours])


class _SparseDistances:
    """Euclidean, cosine or Manhattan distances, in time that follows the columns that rows share."""

    def __init__(self, X: Matrix, metric: Metric) -> None:
        self._metric = metric
        rows, sizes = self._with_sizes(X)
        self._ours = Compressed.of(rows), Compressed.of(rows.tocsc()), sizes

    def __call__(self, block: Matrix) -> Array:
        rows, sizes = self._with_sizes(block)
        found = np.zeros((len(sizes), len(self._ours[2])))
        sparse_gaps(Compressed.of(rows), sizes, *self._ours, self._metric.is_euclidean, found)
        if self._metric.name == "cosine":
            found *= 0.5
        return np.asarray(np.sqrt(found, out=found) if self._metric.name == "euclidean" else found)

    def _with_sizes(self, X: Matrix) -> tuple[Matrix, Array]:
        rows = _tidy(X)
        m = rows.shape[0]
        owners = np.arange(m).repeat(np.diff(rows.indptr))
        if self._metric.name != "cosine":
            terms = np.square(rows.data) if self._metric.is_euclidean else np.abs(rows.data)
            return rows, np.bincount(owners, terms, m).astype(np.float64)
        np.maximum.at(peaks := np.zeros(m), owners, np.abs(rows.data))
        rows.data = np.ldexp(rows.data, -np.frexp(peaks)[1][owners])
        rows.data /= np.sqrt(np.bincount(owners, np.square(rows.data), m)).clip(0.5)[owners]
        return rows, np.ones(m)  # Taking every length as 1 puts a zero row at 1 from all.
