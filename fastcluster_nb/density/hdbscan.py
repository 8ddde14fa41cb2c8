"""The `HDBSCAN` estimator."""

from typing import Any, Self

import numpy as np
from scipy.sparse import coo_array, issparse
from scipy.sparse.csgraph import connected_components
from sklearn.utils.validation import check_is_fitted

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.density import copied_rows, serial
from fastcluster_kernels.dispatch import at_most_threads, extremes_of, follows_data
from fastcluster_kernels.placement import like, take_rows, to_host
from fastcluster_kernels.slices import gathered

from ..neighbourhoods import Measure, MetricName
from ..neighbourhoods.choice import check_symmetry
from ..parts import row_by_row
from ..progress import progress
from ..validation import check_flag, check_integer, check_non_negative, check_number, check_option, float_rows
from .base import MetricClusterer
from .cluster_selection import as_table, outlier_scores, select
from .membership import Members

INFINITE, MISSING = -2, -3


def hierarchy(
    X: Matrix, measure: Measure, rows: Array, n: int, min_samples: int, alpha: float
) -> tuple[Array, serial.Merges]:
    """The core distances of X, and its single linkage under mutual reachability, with X as some `rows` of n."""
    around = measure.neighbourhoods(X)
    if measure.is_precomputed and not issparse(X):  # A graph's edges hold both ways, however they are stored.
        check_symmetry(X, 1e-7)
    if len(rows) == n:
        cores, merges = around.hierarchy(min_samples, alpha)
    else:
        cores, pairs, weights = around.spanning_tree(min_samples, alpha)
        merges = serial.single_linkage(n, rows[pairs], weights)
    if np.isinf(cores).all():
        raise ValueError(f"No row has min_samples={min_samples} neighbours, itself included, at a finite distance.")
    if measure.is_precomputed and (cap := measure.options.get("max_distance")):
        np.minimum(merges.heights, cap, out=merges.heights)
    return cores, merges


