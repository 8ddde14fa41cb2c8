"""What the k-means estimators share: their starts, and all that they do once fitted."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from fastcluster_kernels import pairwise_distances
from fastcluster_kernels.arrays import Array, Floats, Labels, Matrix
from fastcluster_kernels.dispatch import Dataset, Points, as_centres, follows_data, prepare
from fastcluster_kernels.inputs import check_resolution, check_weighted_resolution
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.placement import to_host

from ..parts import Parts, dataset, row_by_row, rows_or_parts
from ..portable import Portable
from ..progress import Report
from ..validation import (
    check_enough_rows,
    check_integer,
    check_non_negative,
    check_option,
    check_verbose,
    densified,
    float_rows,
    require,
)
from ..warning import warn
from .partition import inertia
from .restarts import Start
from .scalable import drawn_seeds

type Init = str | ArrayLike | Callable[..., Matrix]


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

    @row_by_row
    @follows_data
    def predict(self, X: Matrix) -> Labels:
        """The nearest centre to each row, of shape (n_samples,). A tie goes to the lowest index."""
        points = self._points(X)
        return points.nearest(as_centres(self.cluster_centers_, points, name="cluster_centers_"))

    @row_by_row
    @follows_data
    def transform(self, X: Matrix) -> Floats:
        """The distance from each row to each centre, of shape (n_samples, n_clusters)."""
        check_is_fitted(self, "cluster_centers_")
        return pairwise_distances(float_rows(X, self, reset=False), self.cluster_centers_, self.metric)

    @follows_data
    def score(self, X: Matrix, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of X, so that higher is better."""
        check_is_fitted(self, "cluster_centers_")
        data = dataset(rows_or_parts(X, self, reset=False), Metric(self.metric), sample_weight)
        return -inertia(data, as_centres(self.cluster_centers_, data, name="cluster_centers_"))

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

    def _points(self, X: Matrix, sample_weight: ArrayLike | None = None) -> Points:
        check_is_fitted(self, "cluster_centers_")
        return prepare(float_rows(X, self, reset=False), Metric(self.metric), sample_weight)

    def _check_parameters(self) -> None:
        check_integer("n_clusters", self.n_clusters, 1)
        check_integer("n_init", self.n_init, 1, also=["auto"])
        check_integer("max_iter", self.max_iter, 1)
        check_verbose(self.verbose)
        check_non_negative("tol", self.tol)
        check_option("metric", self.metric, ["euclidean", "cosine"])
        named = isinstance(self.init, str) and self.init in ("k-means++", "k-means||", "random")
        require(
            "init",
            self.init,
            named or callable(self.init) or self._init_is_array,
            "'k-means++', 'k-means||', 'random', a callable or an array",
        )

    @property
    def _init_is_array(self) -> bool:
        return not isinstance(self.init, str) and (hasattr(self.init, "__len__") or hasattr(self.init, "__array__"))

    def _prepare_fit(self, X: Matrix, sample_weight: ArrayLike | None, *, on_dask: bool) -> tuple[Matrix, Dataset]:
        self._check_parameters()
        X = rows_or_parts(X, self, on_dask=on_dask)
        return X, prepare_to_seed(X, self.n_clusters, self.metric, sample_weight)

    def _tolerance(self, data: Dataset) -> float:
        return self.tol * data.mean_variance() if self.tol else 0.0

    def _n_starts(self, default: int) -> int:
        if self._init_is_array and self.n_init not in ("auto", 1):
            warn(
                "Explicit initial center position passed: performing only one init in "
                f"{type(self).__name__} instead of n_init={self.n_init}.",
                RuntimeWarning,
            )
        if self._init_is_array:
            return 1
        if self.n_init == "auto":
            return 1 if self.init in ("k-means++", "k-means||") else default
        return int(self.n_init)

    def _drawn_start(self, X: Matrix, data: Dataset, random: np.random.RandomState, report: Report) -> Start:
        k, init = int(self.n_clusters), self.init
        if isinstance(init, str) and init != "random":
            seeds = drawn_seeds(data, k, random, report, in_few_passes=init == "k-means||")
            return lambda rows: rows.dense(seeds(rows))
        centres = data.dense(data.sample(k, random)) if isinstance(init, str) else self._given_start(X, data, random)
        return lambda _: centres

    def _given_start(self, X: Matrix, data: Dataset, random: np.random.RandomState) -> Array:
        k, init = int(self.n_clusters), self.init
        if callable(init) and isinstance(X, Parts):
            X = float_rows(X.source) if X.is_local else X.source
        given: Any = init(X, k, random_state=random) if callable(init) else init
        centres = check_array(densified(to_host(given)), dtype=np.float64, input_name="init")
        for size, wanted, what in zip(
            centres.shape, (k, data.n_features), ("clusters", "features of the data"), strict=True
        ):
            if size != wanted:
                raise ValueError(
                    f"The shape of the initial centers {centres.shape} does not match the number of {what} {wanted}."
                )
        return as_centres(centres, data, name="init")


def prepare_to_seed(X: Matrix | Parts, k: int, metric: str, sample_weight: ArrayLike | None) -> Dataset:
    """Prepare rows that k centres are to be drawn from."""
    data = dataset(X, Metric(metric), sample_weight)
    check_enough_rows(len(data), k)
    check_resolution(data.extremes.greatest)
    if data.is_weighted:
        heaviest = data.fold(lambda points: float(points.weights.max()), max)
        check_weighted_resolution(heaviest, data.extremes.greatest or 1)
    if data.spherical and not data.fold(lambda points: bool(points.eligibility.any()), max):
        raise ValueError("Every row that has weight is zero, so none has a direction under the cosine metric.")
    return data
