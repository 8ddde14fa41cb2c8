"""The `DIANA` estimator."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import ClusterMixin

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import follows_data
from fastcluster_kernels.inputs import check_magnitude
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.placement import to_host

from ..hierarchical.trees import check_cut, coefficient, cut_tree
from ..memory import check_room
from ..neighbourhoods import Measure, MetricName
from ..neighbourhoods.choice import check_distances, check_symmetry
from ..portable import Portable
from ..progress import progress
from ..validation import check_enough_rows, check_verbose, densified, float_rows
from .splinters import divide


class DIANA(ClusterMixin, Portable):  # type: ignore[misc]
    """Divisive analysis: split the rows in two, and each part again, as R's `cluster::diana` does.

    Parameters
    ----------
    n_clusters : int or None, default=2
        The widest clusters are split first. It must be None if `distance_threshold` is given.
    metric : str or callable, default="euclidean"
        One of `fastcluster_kernels.METRICS`, which need no n × n matrix; "precomputed", for a dense symmetric matrix;
        or any other that `scipy.spatial.distance.cdist` takes.
    metric_params : dict, optional
        Such as `{"p": 3}` for "minkowski".
    distance_threshold : float, optional
        Clusters are split until every diameter is below this.
    verbose : int, default=0
        1 shows a progress bar on standard error.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Numbered in the order of each cluster's first row.
    n_clusters_ : int
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The whole hierarchy in SciPy's form, last split first. A height is the diameter of the cluster that is split.
    divisive_coefficient_ : float
        The mean over the rows of 1 − (the diameter of the row's last cluster / the diameter of all the rows).
    n_features_in_, feature_names_in_
        As in `KMeans`.

    Examples
    --------
    >>> DIANA(2).fit([[0], [1], [3], [10], [12]]).labels_.tolist()
    [0, 0, 0, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: MetricName = "euclidean",
        metric_params: dict[str, Any] | None = None,
        distance_threshold: float | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.distance_threshold = distance_threshold
        self.verbose = verbose

    @follows_data
    def fit(self, X: Matrix, y: Any = None) -> Self:
        """Build the whole hierarchy of the rows of X, and cut it."""
        self._check_parameters()
        X = float_rows(to_host(X), self, sparse=self.metric != "precomputed")
        check_enough_rows(X.shape[0], self.n_clusters or 1)
        data, metric = _rows_or_distances(X, Measure.of(self.metric, self.metric_params, None, X))
        with progress("DIANA", self.verbose) as report:
            self.linkage_matrix_ = divide(data, metric, report)
        self.divisive_coefficient_ = coefficient(self.linkage_matrix_)
        return self._cut()

    def _for_each_k(self, X: Matrix, counts: list[int]) -> Iterator[Self]:
        self.set_params(n_clusters=counts[-1], distance_threshold=None).fit(X)
        return (self.set_params(n_clusters=k)._cut() for k in counts)

    def _cut(self) -> Self:
        self.labels_ = cut_tree(self.linkage_matrix_, self.n_clusters, self.distance_threshold)
        self.n_clusters_ = int(self.labels_.max()) + 1
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric != "precomputed"
        return tags

    def _check_parameters(self) -> None:
        check_cut(self.n_clusters, self.distance_threshold)
        check_verbose(self.verbose)


def _rows_or_distances(X: Matrix, measure: Measure) -> tuple[Array, Metric | None]:
    """Dense rows and the engine's metric for them, or else a matrix of all distances."""
    if measure.is_precomputed:
        check_distances(X, square=True)
        check_magnitude(greatest := float(X.max()), "X", np.inf)
        check_symmetry(X, 1e-5 * greatest)
        return X, None
    (n, d), metric = X.shape, measure.engine_metric()
    if metric and not (issparse(X) and d > n):
        check_room(
            issparse(X) * n * d * X.dtype.itemsize, "DIANA makes sparse rows dense, which", "Use fewer features."
        )
        return densified(X), metric
    what = f"DIANA with {'wide sparse rows' if metric else 'this metric'} stores all distances, which"
    check_room(8 * n**2, what, "Use dense rows and one of the engine's metrics.")
    return measure.matrix(X, X), None
