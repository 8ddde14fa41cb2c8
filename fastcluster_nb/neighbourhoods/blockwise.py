"""Float64 distances from a block of rows to all of a data set, under any metric."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.preprocessing import normalize

from fastcluster_kernels import pairwise_distances
from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import backend, prepare
from fastcluster_kernels.inputs import check_resolution
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.placement import to_host

from .listed import BLOCK_SIZE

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
        if metric.is_euclidean:
            return _SparseSquares(X, metric)
        tidy = _tidy(X)
        if metric.name == "manhattan":
            return lambda rows: metrics.pairwise_distances(_tidy(rows), tidy, "manhattan")
        return partial(_in_pieces, tidy, partial(pairwise_distances, metric=metric.name, p=metric.p))
    if metric == "nan_euclidean" or (issparse(X) and callable(metric)):
        return partial(metrics.pairwise_distances, Y=X, metric=metric, **options)
    if issparse(X):
        return partial(_in_pieces, _tidy(X), lambda a, b: distances_to(b, metric, options)(a))
    X = X.astype(bool if metric in BOOLEAN_METRICS else np.float64, copy=False)
    return lambda rows: cdist(densified(rows).astype(X.dtype), X, metric, **options)


def densified(rows: Matrix) -> Array:
    dense: Array = rows.toarray() if issparse(rows) else rows
    return dense


def _tidy(rows: Matrix) -> Matrix:
    tidy = csr_array(rows, dtype=np.float64, copy=True)
    tidy.sum_duplicates()
    return tidy


def _in_pieces(X: Matrix, between: Callable[[Array, Array], Array], rows: Matrix) -> Array:
    """Sparse rows, made dense a few at a time."""
    step = max(1, BLOCK_SIZE // X.shape[1])
    theirs, ours = ([part[i : i + step] for i in range(0, part.shape[0], step)] for part in (X, _tidy(rows)))
    return np.block([[between(a.toarray(), b.toarray()) for b in theirs] for a in ours])


class _SparseSquares:
    """Euclidean or cosine distances from sparse products. Pairs that lose digits to cancellation are redone."""

    def __init__(self, X: Matrix, metric: Metric) -> None:
        self._metric = metric
        self._rows, self._squares = self._with_squares(X)
        self._columns = self._rows.T.tocsr()

    def __call__(self, block: Matrix) -> Array:
        rows, squares = self._with_squares(block)
        products = (rows @ self._columns).tocoo()
        (i, j), found = products.coords, np.add.outer(squares, self._squares)
        both = squares[i] + self._squares[j]
        overlapping = both - 2 * products.data
        near = np.flatnonzero(overlapping < 0.01 * both)
        for some in np.array_split(near, len(near) // 16384 + 1) if len(near) else ():
            overlapping[some] = (rows[i[some]] - self._rows[j[some]]).power(2).sum(axis=1)
        found[i, j] = overlapping
        if self._metric.name == "cosine":
            found *= 0.5
        return np.asarray(np.sqrt(found, out=found) if self._metric.name == "euclidean" else found)

    def _with_squares(self, X: Matrix) -> tuple[Matrix, Array]:
        rows = _tidy(X)
        if self._metric.name == "cosine":  # Taking every length as 1 puts a zero row at 1 from all.
            peaks = abs(rows).max(axis=1).toarray().ravel()
            rows.data = np.ldexp(rows.data, -np.frexp(peaks)[1].repeat(np.diff(rows.indptr)))
            return normalize(rows), np.ones(rows.shape[0])
        return rows, rows.power(2).sum(axis=1)
