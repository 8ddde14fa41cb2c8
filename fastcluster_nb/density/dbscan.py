"""DBSCAN."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.density import copied_rows
from fastcluster_kernels.dispatch import at_most_threads, follows_data
from fastcluster_kernels.inputs import as_weights, is_lazy
from fastcluster_kernels.metrics import is_known
from fastcluster_kernels.placement import to_host

from ..neighbourhoods import Measure, MetricName, Neighbourhoods
from ..parts import parts_of, row_by_row, rows_or_parts
from ..progress import Report, progress
from ..validation import check_integer, check_number, float_rows
from .base import MetricClusterer
from .stitching import lazy_results, stitched_regions


def dense_regions(
    around: Neighbourhoods, eps: float, min_samples: int, weights: Array | None, report: Report
) -> tuple[Array, Array]:
    """Ester, Kriegel, Sander and Xu (1996). Returns which rows are core, and the labels."""
    report("finding cores", 0, 3)
    core = around.has_weight(eps, min_samples, weights)
    report("joining cores", 1, 3)
    labels = around.components(eps, core)
    report("attaching borders", 2, 3)
    np.maximum(labels, around.least_labels(eps, labels, ~core), out=labels)
    report("done", 3, 3)
    return core, labels


class DBSCAN(MetricClusterer):
    """Clusters are regions of core points, those with enough neighbours, and their borders. Memory is linear.

    A Dask array or data frame with few features is clustered region by region on the workers, under a Minkowski,
    cosine or haversine metric. The three arrays below are then Dask's, and the model neither predicts nor is saved.

    Parameters
    ----------
    eps : float, default=0.5
        Two points are neighbours if their distance is at most this.
    min_samples : int, default=5
        The number, or the total weight, of neighbours that makes a point core. It counts itself.
    metric : str or callable, default="euclidean"
        One of `fastcluster_kernels.METRICS`; "precomputed", for a square matrix, dense or sparse; or, more
        slowly, any other that `scipy.spatial.distance.cdist` takes.
    metric_params : dict, optional
    algorithm, leaf_size
        Have no effect: the engine chooses from the data.
    p : float, optional
        Minkowski's power; 2 by default.
    n_jobs : int, optional
        The most threads to use. None and -1 are all that are allowed.
    verbose : int, default=0
        1 shows a progress bar on standard error.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters are numbered by their first core point, a border point takes the lowest in reach, and noise is -1.
    core_sample_indices_ : ndarray of shape (n_core_samples,)
    components_ : ndarray of shape (n_core_samples, n_features)
        A copy of the core points.
    n_features_in_, feature_names_in_
        As in `KMeans`.

    Examples
    --------
    >>> DBSCAN(eps=1.5, min_samples=2).fit_predict([[0], [1], [5], [6], [20]]).tolist()
    [0, 0, 1, 1, -1]
    """

    _per_row = ("labels_", "core_sample_indices_", "components_")
    _predicts_from_labels = True

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: MetricName = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs
        self.verbose = verbose

    @follows_data
    def fit(self, X: Matrix, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. Weights may be negative, which counts against their neighbours. `y` is ignored."""
        check_number("eps", self.eps, 0, above=True)
        check_integer("min_samples", self.min_samples, 1)
        self._check_hints()
        self.__dict__.pop("_core_labels", None)
        if is_lazy(X):
            return self._fit_on_dask(X, sample_weight)
        X = float_rows(X, self)
        weights = None if sample_weight is None else as_weights(sample_weight, X.shape[0], signed=True)
        measure = Measure.of(self.metric, self.metric_params, self.p, X)
        with at_most_threads(self.n_jobs), progress("DBSCAN", self.verbose) as report:
            core, self.labels_ = dense_regions(
                measure.neighbourhoods(X), float(self.eps), int(self.min_samples), weights, report
            )
            self.core_sample_indices_, self._measure, self._eps = np.flatnonzero(core), measure, float(self.eps)
            self.components_ = copied_rows(X, self.core_sample_indices_)
        return self

    def _fit_on_dask(self, X: Any, sample_weight: Any) -> Self:
        from ..parts.scattered import Scattered

        is_named = isinstance(self.metric, str) and is_known(self.metric)
        metric = Measure.of(self.metric, self.metric_params, self.p, X).engine_metric() if is_named else None
        if metric is None or metric.name == "hamming":
            raise ValueError(
                "DBSCAN on Dask cuts space into regions, which takes euclidean, sqeuclidean, manhattan, chebyshev, "
                f"unweighted minkowski, cosine or haversine distances; got metric={self.metric!r}. Transform the "
                "columns so that one of those serves, or pass X.compute() if it fits in memory."
            )
        rows = rows_or_parts(source := Scattered(X), self, sparse=False)
        assert isinstance(rows, Scattered)
        with progress("DBSCAN", self.verbose) as report:
            found = stitched_regions(rows, sample_weight, metric, float(self.eps), int(self.min_samples), report)
            self.labels_, self.core_sample_indices_, *cores = lazy_results(source, found, rows.example)
            report("done", 3, 3)
        self.components_, self._core_labels = cores
        self._measure, self._eps = Measure.of(self.metric, self.metric_params, self.p, X), float(self.eps)
        return self

    def __getstate__(self) -> dict[str, Any]:
        if is_lazy(getattr(self, "components_", None)):
            raise TypeError(
                "This DBSCAN cannot be pickled or saved: it was fitted on Dask, so its core points are not here. "
                "Write labels_ out with Dask. If the core points fit in memory, "
                "clone(model).set_params(min_samples=1).fit(model.components_.compute()) has the same clusters."
            )
        return super().__getstate__()

    def fit_predict(self, X: Matrix, y: Any = None, sample_weight: ArrayLike | None = None) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Matrix) -> Array:
        """Label new rows as border points would be: the lowest cluster with a core point in reach, or -1.

        With precomputed distances, X has a column per fitted row.
        """
        check_is_fitted(self)
        return self._predict_on_dask(X) if is_lazy(self.components_) else self._predict(X)

    def _predict_on_dask(self, X: Matrix) -> Any:
        from .far_cores import FarCores

        cores, parts = FarCores(self.components_, self._core_labels), parts_of(X) if is_lazy(X) else None
        rows = float_rows(X if parts is None else parts.example, self, reset=False, sparse=False)
        labels = cores.least_labels(self._measure, self._eps, rows if parts is None else parts.joined(rows))
        return labels.compute() if parts is None else labels

    @row_by_row
    @follows_data
    def _predict(self, X: Matrix) -> Array:
        X, cores = float_rows(X, self, reset=False), to_host(self.core_sample_indices_)
        if not len(cores):
            self._measure.listed(X, X)  # Only to check it.
            return np.full(X.shape[0], -1, np.intp)
        with at_most_threads(self.n_jobs):
            around = self._measure.neighbourhoods(
                self.components_, to_host(X)[:, cores] if self._measure.is_precomputed else X, owner=self
            )
            return around.least_labels(self._eps, to_host(self.labels_)[cores])


def dbscan(
    X: Matrix, eps: float = 0.5, *, sample_weight: ArrayLike | None = None, **parameters: Any
) -> tuple[Array, Array]:
    """Fit `DBSCAN(eps, **parameters)`, and return (core indices, labels). The metric is "minkowski" by default."""
    model = DBSCAN(eps, **{"metric": "minkowski", **parameters}).fit(X, sample_weight=sample_weight)
    return model.core_sample_indices_, model.labels_
