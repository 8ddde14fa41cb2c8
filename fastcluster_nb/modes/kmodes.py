"""The `KModes` estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from fastcluster_kernels.arrays import Array, Labels
from fastcluster_kernels.dispatch import at_most_threads, on_cpu
from fastcluster_kernels.inputs import is_lazy

from ..parts import parts_of, row_by_row
from ..validation import Seed
from .base import BaseModes, Data
from .coding import TableCoding
from .vocabulary import PartedCoding


class KModes(BaseModes):
    """k-modes: rows of categories go to the centre from which they differ in the fewest columns.

    Every value is a category: a string, a number or anything hashable. Missing values are one more.

    Parameters
    ----------
    n_clusters : int, default=8
    max_iter : int, default=100
        The most iterations from one start.
    cat_dissim : None, default=None
        Simple matching is the only dissimilarity. kmodes' `matching_dissim` is accepted as its name.
    init : {"Cao", "Huang", "random"} or array-like of shape (n_clusters, n_features), default="Cao"
        How to start. Names may be in any case, and an array holds values like those of X.
    n_init : int, default=10
        The number of starts; the one that ends with the least cost is kept. "Cao" and an array make one.
    verbose : int, default=0
        1 shows a progress bar on standard error.
    random_state : int, RandomState or None, default=None
        An int gives the same bits on every run, with any number of threads.
    n_jobs : int or None, default=None
        A cap on the threads. None and -1 are all that are allowed.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Each cluster's modes, as values of X. Its type is that of X, or object where the columns' types differ.
    cluster_centroids_ : ndarray of shape (n_clusters, n_features)
        The same, under kmodes' name.
    labels_ : int32 ndarray of shape (n_samples,)
        Always equal to `predict(X)`. Lazy if X is a Dask collection.
    cost_ : float
        The weighted count of values that differ from their centre's.
    epoch_costs_ : list of float
        The cost of the seeds, and then after each iteration.
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X was a data frame with string column names.

    Examples
    --------
    >>> KModes(2).fit([["red", "S"], ["red", "S"], ["blue", None], ["blue", None]]).cluster_centers_.tolist()
    [['red', 'S'], ['blue', None]]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        max_iter: int = 100,
        cat_dissim: Any = None,
        init: str | Data = "Cao",
        n_init: int = 10,
        verbose: int = 0,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.cat_dissim = cat_dissim
        self.init = init
        self.n_init = n_init
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    @on_cpu
    def fit(self, X: Data, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster X, of shape (n_samples, n_features): in memory, on disk or on Dask. `y` is ignored."""
        self._check_parameters()
        parts = parts_of(X)
        table = self._read(X if parts is None else parts.example, reset=True)
        with at_most_threads(self.n_jobs):
            if parts is None:
                self._fit(TableCoding(table, np.ones(table.shape[1], bool), sample_weight))
            else:
                self._fit(PartedCoding(parts, sample_weight))
        if is_lazy(X):  # The labels of the fit would keep its codes in the workers' memory.
            self.labels_ = self.predict(X)
        return self

    def fit_predict(self, X: Data, y: Any = None, sample_weight: ArrayLike | None = None) -> Labels:
        """Fit, and return the cluster of each row, of shape (n_samples,)."""
        return self.fit(X, sample_weight=sample_weight).labels_

    @row_by_row
    @on_cpu
    def predict(self, X: Data) -> Labels:
        """The nearest centre to each row, the lowest on ties. A value that the fit never saw matches nothing."""
        return self._assign(X)[0]

    @property
    def cluster_centroids_(self) -> Array:
        check_is_fitted(self, "cluster_centers_")
        return self.cluster_centers_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags

    def _measure(self) -> tuple[Array, float]:
        return np.ones(self.cluster_centers_.shape[1], bool), 1.0
