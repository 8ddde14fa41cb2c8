"""The `MeanShift` estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from fastcluster_kernels import assign
from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.density import index
from fastcluster_kernels.dispatch import Points, as_centres, at_most_threads, follows_data, prepare_dense, resident
from fastcluster_kernels.inputs import as_dense
from fastcluster_kernels.placement import to_host

from ..parts import row_by_row
from ..portable import Portable
from ..progress import progress
from ..validation import check_flag, check_integer, check_jobs, check_number, check_option, float_rows
from .bandwidth import estimate_bandwidth, get_bin_seeds
from .modes import EUCLIDEAN, climb, strongest, visited_windows


class MeanShift(ClusterMixin, Portable):  # type: ignore[misc]
    """Clusters are the modes of a kernel density estimate, found by climbing it from seeds.

    Parameters
    ----------
    bandwidth : float, optional
        The radius of a flat window, or the standard deviation of a Gaussian one. By default `estimate_bandwidth(X)`.
    seeds : array-like of shape (n_seeds, n_features), optional
        By default every row, or with `bin_seeding` the points of a grid.
    bin_seeding : bool, default=False
    min_bin_freq : int, default=1
        The rows that a cell of that grid needs to be a seed.
    cluster_all : bool, default=True
        If False, rows that no mode claims are -1: with "nearest", those beyond the bandwidth of all modes;
        with "visits", those that no window covered.
    n_jobs : int, optional
        The most threads to use. None and -1 are all that are allowed.
    max_iter : int, default=300
    kernel : {"flat", "gaussian"}, default="flat"
    assign_labels : {"nearest", "visits"}, default="nearest"
        A row goes to the nearest mode, or to the mode whose windows, on their way there, had it within the
        bandwidth most often. The second follows the shape of the density.
    verbose : int, default=0
        1 shows a progress bar on standard error.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The modes, densest first.
    labels_ : ndarray of shape (n_samples,)
    bandwidth_ : float
    n_iter_ : int
        The most iterations that a seed took.
    n_features_in_, feature_names_in_
        As in `KMeans`.
    """

    def __init__(
        self,
        *,
        bandwidth: float | None = None,
        seeds: ArrayLike | None = None,
        bin_seeding: bool = False,
        min_bin_freq: int = 1,
        cluster_all: bool = True,
        n_jobs: int | None = None,
        max_iter: int = 300,
        kernel: str = "flat",
        assign_labels: str = "nearest",
        verbose: int = 0,
    ) -> None:
        self.bandwidth = bandwidth
        self.seeds = seeds
        self.bin_seeding = bin_seeding
        self.min_bin_freq = min_bin_freq
        self.cluster_all = cluster_all
        self.n_jobs = n_jobs
        self.max_iter = max_iter
        self.kernel = kernel
        self.assign_labels = assign_labels
        self.verbose = verbose

    @follows_data
    def fit(self, X: Matrix, y: Any = None) -> Self:
        """Cluster the rows of X, which is dense. `y` is ignored."""
        self._check_parameters()
        X = float_rows(X, self, sparse=False)
        with at_most_threads(self.n_jobs), progress("MeanShift", self.verbose) as report:
            points = prepare_dense(rows := resident(X), EUCLIDEAN)
            bandwidth = float(self.bandwidth or estimate_bandwidth(rows))
            path = climb(
                points,
                self._seeds(X, bandwidth),
                bandwidth,
                gaussian=self.kernel == "gaussian" and bandwidth > 1e-150,  # Any narrower is flat in float64.
                max_iter=int(self.max_iter),
                keep_steps=self.assign_labels == "visits",
                report=report,
            )
            if not len(path.ends):
                raise ValueError(
                    f"No point was within bandwidth={bandwidth:f} of any seed. "
                    "Try a different seeding strategy or increase the bandwidth."
                )
            self.cluster_centers_ = strongest(path.ends, path.weights, bandwidth).astype(X.dtype)
            self.bandwidth_, self.n_iter_, self._visits = bandwidth, path.n_iter, None
            if path.steps:
                self._visits = visited_windows(path, assign(path.ends, self.cluster_centers_).labels)
            self.labels_ = self._labels(points, cluster_all=self.cluster_all)
        return self

    @row_by_row
    @follows_data
    def predict(self, X: Matrix) -> Array:
        """The cluster of each row, by `assign_labels`. As in scikit-learn, every row gets one."""
        check_is_fitted(self)
        with at_most_threads(self.n_jobs):
            return self._labels(
                prepare_dense(float_rows(X, self, reset=False, sparse=False), EUCLIDEAN), cluster_all=True
            )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def _seeds(self, X: Array, bandwidth: float) -> Array:
        if self.seeds is not None:
            return as_dense(to_host(self.seeds), "seeds", X.shape[1])
        seeds: Array = get_bin_seeds(X, bandwidth, self.min_bin_freq) if self.bin_seeding else to_host(X)
        if not len(seeds):
            raise ValueError(f"No bin holds min_bin_freq={self.min_bin_freq} rows, so there are no seeds.")
        return seeds

    def _labels(self, points: Points, *, cluster_all: bool) -> Array:
        centres = as_centres(self.cluster_centers_, points, name="cluster_centers_")
        nearest = points.nearest(centres)
        if self._visits:
            windows, modes, counts = self._visits
            around = index(prepare_dense(windows, EUCLIDEAN), EUCLIDEAN, points, direct=True)
            winners = around.votes(self.bandwidth_, modes, counts)
            return np.where(winners < 0, nearest, winners) if cluster_all else winners
        if not cluster_all:
            nearest = np.where(np.sqrt(points.squared_distances(centres, nearest)) > self.bandwidth_, -1, nearest)
        return nearest.astype(np.intp)

    def _check_parameters(self) -> None:
        if self.bandwidth is not None:
            check_number("bandwidth", self.bandwidth, 0, 1e150, above=True)
        check_flag("bin_seeding", self.bin_seeding)
        check_flag("cluster_all", self.cluster_all)
        check_integer("min_bin_freq", self.min_bin_freq, 1)
        check_integer("max_iter", self.max_iter, 0)
        check_option("kernel", self.kernel, ["flat", "gaussian"])
        check_option("assign_labels", self.assign_labels, ["nearest", "visits"])
        check_jobs(self.n_jobs)


def mean_shift(X: Matrix, **parameters: Any) -> tuple[Array, Array]:
    """Fit `MeanShift(**parameters)`, and return (centres, labels)."""
    model = MeanShift(**parameters).fit(X)
    return model.cluster_centers_, model.labels_
