"""The `MiniBatchKMeans` estimator."""

import math
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import Dataset, Points, as_centres, follows_data
from fastcluster_kernels.placement import take_rows

from ..progress import Report, progress, silent
from ..validation import Seed, check_flag, check_integer, check_non_negative, float_rows
from ..warning import warn
from .base import BaseKMeans, Init, prepare_to_seed
from .minibatch import Learner, Stream, label_all, label_batch, minibatch
from .partition import Partition, inertia


class MiniBatchKMeans(BaseKMeans):
    """k-means learned from random batches of rows, or from a stream through `partial_fit`.

    Parameters
    ----------
    n_clusters, init, verbose, random_state, metric
        As in `KMeans`.
    max_iter : int, default=100
        The most rows to learn from, as a multiple of the number of rows.
    batch_size : int, default=1024
    compute_labels : bool, default=True
        Whether to label all of X at the end. Then, or if X is small, `fit` revives centres that win no row.
    tol : float, default=0
        If positive, stop once a batch shifts the centres as little as `KMeans` would stop at.
    max_no_improvement : int or None, default=10
        Stop after this many batches in a row that do not lower the smoothed inertia.
    init_size : int, optional
        How many rows to sample for a start: by default 3 × `batch_size`, or 3 × `n_clusters` if that is too few.
    n_init : int or "auto", default="auto"
        The number of starts to compare on a sample; only the best is run. "auto" is 3 for "random" or a
        callable, and otherwise 1.
    reassignment_ratio : float, default=0.01
        A centre with less than this share of the heaviest centre's weight moves to a random row.

    Attributes
    ----------
    cluster_centers_, n_features_in_, feature_names_in_
        As in `KMeans`.
    labels_ : int32 ndarray of shape (n_samples,)
        Only with `compute_labels`. After `partial_fit`, those of its batch.
    inertia_ : float
        As in `KMeans`. Without `compute_labels`, `fit` estimates it from the last batches.
    n_iter_ : int
        The rows that `fit` learned from, as a multiple of the number of rows, rounded up.
    n_steps_ : int
        The batches learned from.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Seed = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        metric: str = "euclidean",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.metric = metric

    @follows_data
    def fit(self, X: Matrix, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster X, of shape (n_samples, n_features), in memory or on disk. `y` is ignored."""
        X, data = self._prepare_fit(X, sample_weight, on_dask=False)
        random, n = check_random_state(self.random_state), len(data)
        batch_size, init_size = self._sizes(n)
        with progress("MiniBatchKMeans", self.verbose) as report:
            judges = data.take(random.randint(0, n, init_size))
            starts = [self._start(X, data, random, report, init_size) for _ in range(self._n_starts(default=3))]
            if len(starts) > 1:
                starts.sort(key=lambda centres: inertia(judges, centres))
            learner = Learner(
                judges, Stream(starts[0], np.zeros(int(self.n_clusters))), self.reassignment_ratio, random
            )
            loss = minibatch(
                data,
                learner,
                random,
                batch_size=batch_size,
                max_steps=int(self.max_iter) * n // batch_size,
                tolerance=self._tolerance(data),
                patience=math.inf if self.max_no_improvement is None else self.max_no_improvement,
                report=report,
            )
        # Small data is where batches lose clusters, and labelling it to find out costs next to nothing.
        to_label = self.compute_labels or n <= max(4 * batch_size, 100 * int(self.n_clusters))
        labelled = label_all(data, learner.stream.centres) if to_label else None
        self._keep(data, learner.stream, random, batch_size, labelled)
        self.n_iter_ = math.ceil(self.n_steps_ * batch_size / n)
        if not self.compute_labels:
            self.inertia_ = loss * data.total_weight()
        return self

    @follows_data
    def partial_fit(self, X: Matrix, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X as one batch. The first batch also gives the start, so it needs `n_clusters` rows."""
        if hasattr(self, "_stream"):
            self._check_parameters()
            points, centres = self._points(X, sample_weight), np.asarray(self.cluster_centers_)
            random, batch_size, stream = self._random, self._batch_size, self._stream
            if len(stream.centres) != self.n_clusters:
                raise ValueError(f"n_clusters was {len(stream.centres)} in earlier batches: call fit to start again.")
            if centres.shape != stream.centres.shape:
                raise ValueError(
                    f"cluster_centers_ has shape {centres.shape}, but was fitted as {stream.centres.shape}."
                )
            # The stream's centres have more digits, but the user's edits come first.
            is_sound = centres.dtype.kind == "f" and np.isfinite(centres).all()
            if not (is_sound and np.array_equal(stream.centres.astype(centres.dtype), centres)):
                stream = stream._replace(centres=as_centres(centres, points, name="cluster_centers_"))
        else:
            self._check_parameters()
            X = float_rows(X, self)
            points = cast(Points, prepare_to_seed(X, self.n_clusters, self.metric, sample_weight))
            random, (batch_size, init_size) = check_random_state(self.random_state), self._sizes(len(points))
            stream = Stream(self._start(X, points, random, silent, init_size), np.zeros(int(self.n_clusters)))
        learner = Learner(points, stream, self.reassignment_ratio, random)
        learner.learn(points, batch_size)
        labelled = label_batch(points, learner.stream.centres) if self.compute_labels else None
        self._keep(points, learner.stream, random, batch_size, labelled)
        return self

    def _start(self, X: Matrix, data: Dataset, random: np.random.RandomState, report: Report, size: int) -> Array:
        """Initial centres from a sample of so many rows."""
        if size < len(data):
            sample = data.take(rows := random.randint(0, len(data), size))
            if not sample.eligibility.all():  # Weightless rows would crowd out those that count.
                eligible = np.flatnonzero(data.per_row(lambda points: points.eligibility > 0, bool))
                sample = data.take(rows := random.choice(eligible, size))
            X, data = take_rows(X, rows) if callable(self.init) else None, sample
        return self._drawn_start(X, data, random, report)(data)

    def _keep(
        self, data: Dataset, stream: Stream, random: np.random.RandomState, batch_size: int, labelled: Partition | None
    ) -> None:
        self._stream, self._random, self._batch_size, self.n_steps_ = (stream, random, batch_size, stream.n_steps)
        if labelled is not None:
            self.cluster_centers_, self.labels_, self.inertia_ = labelled
        else:
            self.cluster_centers_ = stream.centres.astype(data.dtype)
        if not self.compute_labels and hasattr(self, "labels_"):
            del self.labels_

    def _sizes(self, n: int) -> tuple[int, int]:
        """The rows in a batch, and in the sample that a start is drawn from."""
        batch_size = min(int(self.batch_size), n)
        init_size = int(self.init_size or 3 * batch_size)
        if self.init_size and init_size < self.n_clusters:
            warn(
                f"init_size={init_size} should be larger than n_clusters={self.n_clusters}. "
                "Setting it to min(3*n_clusters, n_samples)",
                RuntimeWarning,
            )
        return batch_size, min(n, init_size if init_size >= self.n_clusters else 3 * int(self.n_clusters))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("batch_size", self.batch_size, 1)
        check_integer("max_no_improvement", self.max_no_improvement, 0, also=[None])
        check_integer("init_size", self.init_size, 1, also=[None])
        check_non_negative("reassignment_ratio", self.reassignment_ratio)
        check_flag("compute_labels", self.compute_labels)
