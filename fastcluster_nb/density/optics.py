"""The `OPTICS` estimator."""

from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted, check_memory

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import on_cpu

from ..neighbourhoods import BOOLEAN_METRICS, MetricName
from ..progress import progress
from ..validation import check_number, check_option, float_rows
from ..warning import warn
from .base import MetricClusterer
from .reachability import cluster_optics_dbscan, cluster_optics_xi, compute_optics_graph, row_count


class OPTICS(MetricClusterer):
    """Orders the rows so that clusters of any density show as valleys of reachability. Memory is linear.

    Parameters
    ----------
    min_samples : int or float, default=5
        As in `DBSCAN`; a float is a share of the rows.
    max_eps : float, default=inf
        Rows that are farther apart than this do not reach each other.
    metric, p, metric_params, algorithm, leaf_size, n_jobs, verbose
        As in `DBSCAN`, but the metric is "minkowski" by default.
    cluster_method : {"xi", "dbscan"}, default="xi"
        Whether `labels_` come from steep valleys or from a cut at `eps`.
    eps : float, optional
        `max_eps` by default.
    xi : float, default=0.05
        The share by which reachability must change in a step for that to be steep.
    predecessor_correction : bool, default=True
        Whether to drop from the end of a valley the rows that were reached from outside it.
    min_cluster_size : int or float, optional
        `min_samples` by default.
    memory : str or joblib.Memory, optional
        Where to cache the ordering.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Noise is -1.
    ordering_ : ndarray of shape (n_samples,)
        The rows in the order that they were reached. The others below are by row.
    reachability_, core_distances_ : ndarray of shape (n_samples,)
    predecessor_ : ndarray of shape (n_samples,)
        The row that each was reached from, or -1.
    cluster_hierarchy_ : ndarray of shape (n_clusters, 2)
        The first and last place in the ordering of each valley, inner ones first. Only for "xi".
    n_features_in_, feature_names_in_
        As in `KMeans`.
    """

    def __init__(
        self,
        *,
        min_samples: float = 5,
        max_eps: float = np.inf,
        metric: MetricName = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        cluster_method: str = "xi",
        eps: float | None = None,
        xi: float = 0.05,
        predecessor_correction: bool = True,
        min_cluster_size: float | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        memory: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.min_samples = min_samples
        self.max_eps = max_eps
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.cluster_method = cluster_method
        self.eps = eps
        self.xi = xi
        self.predecessor_correction = predecessor_correction
        self.min_cluster_size = min_cluster_size
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    @on_cpu
    def fit(self, X: Matrix, y: Any = None) -> Self:
        """Order and cluster the rows of X. `y` is ignored."""
        if self.metric in BOOLEAN_METRICS and (X if issparse(X) else np.asarray(X)).dtype != bool:
            message = f"Data will be converted to boolean for metric {self.metric}: every value but 0 counts as True."
            warn(message, DataConversionWarning)
        X = float_rows(X, self)
        self._check_parameters(X.shape[0])
        with progress("OPTICS", self.verbose) as report:
            report("ordering", 0, 2)
            graph = check_memory(self.memory).cache(compute_optics_graph)(
                X,
                min_samples=self.min_samples,
                max_eps=self.max_eps,
                metric=self.metric,
                p=self.p,
                metric_params=self.metric_params,
                n_jobs=self.n_jobs,
            )
            self.ordering_, self.core_distances_, self.reachability_, self.predecessor_ = graph
            report("extracting", 1, 2)
            if self.cluster_method == "xi":
                self.labels_, self.cluster_hierarchy_ = self.extract_xi(self.xi, self.min_cluster_size)
            else:
                self.labels_ = self.extract_dbscan(self.max_eps if self.eps is None else self.eps)
            report("done", 2, 2)
        return self

    def extract_xi(self, xi: float, min_cluster_size: float | None = None) -> tuple[Array, Array]:
        """What `labels_` and `cluster_hierarchy_` would be with these parameters, without refitting."""
        check_is_fitted(self)
        return cluster_optics_xi(
            reachability=self.reachability_,
            predecessor=self.predecessor_,
            ordering=self.ordering_,
            min_samples=self.min_samples,
            min_cluster_size=min_cluster_size,
            xi=xi,
            predecessor_correction=self.predecessor_correction,
        )

    def extract_dbscan(self, eps: float) -> Array:
        """What `labels_` would be with a cut at `eps`, without refitting."""
        check_is_fitted(self)
        self._check_eps(eps)
        return cluster_optics_dbscan(
            reachability=self.reachability_, core_distances=self.core_distances_, ordering=self.ordering_, eps=eps
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "ordering_")

    def _check_eps(self, eps: float) -> None:
        check_number("eps", eps, 0)
        if eps > self.max_eps:
            raise ValueError(f"Specify an epsilon smaller than {self.max_eps}. Got {eps}.")

    def _check_parameters(self, n: int) -> None:
        check_number("max_eps", self.max_eps, 0)
        check_number("xi", self.xi, 0, 1)
        check_option("cluster_method", self.cluster_method, ["xi", "dbscan"])
        self._check_hints()
        row_count("min_samples", self.min_samples, n)
        if self.cluster_method == "dbscan" and self.eps is not None:
            self._check_eps(self.eps)
        if self.cluster_method == "xi" and self.min_cluster_size is not None:
            row_count("min_cluster_size", self.min_cluster_size, n)
