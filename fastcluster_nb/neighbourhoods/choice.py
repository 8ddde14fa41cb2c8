"""From an estimator's `metric` and data to the fastest way of answering exactly."""

from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import issparse

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.density import Index, index
from fastcluster_kernels.dispatch import Points, prepare_dense
from fastcluster_kernels.inputs import check_magnitude
from fastcluster_kernels.metrics import Metric, is_known, resolve
from fastcluster_kernels.placement import on_device, to_host
from fastcluster_kernels.slices import in_threads

from ..memory import BLOCK_SIZE, check_room
from ..validation import check_square, densified, require
from ..warning import warn
from .blockwise import distances_to
from .listed import Blocks, Graph, Listed

type MetricName = str | Callable[..., float]
Neighbourhoods = Index | Listed

# Kept apart from their owners, whose state a prediction must not change.
_prepared: WeakKeyDictionary[Any, tuple[Matrix, Points]] = WeakKeyDictionary()


class Measure(NamedTuple):
    """A metric as scikit-learn's estimators take it, with its keyword arguments."""

    metric: MetricName
    options: dict[str, Any]

    @classmethod
    def of(cls, metric: Any, metric_params: Any, p: float | None, X: Matrix) -> Measure:
        require("metric", metric, isinstance(metric, str) or callable(metric), "a string or a callable")
        require("metric_params", metric_params, isinstance(metric_params, dict | None), "a dict or None")
        options = {name: to_host(value) for name, value in (metric_params or {}).items() if value is not None}
        if metric != "precomputed":
            options.pop("max_distance", None)  # HDBSCAN's, for pairs that a matrix lacks.
        if metric in ("minkowski", "p"):
            if p is not None and options.get("p", p) != p:
                message = "Parameter p is found in metric_params. The corresponding parameter from __init__ is ignored."
                warn(message, SyntaxWarning)
            options.setdefault("p", 2 if p is None else p)
        # These two would otherwise be estimated anew from each block.
        if metric == "seuclidean" and "V" not in options:
            options["V"] = np.var(_whole(X), axis=0, ddof=1, dtype=np.float64)
        if metric == "mahalanobis" and "VI" not in options:
            options["VI"] = np.linalg.inv(
                np.atleast_2d(np.cov(_whole(X).T)) if "V" not in options else options.pop("V")
            )
        return cls(metric, options)

    @property
    def is_precomputed(self) -> bool:
        return self.metric == "precomputed"

    def neighbourhoods(self, X: Matrix, queries: Matrix | None = None, *, owner: Any = None) -> Neighbourhoods:
        """The rows of X around each query, by default around each other. Precomputed queries need no X.

        X is indexed only once for an `owner`, which must not change it.
        """
        metric, both = self.engine_metric(), [X] if queries is None else [X, queries]
        if metric and all(map(_suits_the_index, both)):
            others = [prepare_dense(densified(rows), metric) for rows in both[1:]]
            kept = _prepared if owner is not None and others[0].backend == "cpu" else {}
            rows, points = kept.get(owner, (None, None))
            if points is None or rows is not X:
                _, points = kept[owner] = X, prepare_dense(densified(X), metric)
            return index(points, metric, *others)
        return self.listed(X, queries)

    def listed(self, X: Matrix, queries: Matrix | None = None) -> Blocks | Graph:
        """As `neighbourhoods`, without the engine's index."""
        asked = to_host(X if queries is None else queries)
        X = asked if queries is None else to_host(X)
        if self.is_precomputed:
            check_distances(asked, square=queries is None)
            return (
                Graph(asked, to_itself=queries is None)
                if issparse(asked)
                else Blocks(asked.__getitem__, asked.shape, stored=True, shared=True)
            )
        for rows in (X, asked):
            check_magnitude(np.abs(rows.data if issparse(rows) else rows).max(initial=0), "X", np.inf)
        to_all = distances_to(X, self.engine_metric() or self.metric, self.options)

        def distances(some: Array) -> Array:
            block = to_all(asked[some])
            if queries is None:
                block[np.arange(len(some)), some] = 0
            if not block.min() >= 0:
                raise ValueError(f"The metric {self.metric!r} gave a distance that is NaN or negative.")
            return block

        # A callable may not expect threads, and the engine and BLAS have their own.
        shared = isinstance(self.metric, str) and (
            issparse(X) or not (self.engine_metric() or self.metric == "nan_euclidean")
        )
        return Blocks(distances, (asked.shape[0], X.shape[0]), 0 if issparse(X) else X.shape[1], shared=shared)

    def matrix(self, X: Matrix, queries: Matrix) -> Array:
        """Every distance from the queries to the rows of X."""
        listed, found = self.listed(X, None if queries is X else queries), np.empty((queries.shape[0], X.shape[0]))
        assert isinstance(listed, Blocks)
        for some, block in listed.blocks():
            found[some] = block
        return found

    def engine_metric(self) -> Metric | None:
        """The same metric in the engine, if it has it."""
        if isinstance(self.metric, str) and is_known(self.metric) and set(self.options) <= {"p"}:
            return resolve(self.metric, **self.options)
        return None


def _suits_the_index(rows: Matrix) -> bool:
    """Sparse rows are made dense if that takes little more memory, or if they are small and narrow."""
    n, d = rows.shape
    return not issparse(rows) or d <= max(64, 8 * rows.nnz / n, min(512, 8 * BLOCK_SIZE / n))


def _whole(X: Matrix) -> Array:
    if issparse(X):
        check_room(16 * X.shape[0] * X.shape[1], "Estimating this metric from sparse rows", "Pass it in metric_params.")
    return densified(to_host(X))


def check_distances(matrix: Matrix, *, square: bool) -> None:
    values = matrix.data if issparse(matrix) else matrix
    parts = [] if on_device(values) else np.array_split(values, 1 + values.size // BLOCK_SIZE)
    least = np.min(in_threads(lambda part: part.min(initial=0), parts, values.size) or float(values.min()))
    if np.isnan(least):
        kind = "sparse" if issparse(matrix) else "dense"
        raise ValueError(f"np.nan values found in precomputed-{kind} distances: the matrix contains NaN.")
    if square:
        check_square(matrix)
    if least < 0:
        raise ValueError("Negative values in data passed as precomputed distances.")


def check_symmetry(matrix: Array, slack: float, side: int = 256) -> None:
    """A tile at a time, and up to `slack` beyond what rounding in float32 could leave."""
    for i in range(0, len(matrix), side):
        for j in range(0, i + 1, side):
            tile, mirror = matrix[i : i + side, j : j + side], matrix[j : j + side, i : i + side].T
            if not (np.array_equal(tile, mirror) or np.allclose(tile, mirror, rtol=1e-5, atol=slack)):
                raise ValueError("The precomputed distance matrix must be symmetric, but its values are not.")
