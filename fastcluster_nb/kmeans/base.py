"""What the k-means estimators share: their starts, and all that they do once fitted."""

import warnings
from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from fastcluster_kernels import pairwise_distances
from fastcluster_kernels.arrays import Array, Floats, Labels, Matrix
from fastcluster_kernels.dispatch import Points, as_centres, follows_data, prepare
from fastcluster_kernels.inputs import check_resolution
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.placement import take_rows, to_host

from ..portable import Portable
from ..progress import Report
from ..validation import check_integer, check_non_negative, check_option, check_verbose, float_rows, require
from .partition import inertia
from .plusplus import plusplus

Init: TypeAlias = str | ArrayLike | Callable[..., Matrix]


class BaseKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Portable):  # type: ignore[misc]
    n_clusters: int
    init: Init
    n_init: int | str
    max_iter: int
    tol: float
    verbose: int
    metric: str
    cluster_centers_: Floats
    labels_: Labels

    def fit(self, X: Matrix, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        raise NotImplementedError

    def fit_predict(self, X: Matrix, y: Any = None, sample_weight: ArrayLike | None = None) -> Labels:
        """Fit, and return the cluster of each row, of shape (n_samples,)."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if hasattr(self, "labels_") else self.predict(X)

    def fit_transform(self, X: Matrix, y: Any = None, sample_weight: ArrayLike | None = None) -> Floats:
        """Fit, and return the distance from each row to each centre, of shape (n_samples, n_clusters)."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    @follows_data
    def predict(self, X: Matrix) -> Labels:
        """The nearest centre to each row, of shape (n_samples,). A tie goes to the lowest index."""
        points, centres = self._with_centres(X)
        return points.nearest(centres)

    @follows_data
    def transform(self, X: Matrix) -> Floats:
        """The distance from each row to each centre, of shape (n_samples, n_clusters)."""
        check_is_fitted(self, "cluster_centers_")
        return pairwise_distances(float_rows(X, self, reset=False), self.cluster_centers_, self.metric)

    @follows_data
    def score(self, X: Matrix, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of X, so that higher is better."""
        points, centres = self._with_centres(X, sample_weight)
        return -inertia(points, centres, points.nearest(centres))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _with_centres(self, X: Matrix, sample_weight: ArrayLike | None = None) -> tuple[Points, Array]:
        check_is_fitted(self, "cluster_centers_")
        points = prepare(float_rows(X, self, reset=False), Metric(self.metric), sample_weight)
        return points, as_centres(self.cluster_centers_, points, name="cluster_centers_")

    def _check_parameters(self) -> None:
        check_integer("n_clusters", self.n_clusters, 1)
        check_integer("n_init", self.n_init, 1, also=["auto"])
        check_integer("max_iter", self.max_iter, 1)
        check_verbose(self.verbose)
        check_non_negative("tol", self.tol)
        check_option("metric", self.metric, ["euclidean", "cosine"])
        named = isinstance(self.init, str) and self.init in ("k-means++", "random")
        require(
            "init",
            self.init,
            named or callable(self.init) or self._init_is_array,
            "'k-means++', 'random', a callable or an array",
        )

    @property
    def _init_is_array(self) -> bool:
        return not isinstance(self.init, str) and (hasattr(self.init, "__len__") or hasattr(self.init, "__array__"))

    def _prepare_fit(self, X: Matrix, sample_weight: ArrayLike | None) -> tuple[Matrix, Points]:
        self._check_parameters()
        X = float_rows(X, self)
        return X, prepare_to_seed(X, self.n_clusters, self.metric, sample_weight)

    def _tolerance(self, points: Points) -> float:
        return self.tol * points.mean_variance() if self.tol else 0.0

    def _n_starts(self, default: int) -> int:
        if self._init_is_array and self.n_init not in ("auto", 1):
            warnings.warn(
                "Explicit initial center position passed: performing only one init in "
                f"{type(self).__name__} instead of n_init={self.n_init}.",
                RuntimeWarning,
                stacklevel=5,
            )
        if self._init_is_array:
            return 1
        if self.n_init == "auto":
            return 1 if self.init == "k-means++" else default
        return int(self.n_init)

    def _start(
        self, X: Matrix, points: Points, random: np.random.RandomState, report: Report, sample_size: int | None = None
    ) -> Array:
        """Initial centres from the rows, or from a sample of them."""
        k, init = int(self.n_clusters), self.init
        if sample_size is not None and sample_size < len(points):
            rows = random.randint(0, len(points), sample_size)
            if not points.eligibility[rows].all():  # Weightless rows would crowd out those that count.
                rows = random.choice(np.flatnonzero(points.eligibility), sample_size)
            X, points = take_rows(X, rows) if callable(init) else None, points.take(rows)

        if isinstance(init, str) and init == "k-means++":
            return points.dense(plusplus(points, k, random, report=report))
        if isinstance(init, str):
            chances = points.eligibility / points.eligibility.sum()
            return points.dense(random.choice(len(points), k, replace=bool(np.count_nonzero(chances) < k), p=chances))
        given: Any = init(X, k, random_state=random) if callable(init) else init
        centres = check_array(
            given.toarray() if issparse(given) else to_host(given), dtype=np.float64, input_name="init"
        )
        for size, wanted, what in zip(
            centres.shape, (k, points.n_features), ("clusters", "features of the data"), strict=True
        ):
            if size != wanted:
                raise ValueError(
                    f"The shape of the initial centers {centres.shape} does not match the number of {what} {wanted}."
                )
        return as_centres(centres, points, name="init")


def prepare_to_seed(X: Matrix, k: int, metric: str, sample_weight: ArrayLike | None) -> Points:
    """Prepare rows that k centres are to be drawn from."""
    points = prepare(X, Metric(metric), sample_weight)
    if len(points) < k:
        raise ValueError(f"n_samples={len(points)} should be >= n_clusters={k}.")
    check_resolution(points.extremes.greatest)
    if len(points.given_weights) and points.given_weights.max() * min(1, points.extremes.greatest or 1) ** 2 < 1e-280:
        raise ValueError("sample_weight is so small that weighted distances underflow: rescale it.")
    if points.spherical and not points.eligibility.any():
        raise ValueError("Every row that has weight is zero, so none has a direction under the cosine metric.")
    return points
