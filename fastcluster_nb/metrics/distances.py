"""The input of an index that takes a metric."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import issparse

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.placement import to_host

from ..neighbourhoods import Measure, MetricName
from ..neighbourhoods.listed import Blocks
from ..validation import check_square, densified, float_rows


def measured(X: Matrix, metric: MetricName, options: dict[str, Any]) -> tuple[Matrix, Measure]:
    """Checked rows, or a square matrix of distances on the host, and the metric with its options."""
    X = float_rows(X)
    options = {name: value for name, value in options.items() if name not in ("n_jobs", "working_memory")}
    measure = Measure.of(metric, options, None, X)
    if measure.is_precomputed:
        X = to_host(X)
        check_square(X)
        if np.any(np.abs(X.diagonal()) > 100 * np.finfo(X.dtype).eps):
            raise ValueError(
                "The precomputed distance matrix contains non-zero elements on the diagonal. "
                "Use np.fill_diagonal(X, 0)."
            )
    elif issparse(X) and X.shape[1] <= max(64, 8 * X.nnz / X.shape[0]):
        X = X.toarray()
    return X, measure


def rows_of_distances(X: Matrix, measure: Measure, queries: Array) -> Iterator[tuple[Array, Array]]:
    """Blocks of (some queries, their distances to all rows). What a sparse matrix of distances lacks is 0."""
    if measure.is_precomputed:
        return Blocks(lambda some: densified(X[some]), X.shape, stored=True).blocks(queries)
    listed = measure.listed(X)
    assert isinstance(listed, Blocks)
    return listed.blocks(queries)
