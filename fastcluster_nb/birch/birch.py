"""The `Birch` estimator."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from fastcluster_kernels import pairwise_distances
from fastcluster_kernels.arrays import Array, Floats, Matrix
from fastcluster_kernels.cf_tree import Tree
from fastcluster_kernels.dispatch import follows_data
from fastcluster_kernels.placement import to_host
from fastcluster_kernels.slices import in_slices

from ..hierarchical import AgglomerativeClustering
from ..parts import Parts, row_by_row, rows_or_parts
from ..portable import Portable
from ..progress import progress
from ..validation import check_flag, check_integer, check_number, check_verbose, float_rows, require
from ..warning import warn
from .summary import nearest_centres, summarise
from .views import Node


class Birch(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, Portable):  # type: ignore[misc]
    """Sum the rows up as small subclusters in one pass, and then cluster the subclusters' centres.

    Parameters
    ----------
    threshold : float, default=0.5
        The greatest radius of a subcluster: the root mean square of its rows' distances from its centre.
    branching_factor : int, default=50
        The most entries in a node of the tree.
    n_clusters : int, clusterer or None, default=3
        The global step. An int is Ward's method with that many clusters. Anything with `fit_predict` is fitted to
        the centres. With None, each subcluster is a cluster.
    compute_labels : bool, default=True
        Whether fitting sets `labels_`.
    max_subclusters : int, optional
        Whenever there would be more, the threshold rises and the tree is rebuilt from its subclusters.
    min_subcluster_size : int, default=1
        Subclusters with fewer rows stay out of the global step, and rows that are nearest to them are noise.
    verbose : int, default=0
        1 shows a progress bar on standard error.

    Attributes
    ----------
    subcluster_centers_ : ndarray of shape (n_subclusters, n_features)
    subcluster_sizes_ : ndarray of shape (n_subclusters,)
        How many rows each took in.
    subcluster_labels_ : ndarray of shape (n_subclusters,)
        The cluster of each; −1 is noise.
    labels_ : ndarray of shape (n_samples,)
        `predict(X)` for the rows of the last call that had any, as it was then.
    threshold_ : float
        The threshold in force, which `max_subclusters` may have raised.
    root_, dummy_leaf_
        Read-only views of the tree's root, and of an empty leaf before the first, with scikit-learn's attributes.
    n_features_in_, feature_names_in_
        As in `KMeans`.

    Examples
    --------
    >>> Birch(n_clusters=None).fit([[0], [0.5], [10], [10.5]]).subcluster_centers_.tolist()
    [[0.25], [10.25]]
    """

    subcluster_centers_: Array
    subcluster_sizes_: Array
    threshold_: float
    _tree: Tree

    def __init__(
        self,
        *,
        threshold: float = 0.5,
        branching_factor: int = 50,
        n_clusters: Any = 3,
        compute_labels: bool = True,
        max_subclusters: int | None = None,
        min_subcluster_size: int = 1,
        verbose: int = 0,
    ) -> None:
        self.threshold = threshold
        self.branching_factor = branching_factor
        self.n_clusters = n_clusters
        self.compute_labels = compute_labels
        self.max_subclusters = max_subclusters
        self.min_subcluster_size = min_subcluster_size
        self.verbose = verbose

    @follows_data
    def fit(self, X: Matrix, y: Any = None) -> Self:
        """Build a new tree from the rows of X, and cluster its subclusters."""
        return self._fit(X, afresh=True)

    @follows_data
    def partial_fit(self, X: Matrix | None = None, y: Any = None) -> Self:
        """Insert more rows, if any are given, and repeat the global step. Batching changes no subcluster."""
        if X is not None:
            return self._fit(X, afresh=not self.__sklearn_is_fitted__())
        check_is_fitted(self)
        self._check_parameters()
        self.subcluster_labels_ = self._global_step(self.subcluster_centers_, self.subcluster_sizes_)
        return self

    def fit_predict(self, X: Matrix, y: Any = None) -> Array:
        """Fit, and return the labels of X even without `compute_labels`."""
        self.fit(X)
        return self.labels_ if self.compute_labels else self.predict(X)

    @row_by_row
    @follows_data
    def predict(self, X: Matrix) -> Array:
        """The cluster of each row's nearest subcluster."""
        check_is_fitted(self)
        return self._labels(float_rows(X, self, reset=False))

    @row_by_row
    @follows_data
    def transform(self, X: Matrix) -> Floats:
        """The distance from each row to each subcluster's centre, of shape (n_samples, n_subclusters)."""
        check_is_fitted(self)
        return pairwise_distances(float_rows(X, self, reset=False), self.subcluster_centers_)

    @property
    def root_(self) -> Node:
        return Node(self._tree, self._tree.root)

    @property
    def dummy_leaf_(self) -> Node:
        return Node(self._tree, -1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_tree")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.subcluster_centers_)

    def _get_leaves(self) -> list[Node]:
        """Private in scikit-learn too, but its users' one way to the subclusters' sizes."""
        leaves = [self.dummy_leaf_]
        while following := leaves[-1].next_leaf_:
            leaves.append(following)
        return leaves[1:]

    def _for_each_k(self, X: Matrix, counts: list[int]) -> Iterator[Self]:
        """Fit with each number of clusters. Only the global step is repeated."""
        self.set_params(n_clusters=None).fit(X)
        nearest = self._nearest(X)
        for k in counts:
            self.labels_ = self.set_params(n_clusters=k).partial_fit().subcluster_labels_[nearest]
            yield self

    def _fit(self, X: Matrix, *, afresh: bool) -> Self:
        self._check_parameters()
        if afresh:  # If this call fails, the old tree must not meet rows of a new width.
            for name in [key for key in vars(self) if key == "_tree" or key.endswith("_")]:
                self.__dict__.pop(name, None)
        X, threshold = rows_or_parts(X, self, reset=afresh, on_dask=False), float(self.threshold)
        if afresh:
            tree, dtype = Tree.empty(X.shape[1], int(self.branching_factor)), X.dtype
        else:
            tree, dtype, threshold = self._tree, self.subcluster_centers_.dtype, max(threshold, self.threshold_)
        with progress("Birch", self.verbose) as report:
            tree, threshold = summarise(tree, X, threshold, self.max_subclusters and int(self.max_subclusters), report)
            found = tree.subclusters()
            centres, sizes = tree.centroids(found).astype(dtype, copy=False), found.counts.astype(np.int64)
            report("clustering subclusters", 0, len(centres))
            self.subcluster_labels_ = self._global_step(centres, sizes)
            self.subcluster_centers_, self.subcluster_sizes_ = centres, sizes
            self._tree, self.threshold_ = tree, threshold
            self.__dict__.pop("labels_", None)
            if self.compute_labels:
                report("labelling rows", 0, X.shape[0])
                self.labels_ = self._labels(X)
                report("labelling rows", X.shape[0], X.shape[0])
        return self

    def _global_step(self, centres: Array, sizes: Array) -> Array:
        labels, dense = np.full(len(centres), -1, np.intp), np.flatnonzero(sizes >= self.min_subcluster_size)
        is_count = isinstance(self.n_clusters, Integral)
        if len(dense) < (wanted := self.n_clusters if is_count else 1):
            advice = "Decrease the threshold." if len(dense) == len(centres) else "Lower min_subcluster_size."
            message = f"Number of subclusters found ({len(dense)}) by BIRCH is less than ({wanted}). {advice}"
            warn(message, ConvergenceWarning)
        if self.n_clusters is None or len(dense) < wanted or (is_count and len(dense) == 1):
            labels[dense] = np.arange(len(dense))
        else:
            clusterer = AgglomerativeClustering(self.n_clusters) if is_count else self.n_clusters
            labels[dense] = clusterer.fit_predict(centres[dense])
        return labels

    def _nearest(self, X: Matrix | Parts) -> Array:
        if isinstance(X, Parts):
            return X.mapped(self._nearest).joined(np.empty(0, np.int32))
        return np.asarray(to_host(nearest_centres(X, self.subcluster_centers_)))

    def _labels(self, X: Matrix | Parts) -> Array:
        if isinstance(X, Parts):
            return X.mapped(self._labels).joined(self.subcluster_labels_)
        return in_slices(self.subcluster_labels_.take, self._nearest(X))

    def _check_parameters(self) -> None:
        check_number("threshold", self.threshold, 0, above=True)
        check_integer("branching_factor", self.branching_factor, 2)
        k = self.n_clusters
        holds = k is None or (
            int(k) >= 1 if isinstance(k, Integral) else hasattr(k, "fit_predict") and not isinstance(k, type)
        )
        require("n_clusters", k, holds, "a positive integer, a clusterer or None")
        check_flag("compute_labels", self.compute_labels)
        check_integer("max_subclusters", self.max_subclusters, 1, also=[None])
        check_integer("min_subcluster_size", self.min_subcluster_size, 1)
        check_verbose(self.verbose)
