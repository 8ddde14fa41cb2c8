"""The `SpectralClustering` estimator."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.metrics.pairwise import kernel_metrics
from sklearn.utils import check_random_state

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import at_most_threads, follows_data
from fastcluster_kernels.graphs import Graph
from fastcluster_kernels.placement import to_host

from ..portable import Portable
from ..progress import Report, progress
from ..validation import (
    Seed,
    check_integer,
    check_jobs,
    check_non_negative,
    check_number,
    check_option,
    check_square,
    check_verbose,
    float_rows,
    require,
)
from ..warning import warn
from . import affinities, labelling
from .components import Components, joined
from .embedding import embedding, masses_for
from .mincut import repeated_minimum_cuts

_PRECOMPUTED = ("precomputed", "precomputed_nearest_neighbors")
_NEIGHBOURS = ("nearest_neighbors", "precomputed_nearest_neighbors")


class SpectralClustering(ClusterMixin, Portable):  # type: ignore[misc]
    """Clusters are the parts of a graph of affinities that light edges join, whatever their shape.

    Parameters
    ----------
    n_clusters : int, default=8
    eigen_solver : {"arpack", "lobpcg", "amg"}, optional
        Has no effect: one solver serves all graphs.
    n_components : int, optional
        The number of eigenvectors; `n_clusters` by default. "discretize" and "cluster_qr" make a cluster of each.
    random_state : int, RandomState or None, default=None
    n_init : int, default=10
        The starts of k-means.
    gamma : float, optional
        The kernel's coefficient. By default "rbf" and "laplacian" take it from the distances between neighbours,
        so that the data's units do not matter, and other kernels use 1.
    affinity : str or callable, default="rbf"
        "nearest_neighbors", which needs no n × n matrix; "precomputed", for a square matrix of affinities, dense or
        sparse; "precomputed_nearest_neighbors", for one of distances; or a kernel of
        `sklearn.metrics.pairwise_kernels`.
    n_neighbors : int, default=10
        For the two neighbour graphs. A row counts itself.
    eigen_tol : float or "auto", default="auto"
        The residual that is accepted, as a share of the gap between eigenvalues. "auto" is 1e-3, and 0 is as
        small as rounding allows. A `ConvergenceWarning` says if it is not reached.
    assign_labels : {"kmeans", "discretize", "cluster_qr"}, default="kmeans"
        How eigenvectors become labels.
    degree, coef0 : float, default=3 and 1
        For the polynomial and sigmoid kernels.
    kernel_params : dict, optional
        Keyword arguments of a callable kernel.
    n_jobs : int, optional
        The most threads to use. None and -1 are all that are allowed.
    verbose : int, default=0
        1 shows a progress bar on standard error.
    cut : {"ncut", "ratiocut", "mincut"}, default="ncut"
        What to keep low: the weight that leaves each cluster over its total degree, or over its size, or just the
        weight. "mincut" makes exact minimum cuts one after another, and uses no eigenvectors.

    Attributes
    ----------
    labels_ : int32 ndarray of shape (n_samples,)
    affinity_matrix_ : ndarray or sparse matrix of shape (n_samples, n_samples)
    gamma_ : float or None
        The coefficient that a named kernel was given.
    n_features_in_, feature_names_in_
        As in `KMeans`.

    Examples
    --------
    >>> SpectralClustering(2, cut="mincut").fit_predict([[0], [1], [2], [10], [11], [12]]).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        eigen_solver: str | None = None,
        n_components: int | None = None,
        random_state: Seed = None,
        n_init: int = 10,
        gamma: float | None = None,
        affinity: str | Callable[..., float] = "rbf",
        n_neighbors: int = 10,
        eigen_tol: float | str = "auto",
        assign_labels: str = "kmeans",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        cut: str = "ncut",
    ) -> None:
        self.n_clusters = n_clusters
        self.eigen_solver = eigen_solver
        self.n_components = n_components
        self.random_state = random_state
        self.n_init = n_init
        self.gamma = gamma
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.eigen_tol = eigen_tol
        self.assign_labels = assign_labels
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.cut = cut

    @follows_data
    def fit(self, X: Matrix, y: Any = None) -> Self:
        """Cluster the rows of X, or the points that a precomputed X relates. `y` is ignored."""
        self._check_parameters()
        X, random = float_rows(to_host(X), self), check_random_state(self.random_state)
        if X.shape[0] < (least := max(2, self.n_clusters, self.n_components or 0)):
            raise ValueError(f"n_samples={X.shape[0]} should be >= {least}: 2, n_clusters and n_components.")
        if self.affinity in _PRECOMPUTED:
            check_square(X, "affinity" if self.affinity == "precomputed" else "distance")
        elif X.shape[0] == X.shape[1]:
            warn("X is square but is taken as rows: for affinities, set affinity='precomputed'.")
        with at_most_threads(self.n_jobs), progress("SpectralClustering", self.verbose) as report:
            report("affinities", 0, 1)
            with self._graph(X) as graph:
                labels = self._partition(graph, None if self.affinity in _PRECOMPUTED else X, random, report)
            report("done", 1, 1)
        self.labels_ = (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.affinity in _PRECOMPUTED
        return tags

    def _graph(self, X: Matrix) -> AbstractContextManager[Graph]:
        """Set `affinity_matrix_` and `gamma_`, and return the graph."""
        kind, self.gamma_ = self.affinity, None
        if kind in _NEIGHBOURS:
            k, precomputed = int(self.n_neighbors), kind in _PRECOMPUTED
            self.affinity_matrix_ = affinities.neighbour_affinities(X, k, precomputed=precomputed)
            return nullcontext(affinities.sparse_graph(self.affinity_matrix_))
        if isinstance(kind, str) and kind in affinities.DECAYING:
            self.affinity_matrix_, self.gamma_ = affinities.decaying_affinities(X, kind, self.gamma)
            return affinities.borrowed_graph(self.affinity_matrix_)
        options = dict(self.kernel_params or {})
        if kind != "precomputed" and not callable(kind):
            self.gamma_ = 1.0 if self.gamma is None else float(self.gamma)
            options.update(gamma=self.gamma_, degree=self.degree, coef0=self.coef0)
        self.affinity_matrix_ = X if kind == "precomputed" else affinities.kernel_affinities(X, kind, options)
        return nullcontext(affinities.checked_graph(self.affinity_matrix_, clip=kind != "precomputed"))

    def _partition(self, graph: Graph, X: Matrix | None, random: np.random.RandomState, report: Report) -> Array:
        is_spectral, count = self.cut != "mincut", int(self.n_components or self.n_clusters)
        k = count if is_spectral and self.assign_labels != "kmeans" else int(self.n_clusters)
        if k == 1:
            return np.zeros(len(graph), np.int32)
        masses = masses_for(self.cut, graph)
        # An edge that is lost in rounding beside the masses at its ends moves no eigenvalue from 0.
        components = Components.of(graph, masses * (np.finfo(np.float64).eps if is_spectral else 0))
        if components.number > k or (components.number == k and graph.is_sparse):
            found = f"Graph is not fully connected: it has {components.number} components, for {k} clusters."
            warn(f"{found} Each cluster is made of whole components.")
        if components.number >= k:
            return components.labels if components.number == k else joined(components, graph, X, k)
        if not is_spectral:
            return repeated_minimum_cuts(graph, components.labels, k, report)

        # scikit-learn draws as many numbers, so one seed starts the labelling in the same way.
        seed = int(random.random_sample(len(graph))[0] * 2**53)
        tolerance = 1e-3 if self.eigen_tol == "auto" else float(self.eigen_tol)
        rows = embedding(graph, masses, components, max(count, components.number), tolerance, seed, report)
        report("labelling", 0, 1)
        if self.assign_labels == "kmeans":
            return labelling.by_kmeans(rows, components, k, int(self.n_init), random)
        return labelling.discretize(rows, random) if self.assign_labels == "discretize" else labelling.cluster_qr(rows)

    def _check_parameters(self) -> None:
        for name in ("n_clusters", "n_init", "n_neighbors"):
            check_integer(name, getattr(self, name), 1)
        check_integer("n_components", self.n_components, 1, also=[None])
        check_option("cut", self.cut, ["ncut", "ratiocut", "mincut"])
        check_option("assign_labels", self.assign_labels, ["kmeans", "discretize", "cluster_qr"])
        if not callable(self.affinity):
            check_option("affinity", self.affinity, ["nearest_neighbors", *_PRECOMPUTED, *sorted(kernel_metrics())])
        if self.eigen_solver is not None:
            check_option("eigen_solver", self.eigen_solver, ["arpack", "lobpcg", "amg"])
        if self.eigen_tol != "auto":
            check_non_negative("eigen_tol", self.eigen_tol)
        if self.gamma is not None:
            check_non_negative("gamma", self.gamma)
        check_non_negative("degree", self.degree)
        check_number("coef0", self.coef0, -np.inf, above=True)
        require("kernel_params", self.kernel_params, isinstance(self.kernel_params, dict | None), "a dict or None")
        check_jobs(self.n_jobs)
        check_verbose(self.verbose)


def spectral_clustering(affinity: Matrix, *, n_clusters: int = 8, **parameters: Any) -> Array:
    """Fit `SpectralClustering(n_clusters, **parameters)` to a square matrix of affinities, and return the labels."""
    return SpectralClustering(n_clusters, affinity="precomputed", **parameters).fit(affinity).labels_
