"""The `KMedoids` estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from fastcluster_kernels.arrays import Array, Floats, Labels, Matrix
from fastcluster_kernels.dispatch import follows_data, resident
from fastcluster_kernels.placement import to_host

from ..kmeans.partition import in_use, warn_if_fewer
from ..neighbourhoods import Measure, MetricName
from ..neighbourhoods.choice import check_distances
from ..parts import row_by_row
from ..portable import Portable
from ..progress import Report, progress, silent
from ..validation import Seed, check_integer, check_option, check_verbose, densified, float_rows, require
from ..warning import warn
from .clara import clara, default_size
from .dissimilarities import Dissimilarities, Solution
from .searches import alternate, fasterpam, pam
from .starts import build, plusplus

_RUN = 16  # Neighbouring columns of a matrix are read together, so they are tried together.


class KMedoids(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Portable):  # type: ignore[misc]
    """Choose k of the rows, so that the sum of all rows' distances to the nearest of them is low.

    Parameters
    ----------
    n_clusters : int, default=8
    metric : str or callable, default="euclidean"
        One of `fastcluster_kernels.METRICS`, which need no large matrix; "precomputed", for a dense square matrix;
        or any other that `scipy.spatial.distance.cdist` takes.
    metric_params : dict, optional
        Such as `{"p": 3}` for "minkowski".
    method : {"fasterpam", "pam", "alternate", "clara"}, default="fasterpam"
        "fasterpam" and "pam" end where no swap of a medoid for another row helps; "pam" gives R's answers.
        "alternate" is quicker and worse. "clara" runs "fasterpam" on samples, for millions of rows.
    init : {"auto", "k-medoids++", "random", "build"} or array-like of n_clusters row numbers, default="auto"
        "auto" is "build" for "pam", and otherwise "k-medoids++".
    n_init : int or "auto", default="auto"
        The number of random starts, or of CLARA's samples; the best result is kept. "auto" is 1, or 5 samples.
    max_iter : int, default=300
        The most passes over the rows from one start. With 0, the start is the result.
    sample_size : int, optional
        The rows in each of CLARA's samples. By default 80 + 4k, or √(nk) / 3 if that is more.
    random_state : int, RandomState or None, default=None
        An int gives the same bits on every run, with any number of threads.
    verbose : int, default=0
        1 shows a progress bar on standard error.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        Ascending.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Those rows of X; None if distances are precomputed.
    labels_ : int32 ndarray of shape (n_samples,)
        Always equal to `predict(X)`.
    inertia_ : float
        The sum of the distances, not squared, to the nearest medoid.
    n_iter_ : int
    n_features_in_, feature_names_in_
        As in `KMeans`.

    Examples
    --------
    >>> KMedoids(2, random_state=0).fit([[0], [1], [3], [10], [11], [99]]).cluster_centers_.tolist()
    [[3.0], [99.0]]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: MetricName = "euclidean",
        metric_params: dict[str, Any] | None = None,
        method: str = "fasterpam",
        init: str | ArrayLike = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        sample_size: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.method = method
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.sample_size = sample_size
        self.random_state = random_state
        self.verbose = verbose

    @follows_data
    def fit(self, X: Matrix, y: Any = None) -> Self:
        """Cluster the rows of X. If it is precomputed, `X[i, j]` is the distance from point i to medoid j."""
        self._check_parameters()
        X, k = self._rows(X, reset=True), int(self.n_clusters)
        measure = Measure.of(self.metric, self.metric_params, None, X)
        if measure.is_precomputed:
            check_distances(X, square=True)
        data = Dissimilarities(resident(X) if measure.engine_metric() or measure.is_precomputed else X, measure)
        eligible = data.eligible()
        if len(eligible) < k:
            besides = "" if len(eligible) == len(data) else ", without the zero rows,"
            raise ValueError(f"n_samples={len(eligible)}{besides} should be >= n_clusters={k}.")
        init, random = self._init_among(eligible), check_random_state(self.random_state)
        with progress("KMedoids", self.verbose) as report:
            best = self._best(data if len(eligible) == len(data) else data.among(eligible), init, random, report)

        self.medoid_indices_, self.n_iter_, self._measure = np.sort(eligible[best.rows]), best.n_iter, measure
        self.cluster_centers_ = None if measure.is_precomputed else densified(data.take(self.medoid_indices_))
        self.labels_, distances = data.nearest(self._medoids())
        self.inertia_ = float(distances.sum())
        warn_if_fewer(in_use(self.labels_, k))
        if self.max_iter and not best.converged:
            warn("KMedoids stopped before it converged: raise max_iter.", ConvergenceWarning)
        return self

    @row_by_row
    @follows_data
    def predict(self, X: Matrix) -> Labels:
        """The nearest medoid to each row; a tie goes to the lowest. Precomputed X has a column per fitted row."""
        return self._queries(X).labels(self._medoids())

    @row_by_row
    @follows_data
    def transform(self, X: Matrix) -> Floats:
        """The distance from each row to each medoid, of shape (n_samples, n_clusters)."""
        return self._queries(X).to(self._medoids())

    @follows_data
    def score(self, X: Matrix, y: Any = None) -> float:
        """Minus the inertia of X, so that higher is better."""
        return -float(self._queries(X).nearest(self._medoids())[1].sum())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric != "precomputed"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.medoid_indices_)

    def _rows(self, X: Matrix, *, reset: bool) -> Matrix:
        return float_rows(X, self, reset=reset, sparse=self.metric != "precomputed")

    def _queries(self, X: Matrix) -> Dissimilarities:
        check_is_fitted(self)
        return Dissimilarities(self._rows(X, reset=False), self._measure)

    def _medoids(self) -> Array:
        return self.medoid_indices_ if self.cluster_centers_ is None else self.cluster_centers_

    def _check_parameters(self) -> None:
        check_integer("n_clusters", self.n_clusters, 1)
        check_option("method", self.method, ["fasterpam", "pam", "alternate", "clara"])
        check_integer("n_init", self.n_init, 1, also=["auto"])
        check_integer("max_iter", self.max_iter, 0)
        check_integer("sample_size", self.sample_size, self.n_clusters, also=[None])
        check_verbose(self.verbose)

    def _init_among(self, eligible: Array) -> str | Array:
        """The name of a start, or its places among the eligible rows."""
        if isinstance(self.init, str):
            check_option("init", self.init, ["auto", "k-medoids++", "random", "build"])
            return self.init if self.init != "auto" else "build" if self.method == "pam" else "k-medoids++"
        rows, k = np.asarray(to_host(self.init)), self.n_clusters
        holds = rows.shape == (k,) and rows.dtype.kind in "iu" and len(np.intersect1d(rows, eligible)) == k
        require("init", self.init, holds, f"a method's name, or the numbers of {k} different rows")
        return eligible.searchsorted(rows)

    def _best(
        self, data: Dissimilarities, init: str | Array, random: np.random.RandomState, report: Report
    ) -> Solution:
        k, n_init = int(self.n_clusters), None if self.n_init == "auto" else int(self.n_init)
        size = int(self.sample_size or default_size(len(data), k))
        if self.method != "clara" or size >= len(data):
            return self._solve(data, init, n_init or 1, random, report)

        def solve(sample: Dissimilarities, kept: Array) -> Solution:
            return self._solve(sample, init if isinstance(init, str) else kept, 1, random, silent)

        return clara(
            data, solve, np.empty(0, np.intp) if isinstance(init, str) else init, n_init or 5, size, random, report
        )

    def _solve(
        self, data: Dissimilarities, init: str | Array, n_init: int, random: np.random.RandomState, report: Report
    ) -> Solution:
        n, k, max_iter, found = len(data), int(self.n_clusters), int(self.max_iter), []
        medoids = data.medoids(k)
        for _ in range(n_init):
            if not isinstance(init, str):
                medoids.reset(init)
            elif init == "build":
                build(medoids, k, report)
            elif init == "random":
                medoids.reset(random.choice(n, k, replace=False))
            else:
                plusplus(medoids, k, random)
            if self.method in ("pam", "alternate"):
                outcome = (pam if self.method == "pam" else alternate)(medoids, max_iter, report)
            else:  # Sorted rows would make for many small swaps.
                run = _RUN if self.metric == "precomputed" else 1
                order = (random.permutation(-(-n // run))[:, None] * run + np.arange(run)).ravel()
                outcome = fasterpam(medoids, order[order < n], max_iter, report)
            found.append(Solution(medoids.rows, float(medoids.distances.sum()), *outcome))
        return min(found, key=lambda solution: solution.cost)
