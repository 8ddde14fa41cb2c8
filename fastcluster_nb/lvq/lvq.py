"""The `LVQ` estimator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import Points, as_centres, on_cpu, prepare
from fastcluster_kernels.inputs import as_dense, check_magnitude, check_resolution
from fastcluster_kernels.metrics import Metric

from ..progress import progress
from ..validation import (
    Seed,
    check_flag,
    check_integer,
    check_non_negative,
    check_number,
    check_option,
    check_verbose,
    float_rows,
    require,
)
from ..warning import warn
from .base import NearestPrototype
from .labels import as_labels, classes_of, encode, numbered
from .start import counts_per_class, drawn_start, given_start
from .training import PACES, Method, TrainingState, greatest_magnitude, train


class LVQ(NearestPrototype):
    """Learning vector quantisation: a row takes the class of its nearest prototype.

    Parameters
    ----------
    method : {"lvq1", "olvq1", "lvq2.1", "lvq3", "glvq"}, default="glvq"
    prototypes_per_class : int or array-like of shape (n_classes,), default=1
        In the order of `classes_`. It has no effect if `init` gives the prototypes.
    init : {"k-means", "random"} or (prototypes, labels), default="k-means"
        Start at the k-means centres of each class, at random rows of it, or at the given prototypes.
    learning_rate : float in (0, 1] or "auto", default="auto"
        The first step's rate. "auto" suits the method and the number of steps.
    max_iter : int, default=20
        The epochs, over which the rate falls to zero.
    tol : float, default=0
        If positive, stop once an epoch's summed squared shift is at most `tol` × the mean variance of the features.
    window : float in [0, 1], default=0.3
        How near a boundary a row must be for "lvq2.1" and "lvq3" to move it.
    epsilon : float in [0, 1], default=0.1
        The share of the rate at which "lvq3" draws two prototypes that are both right.
    steepness : float, default=10
        Of the sigmoid in "glvq". The higher it is, the more only rows near a boundary count.
    shuffle : bool, default=True
        Whether each epoch takes the rows in a new random order.
    random_state : int, RandomState or None, default=None
        An int gives the same bits on every run, with any number of threads.
    verbose : int, default=0
        1 shows a progress bar on standard error.

    Attributes
    ----------
    prototypes_ : ndarray of shape (n_prototypes, n_features)
        float32 for float32 input, else float64.
    prototype_labels_ : ndarray of shape (n_prototypes,)
    classes_ : ndarray of shape (n_classes,)
    n_iter_ : int
        The epochs that the last call made.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X was a data frame with string column names.

    Examples
    --------
    >>> LVQ(random_state=0).fit([[0.0], [1.0], [10.0], [11.0]], ["low", "low", "high", "high"]).predict([[2.0]]).item()
    'low'
    """

    def __init__(
        self,
        method: str = "glvq",
        *,
        prototypes_per_class: ArrayLike = 1,
        init: str | tuple[ArrayLike, ArrayLike] = "k-means",
        learning_rate: float | str = "auto",
        max_iter: int = 20,
        tol: float = 0.0,
        window: float = 0.3,
        epsilon: float = 0.1,
        steepness: float = 10.0,
        shuffle: bool = True,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.method = method
        self.prototypes_per_class = prototypes_per_class
        self.init = init
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.window = window
        self.epsilon = epsilon
        self.steepness = steepness
        self.shuffle = shuffle
        self.random_state = random_state
        self.verbose = verbose

    @on_cpu
    def fit(self, X: Matrix, y: ArrayLike) -> Self:
        """Learn from X, an array or data frame of shape (n_samples, n_features), and its labels."""
        method, (X, points) = self._checked_method(), self._prepare(X, reset=True)
        (classes, labels), seed = numbered(as_labels(y, "y", len(X)), "y"), self._draw_seed()
        if isinstance(self.init, str):
            for label, size, count in zip(classes, np.bincount(labels), self._counts(classes), strict=True):
                if size < count:
                    raise ValueError(f"Class {label} has n_samples={size}, too few for prototypes_per_class={count}.")

        random, max_iter = np.random.default_rng(seed), int(self.max_iter)
        with progress("LVQ", self.verbose) as report:
            state = self._started(TrainingState.empty(X.shape[1]), points, labels, classes, random)
            schedule, shuffler = method.falling(state, max_iter * len(X)), random if self.shuffle else None
            tolerance = self.tol * points.mean_variance() if self.tol else None
            state, n_iter = train(
                state, X, labels, method, schedule, shuffler, max_iter=max_iter, tolerance=tolerance, report=report
            )
        return self._keep(state, classes, seed, n_iter, X)

    @on_cpu
    def partial_fit(self, X: Matrix, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Make one pass over a batch, at a steady rate. The first call needs all the `classes` that will come.

        A class gets its prototypes as its rows arrive, after those that are there.
        """
        method, is_first = self._checked_method(), not hasattr(self, "_model")
        if is_first and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        known = self.classes_ if classes is None else classes_of(as_labels(classes, "classes"), "classes")
        if not (is_first or np.array_equal(known, self.classes_)):
            raise ValueError(f"classes={known} is not the same as in earlier calls, {self.classes_}.")
        X, points = self._prepare(X, reset=is_first)
        labels = encode(as_labels(y, "y", len(X)), known, "y")

        state = TrainingState.empty(X.shape[1]) if is_first else self._resumed(points)
        seed = self._draw_seed() if is_first else self._seed
        random = np.random.default_rng([seed, state.n_steps])
        state = self._started(state, points, labels, known, random)
        state, n_iter = train(state, X, labels, method, method.steady(state, len(X)), random if self.shuffle else None)
        return self._keep(state, known, seed, n_iter, X)

    def _checked_method(self) -> Method:
        check_option("method", self.method, PACES)
        is_pair = isinstance(self.init, tuple | list) and len(self.init) == 2
        is_named = isinstance(self.init, str) and self.init in ("k-means", "random")
        require("init", self.init, is_named or is_pair, "'k-means', 'random' or a pair (prototypes, labels)")
        if not (is_automatic := isinstance(self.learning_rate, str) and self.learning_rate == "auto"):
            check_number("learning_rate", self.learning_rate, 0, 1, above=True)
        check_integer("max_iter", self.max_iter, 1)
        check_non_negative("tol", self.tol)
        check_number("window", self.window, 0, 1)
        check_number("epsilon", self.epsilon, 0, 1)
        check_non_negative("steepness", self.steepness)
        check_flag("shuffle", self.shuffle)
        check_verbose(self.verbose)
        rate = None if is_automatic else float(self.learning_rate)
        return Method(self.method, rate, float(self.window), float(self.epsilon), float(self.steepness))

    def _prepare(self, X: Matrix, *, reset: bool) -> tuple[Array, Points]:
        X = as_dense(float_rows(X, self, reset=reset, sparse=False), "X")
        return X, prepare(X, Metric("euclidean"))

    def _draw_seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _counts(self, classes: Array) -> Array:
        return counts_per_class(self.prototypes_per_class, len(classes))

    def _started(
        self, state: TrainingState, points: Points, labels: Array, classes: Array, random: np.random.Generator
    ) -> TrainingState:
        """The state, ready for these rows, with the prototypes that it lacked and that they can give."""
        if isinstance(self.init, str):
            lacking = self._counts(classes) - np.bincount(state.labels, minlength=len(classes))
            if (counts := lacking.clip(0, np.bincount(labels, minlength=len(classes)))).any():
                state = state.joined_by(*drawn_start(self.init, points, labels, counts, random))
        elif not len(state.labels):
            state = state.joined_by(*given_start(self.init, points, classes))
        magnitude = max(state.magnitude, points.extremes.greatest)
        check_resolution(magnitude)
        check_magnitude(magnitude, "The input", greatest_magnitude(points.n_features, points.dtype))
        return state._replace(magnitude=magnitude)

    def _resumed(self, points: Points) -> TrainingState:
        """The state so far. Its prototypes have more digits than `prototypes_`, but the user's edits come first."""
        state, shown = self._model, as_centres(self.prototypes_, points, name="prototypes_")
        if shown.shape != state.prototypes.shape:
            raise ValueError(f"prototypes_ has shape {shown.shape}, but was fitted as {state.prototypes.shape}.")
        labels = encode(
            as_labels(self.prototype_labels_, "prototype_labels_", len(shown)), self.classes_, "prototype_labels_"
        )
        is_edited = not np.array_equal(state.prototypes.astype(self.prototypes_.dtype), shown)
        return state._replace(prototypes=shown if is_edited else state.prototypes, labels=labels)

    def _keep(self, state: TrainingState, classes: Array, seed: int, n_iter: int, X: Array) -> Self:
        self._model, self._seed, self.classes_, self.n_iter_ = state, seed, classes, n_iter
        self.prototypes_, self.prototype_labels_ = state.prototypes.astype(X.dtype), classes[state.labels]
        if np.abs(state.prototypes).max() > 100 * state.magnitude:
            message = "Prototypes were pushed far out of the data: lower learning_rate, or try another method."
            warn(message, ConvergenceWarning)
        return self
