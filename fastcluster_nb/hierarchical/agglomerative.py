"""The agglomerative estimator."""

import heapq
import inspect
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_memory

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import follows_data
from fastcluster_kernels.hierarchies import Merges, subtrees
from fastcluster_kernels.placement import to_host

from ..neighbourhoods import Measure, MetricName
from ..portable import Portable
from ..progress import Report, progress
from ..validation import check_flag, check_option, check_verbose, float_rows, require
from .methods import METHODS, hierarchy, rows_for
from .structured import structured
from .trees import check_cut, coefficient


class AgglomerativeClustering(ClusterMixin, Portable):  # type: ignore[misc]
    """Merge the two closest clusters until one is left (AGNES), and cut that hierarchy.

    Parameters
    ----------
    n_clusters : int or None, default=2
        Must be None if `distance_threshold` is set.
    metric : str or callable, default="euclidean"
        Any that `linkage` takes, or a function from X to its square matrix of distances.
    memory : str or joblib.Memory, optional
        Where to cache the hierarchy.
    connectivity : array-like or sparse matrix of shape (n, n), or callable, optional
        Only clusters that a non-zero entry joins may merge. A callable gives the matrix from X.
    compute_full_tree : "auto" or bool, default="auto"
        With a connectivity, False ends `children_` and `distances_` at `n_clusters`, and so does "auto" where that is
        at least 100 and 2% of the rows. `linkage_matrix_` is always whole.
    linkage : {"ward", "complete", "average", "single", "weighted", "centroid", "median"}, default="ward"
        Ward, centroid and median take Euclidean distances only, and the last two no connectivity.
    distance_threshold : float, optional
        Clusters are not merged at or above this height.
    compute_distances : bool, default=False
        Whether to set `distances_` even without a `distance_threshold`.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
    n_clusters_, n_leaves_, n_connected_components_ : int
    children_ : ndarray of shape (n - 1, 2)
        Merge i joins these into cluster n + i.
    distances_ : ndarray of shape (n - 1,)
    linkage_matrix_ : ndarray of shape (n - 1, 4)
        The hierarchy in SciPy's form, for `cut_tree` and `scipy.cluster.hierarchy.dendrogram`.
    agglomerative_coefficient_ : float
        From 0 to 1: how early the rows first merge, on average, next to the greatest height.
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: MetricName = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.verbose = verbose

    @follows_data
    def fit(self, X: Matrix, y: object = None) -> Self:
        """Build the hierarchy of the rows, and cut it."""
        self._check_parameters()
        X = float_rows(to_host(X), self, sparse=self.metric != "precomputed")
        n, connectivity = X.shape[0], self.connectivity(X) if callable(self.connectivity) else self.connectivity
        if 1 < n < (self.n_clusters or 1):
            raise ValueError(f"Cannot extract more clusters than samples: {self.n_clusters} for {n} samples.")
        with progress("AgglomerativeClustering", self.verbose) as report:
            build: Any = _build if self.memory is None else check_memory(self.memory).cache(_build, ignore=["report"])
            merges, self.n_connected_components_ = build(X, self.linkage, self.metric, connectivity, report)

        self.n_leaves_, self.linkage_matrix_ = n, merges.as_linkage_matrix()
        self.agglomerative_coefficient_ = coefficient(self.linkage_matrix_)
        return self._cut(merges.children, merges.heights)

    def _for_each_k(self, X: Matrix, counts: list[int]) -> Iterator[Self]:
        Z = self.set_params(n_clusters=counts[-1], distance_threshold=None).fit(X).linkage_matrix_
        return (self.set_params(n_clusters=k)._cut(Z[:, :2].astype(np.int64), Z[:, 2]) for k in counts)

    def _cut(self, children: Array, heights: Array) -> Self:
        n = len(children) + 1
        reached = np.maximum.accumulate(heights) if self.linkage in ("centroid", "median") else heights
        self.n_clusters_ = int(self.n_clusters or 1 + np.count_nonzero(reached >= self.distance_threshold))
        is_partial = self.connectivity is not None and self._stops_early(n)
        n_merges = n - self.n_clusters_ if is_partial else n - 1
        self.children_ = children[:n_merges]
        if self.compute_distances or self.distance_threshold is not None:
            self.distances_ = heights[:n_merges]
        elif hasattr(self, "distances_"):
            del self.distances_
        self.labels_ = _labels(children, self.n_clusters_, by_node=is_partial)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric != "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _stops_early(self, n: int) -> bool:
        if self.compute_full_tree == "auto":
            return self.n_clusters is not None and self.n_clusters >= max(100, 0.02 * n)
        return not self.compute_full_tree

    def _check_parameters(self) -> None:
        check_cut(self.n_clusters, self.distance_threshold)
        check_option("linkage", self.linkage, METHODS)
        check_flag("compute_distances", self.compute_distances)
        check_verbose(self.verbose)
        full = self.compute_full_tree
        require("compute_full_tree", full, isinstance(full, bool | np.bool_) or full == "auto", "True, False or 'auto'")
        if self.distance_threshold is not None and not full:
            raise ValueError("compute_full_tree must be True if distance_threshold is set.")
        if self.connectivity is not None and self.linkage in ("centroid", "median"):
            raise ValueError(f"{self.linkage} linkage takes no connectivity: use ward.")


def _build(X: Matrix, method: str, metric: Any, connectivity: Matrix, report: Report) -> tuple[Merges, int]:
    if callable(metric) and method != "ward" and _takes_one_argument(metric):
        X, metric = float_rows(metric(X), sparse=False), "precomputed"
    rows = rows_for(X, method, Measure.of(metric, None, None, X))
    if connectivity is None:
        return hierarchy(rows, method, report), 1
    return structured(rows, connectivity, method, report)


def _takes_one_argument(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError, ValueError:
        return False
    return True


def _labels(children: Array, n_clusters: int, *, by_node: bool) -> Array:
    """Clusters are numbered as in scikit-learn: by their nodes, or by their places in the heap that splits the tree."""
    n = len(children) + 1
    tops = subtrees(children, np.arange(n - 1) < n - n_clusters)
    if by_node:
        return np.unique(tops, return_inverse=True)[1]
    heap, numbers = [2 - 2 * n], np.empty(2 * n - 1, np.intp)
    for left, right in children[n - n_clusters :][::-1].tolist():
        heapq.heappush(heap, -left)
        heapq.heappushpop(heap, -right)
    numbers[np.negative(heap)] = np.arange(n_clusters)
    return np.asarray(numbers[tops])