class HDBSCAN(MetricClusterer):
    """DBSCAN at every radius at once, keeping the most stable clusters. Exact, in linear memory.

    Parameters
    ----------
    min_cluster_size : int, default=5
    min_samples : int, optional
        A point's core distance is to this many neighbours, itself included. `min_cluster_size` by default.
    cluster_selection_epsilon : float, default=0
        Clusters that are nearer to each other than this are not told apart.
    max_cluster_size : int, optional
        The largest cluster that "eom" may choose.
    metric, metric_params, algorithm, leaf_size, n_jobs, verbose
        As in `DBSCAN`. In a sparse precomputed matrix, pairs that are not stored are infinitely far apart;
        `metric_params={"max_distance": ...}` caps distances, theirs included.
    alpha : float, default=1
        Divides distances, but not core distances.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        The most stable clusters (excess of mass), or the finest.
    allow_single_cluster : bool, default=False
    store_centers : {"centroid", "medoid", "both"}, optional
    copy : bool, default=True
        Has no effect: X is never written to.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters are numbered by their first row. Noise is -1, a row with an infinity -2, and one with a NaN -3.
    probabilities_ : ndarray of shape (n_samples,)
        How firmly a row belongs to its cluster, up to 1. It is 0 for noise, and NaN for a row with a NaN.
    outlier_scores_ : ndarray of shape (n_samples,)
        GLOSH, from 0 in the densest part of a cluster to 1.
    single_linkage_tree_ : ndarray of shape (n_samples - 1, 4)
        SciPy's linkage matrix, under mutual reachability.
    condensed_tree_ : structured ndarray
        With fields `parent`, `child`, `lambda_val` and `child_size`. Clusters are numbered from n_samples.
    centroids_, medoids_ : ndarray of shape (n_clusters, n_features)
        Weighted by `probabilities_`; only if `store_centers` asks.
    n_features_in_, feature_names_in_
        As in `KMeans`.
    """

    _per_row = ("labels_", "probabilities_", "outlier_scores_")

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: MetricName = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
        verbose: int = 0,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy
        self.verbose = verbose

    @follows_data
    def fit(self, X: Matrix, y: Any = None) -> Self:
        """Cluster the rows of X. `y` is ignored."""
        self._check_parameters()
        X = float_rows(X, self)
        marks, min_samples = self._marks(X), int(self.min_samples or self.min_cluster_size)
        rows = np.flatnonzero(marks == -1)
        if len(rows) < 2:
            raise ValueError(f"n_samples={len(rows)} while HDBSCAN requires more than one sample with finite values.")
        if min_samples > len(rows):
            raise ValueError(f"min_samples ({min_samples}) must be at most the number of samples in X ({len(rows)}).")

        with at_most_threads(self.n_jobs), progress("HDBSCAN", self.verbose) as report:
            data = to_host(X) if self.metric == "precomputed" else copied_rows(X, rows)
            measure = Measure.of(self.metric, self.metric_params, None, data)
            report("spanning tree", 0, 2)
            cores, merges = hierarchy(data, measure, rows, len(marks), min_samples, self.alpha)
            report("selecting", 1, 2)
            thresholds = self._select(merges, marks)
            kept = None if measure.is_precomputed else data
            self._members = Members(
                measure, kept, cores, gathered(self.labels_, rows), thresholds, min_samples, self.alpha
            )
            if self.store_centers in ("centroid", "both"):
                self.centroids_ = self._members.centroids(self.probabilities_[rows])
            if self.store_centers in ("medoid", "both"):
                self.medoids_ = self._members.medoids(self.probabilities_[rows])
            report("done", 2, 2)
        return self

    @row_by_row
    @follows_data
    def predict(self, X: Matrix) -> Array:
        """Label new rows without refitting: a fitted label, or -1.

        A row joins the cluster of the neighbour that it reaches best, if it does so while that cluster exists.
        A fitted row gets its own label. With precomputed distances, X has a column per fitted row.
        """
        check_is_fitted(self)
        X = float_rows(X, self, reset=False)
        finite, labels = np.flatnonzero(self._marks(X) == -1), np.full(X.shape[0], -1, np.intp)
        if len(finite):
            with at_most_threads(self.n_jobs):
                labels[finite] = self._members.predict(X if len(finite) == len(labels) else take_rows(X, finite), self)
        return labels

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Array:
        """The labels of DBSCAN*, which has no border points, for mutual reachability below `cut_distance`."""
        check_is_fitted(self)
        check_number("cut_distance", cut_distance, 0)
        check_integer("min_cluster_size", min_cluster_size, 1)
        n, merges = len(self.labels_), self.single_linkage_tree_
        children = merges[merges[:, 2] < cut_distance, :2].astype(np.intp).ravel()
        links = coo_array((np.ones(len(children), bool), (children, n + np.arange(len(children)) // 2)), (2 * n, 2 * n))
        sets = connected_components(links, directed=False)[1][:n]
        sets = np.where(np.bincount(sets)[sets] < min_cluster_size, -1, sets)
        marks = to_host(self.labels_)
        labels: Array = like(self.labels_, serial.number_by_first_row(np.where(marks < -1, marks, sets)))
        return labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric != "precomputed"
        return tags

    def _select(self, merges: serial.Merges, marks: Array) -> Array:
        """Set the attributes that follow from the hierarchy, and return each label's least density."""
        tree = serial.condense(merges, int(self.min_cluster_size))
        labels, self.probabilities_, thresholds = select(
            tree,
            method=self.cluster_selection_method,
            epsilon=self.cluster_selection_epsilon,
            max_size=self.max_cluster_size,
            allow_root=self.allow_single_cluster,
        )
        self.single_linkage_tree_, self.condensed_tree_ = merges.as_linkage_matrix(), as_table(tree)
        self.labels_, self.outlier_scores_, marked = labels, outlier_scores(tree), np.flatnonzero(marks < -1)
        labels[marked], is_missing = marks[marked], marks[marked] == MISSING
        self.probabilities_[marked] = np.where(is_missing, np.nan, 0)
        self.outlier_scores_[marked] = np.where(is_missing, np.nan, 1)
        return thresholds

    def _marks(self, X: Matrix) -> Array:
        """Per row: MISSING, INFINITE, or -1 if it can be clustered."""
        marks, values = np.full(X.shape[0], -1, np.intp), X.data if issparse(X) else X
        if self.metric != "precomputed" and values.size and not extremes_of(values.reshape(1, -1)).greatest < np.inf:
            for mark, test in ((INFINITE, np.isinf), (MISSING, np.isnan)):
                entries = to_host(np.flatnonzero(test(values)))
                marks[X.indptr.searchsorted(entries, side="right") - 1 if issparse(X) else entries // X.shape[1]] = mark
        return marks

    def _check_parameters(self) -> None:
        check_integer("min_cluster_size", self.min_cluster_size, 2)
        check_integer("min_samples", self.min_samples, 1, also=[None])
        check_integer("max_cluster_size", self.max_cluster_size, 1, also=[None])
        check_non_negative("cluster_selection_epsilon", self.cluster_selection_epsilon)
        check_number("alpha", self.alpha, 1e-100, 1e100)
        check_option("cluster_selection_method", self.cluster_selection_method, ["eom", "leaf"])
        check_flag("allow_single_cluster", self.allow_single_cluster)
        self._check_hints()
        if self.store_centers is not None:
            check_option("store_centers", self.store_centers, ["centroid", "medoid", "both"])
            if self.metric == "precomputed":
                raise ValueError("Cannot store centers when using a precomputed distance matrix.")
