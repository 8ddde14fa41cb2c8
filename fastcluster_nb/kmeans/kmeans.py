"""The `KMeans` estimator."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from fastcluster_kernels.arrays import Matrix
from fastcluster_kernels.dispatch import Dataset, follows_data
from fastcluster_kernels.inputs import is_lazy

from ..progress import progress
from ..validation import Seed, check_flag, check_option
from .base import BaseKMeans, Init
from .lloyd import lloyd
from .partition import Partition, improves, in_use, warn_if_fewer
from .restarts import Start, side_by_side


class KMeans(BaseKMeans):
    """k-means by Lloyd's algorithm, with every label the one that float64 arithmetic gives.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "k-means||", "random"}, array-like or callable, default="k-means++"
        How to start. An array has the shape (n_clusters, n_features), and a callable is called as
        `init(X, n_clusters, random_state=...)`. "k-means||" differs from "k-means++" only for data on disk, which it
        seeds in a few passes. On Dask, both mean "k-means||".
    n_init : int or "auto", default="auto"
        The number of starts; the one that ends with the least inertia is kept. "auto" is 10 for
        "random" or a callable, and otherwise 1.
    max_iter : int, default=300
        The most iterations from one start.
    tol : float, default=1e-4
        Stop once the centres' summed squared shift is at most `tol` × the mean variance of the features.
    verbose : int, default=0
        1 shows a progress bar on standard error.
    random_state : int, RandomState or None, default=None
        An int gives the same bits on every run, with any number of threads.
    copy_x : bool, default=True
        Has no effect: X is never written to.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Has no effect: both name the same result.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" is spherical k-means: only a row's direction counts, and centres have length 1.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        float32 for float32 input, else float64.
    labels_ : int32 ndarray of shape (n_samples,)
        Always equal to `predict(X)`, and lazy for a Dask collection.
    inertia_ : float
        The weighted sum of squared distances to the nearest centre, or under cosine of cosine distances.
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X was a data frame with string column names.

    Examples
    --------
    >>> KMeans(2, random_state=0).fit([[0.0], [1.0], [10.0], [11.0]]).cluster_centers_.tolist()
    [[10.5], [0.5]]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str = "euclidean",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric

    @follows_data
    def fit(self, X: Matrix, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster X, of shape (n_samples, n_features): in memory, on disk or on Dask. `y` is ignored."""
        (rows, data), k = self._prepare_fit(X, sample_weight, on_dask=True), int(self.n_clusters)
        self._fit(rows, data, self._tolerance(data))
        warn_if_fewer(data.fold(lambda _, labels: in_use(labels, k), np.logical_or, self.labels_))
        if is_lazy(X):  # The labels of the fit would keep its rows in the workers' memory.
            self.labels_ = self.predict(X)
        return self

    def _for_each_k(self, X: Matrix, counts: list[int]) -> Iterator[Self]:
        """Fit with each number of clusters, of which the last is the greatest. The rows are prepared once."""
        X, data = self.set_params(n_clusters=counts[-1])._prepare_fit(X, None, on_dask=False)
        tolerance = self._tolerance(data)
        for k in counts:
            self.set_params(n_clusters=k)._fit(X, data, tolerance)
            yield self

    def _fit(self, X: Matrix, data: Dataset, tolerance: float) -> None:
        random, best = check_random_state(self.random_state), None
        with progress("KMeans", self.verbose) as report:

            def descend(start: Start, rows: Dataset) -> tuple[Partition, int]:
                return lloyd(rows, start(rows), max_iter=int(self.max_iter), tolerance=tolerance, report=report)

            starts = (self._drawn_start(X, data, random, report) for _ in range(self._n_starts(default=10)))
            for partition, n_iter in side_by_side(descend, starts, data, int(self.n_clusters), report):
                if best is None or improves(data, partition, best):
                    best, best_n_iter = partition, n_iter
        assert best is not None
        (self.cluster_centers_, self.labels_, self.inertia_), self.n_iter_ = best, best_n_iter

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_flag("copy_x", self.copy_x)
        check_option("algorithm", self.algorithm, ["lloyd", "elkan"])
