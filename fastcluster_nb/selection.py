"""Choosing the number of clusters."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import following
from fastcluster_kernels.inputs import refuse_lazy
from fastcluster_kernels.placement import to_host

from . import metrics
from .birch import Birch
from .kmeans import KMeans, MiniBatchKMeans
from .mixtures import GaussianMixture
from .modes import KModes
from .modes.base import BaseModes
from .parts import Parts, parts_of, rows_or_parts
from .progress import progress
from .validation import Seed, check_integer, check_option, check_verbose, float_rows, require

__all__ = ["Selection", "select_k"]

METHODS = ("elbow", "silhouette", "davies_bouldin", "bic")

_PAIRS = 400_000_000  # A silhouette that would take more distances than this is sampled,
_LEAST_SAMPLE = 1000  # from at least so many rows.
_WORTH_RESTARTS = 100_000  # Up to so many rows, the default estimators take the best of three starts.


class Selection(NamedTuple):
    """`scores` has one for each of `k_values`: NaN where a fit did not find that many clusters.

    `sample_size` is None unless the scores are those of a sample of that many rows.
    """

    best_k: int
    k_values: Array
    scores: Array
    best_estimator: Any
    method: str
    sample_size: int | None


def select_k(
    X: Matrix,
    k_values: Iterable[int],
    method: str = "auto",
    estimator: Any = None,
    random_state: Seed = None,
    verbose: int = 0,
) -> Selection:
    """Cluster X with each number of clusters, and keep the best.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        An array on disk stays there if the estimator can fit it there.
    k_values : iterable of int
    method : {"auto", "elbow", "silhouette", "davies_bouldin", "bic"}, default="auto"
        "elbow" is the knee of the curve of the estimator's own loss, or else of the SSE. "auto" is "bic" for a mixture,
        "elbow" for categorical data, and otherwise "silhouette".
    estimator : estimator, optional
        Any that takes `n_clusters` or `n_components`; it is left as it is. By default `KMeans`, or for "bic"
        `GaussianMixture`. A hierarchy is built once, and cut for each k.
    random_state : int, RandomState or None, default=None
        For the sample, and for the estimator unless it is None.
    verbose : int, default=0
        1 shows a progress bar on standard error.

    Examples
    --------
    >>> select_k([[0], [1], [10], [11], [20], [21]], range(2, 6), random_state=0).best_k
    3
    """
    check_option("method", method, ["auto", *METHODS])
    check_verbose(verbose)
    n, counts = X.shape[0] if hasattr(X, "shape") else len(X), _counts(k_values)
    if estimator is None:
        estimator = (GaussianMixture if method == "bic" else KMeans)(n_init=3 if n <= _WORTH_RESTARTS else 1)
    if method == "auto":
        method = "bic" if hasattr(estimator, "bic") else "elbow" if isinstance(estimator, BaseModes) else "silhouette"
    _check_fit(method, estimator, counts, n)

    seed = (
        int(check_random_state(random_state).randint(2**31 - 1)) if not isinstance(random_state, int) else random_state
    )
    template = clone(estimator)
    if random_state is not None and "random_state" in template.get_params():
        template.set_params(random_state=seed)
    sample_size = max(_LEAST_SAMPLE, _PAIRS // n) if method == "silhouette" and n * n > _PAIRS else None
    scores, models = [], []
    with following(X, "select_k") as data, progress("select_k", verbose) as report:
        rows = _rows(data, template)
        score = _scorer(method, template, rows, sample_size, seed)
        for model, labels in _fits(template, rows, counts):
            scores.append(score(model, labels))
            models.append(model)
            if isinstance(rows, Parts):  # Only the winner's are worth their memory.
                model.labels_ = None
            if method != "elbow":  # Only the best so far can win.
                models = [each if place == _best(method, counts, scores) else None for place, each in enumerate(models)]
            report("fitting", len(scores), len(counts))
    if np.isnan(scores).all():
        raise ValueError("No fit found as many clusters as it was asked for, so there is nothing to score.")
    best = _best(method, counts, scores)
    if isinstance(rows, Parts):
        models[best].labels_ = models[best].predict(rows)
    if hasattr(template, "feature_names_in_"):
        models[best].feature_names_in_ = template.feature_names_in_
    return Selection(int(counts[best]), counts, np.array(scores), models[best], method, sample_size)


def knee(x: Array, y: Array) -> int:
    """The place where a curve lies farthest below the chord between its ends (Satopää and others, 2011)."""
    return int(np.argmax(np.interp(x, x[[0, -1]], y[[0, -1]]) - y))


def _counts(k_values: Iterable[int]) -> Array:
    counts = list(k_values) if np.iterable(k_values) else []
    require("k_values", k_values, len(counts) > 0, "some numbers of clusters, such as range(2, 11)")
    for k in counts:
        check_integer("k_values", k, 1)
    return np.unique(np.array(counts, np.intp))


def _check_fit(method: str, estimator: Any, counts: Array, n: int) -> None:
    name = type(estimator).__name__
    if not {"n_clusters", "n_components"} & set(estimator.get_params(deep=False)):
        raise ValueError(f"{name} takes neither n_clusters nor n_components, so there is no k to choose.")
    if method == "bic" and not hasattr(estimator, "bic"):
        raise ValueError(f"method='bic' is for mixtures, and {name} is none.")
    if method != "elbow" and isinstance(estimator, BaseModes):
        raise ValueError(f"method={method!r} needs distances between numbers: use 'elbow' with {name}.")
    if "precomputed" in str(getattr(estimator, "affinity", "")) or (
        getattr(estimator, "metric", None) == "precomputed" and method == "davies_bouldin"
    ):
        raise ValueError(f"method={method!r} cannot score a precomputed matrix of this kind: pass the rows.")
    if method == "elbow" and len(counts) < 3:
        raise ValueError("An elbow takes at least three k_values.")
    least, most = (1, n) if method in ("elbow", "bic") else (2, n - 1)
    if counts[0] < least or counts[-1] > most:
        raise ValueError(f"With method={method!r} and {n} rows, k_values must be from {least} to {most}.")


def _rows(X: Matrix, template: Any) -> Any:
    refuse_lazy(X, "X")
    if isinstance(template, BaseModes):
        return (parts_of(X) if isinstance(template, KModes) else None) or X
    streams = isinstance(template, KMeans | MiniBatchKMeans | GaussianMixture | Birch)
    return rows_or_parts(X, template) if streams else float_rows(X, template)


def _fits(template: Any, X: Matrix, counts: Array) -> Iterator[tuple[Any, Array]]:
    """A fitted model and its labels for each k. An estimator with `_for_each_k` shares work between them."""
    if hasattr(template, "_for_each_k"):
        for model in clone(template)._for_each_k(X, counts.tolist()):
            yield copy(model), model.labels_
        return
    name = "n_clusters" if "n_clusters" in template.get_params(deep=False) else "n_components"
    for k in counts.tolist():
        model = clone(template).set_params(**{name: k})
        yield model, model.fit_predict(X)


def _scorer(method: str, template: Any, X: Matrix, sample_size: int | None, seed: int) -> Callable[[Any, Array], float]:
    index: Callable[..., float] = metrics.davies_bouldin_score
    metric = getattr(template, "metric", "euclidean")
    if method == "silhouette":
        options = getattr(template, "metric_params", None) or {}
        index = partial(metrics.silhouette_score, metric=metric, sample_size=sample_size, random_state=seed, **options)

    def score(model: Any, labels: Array) -> float:
        if method == "bic":
            return float(model.bic(X))
        if method != "elbow":
            labels = np.asarray(to_host(labels))
            k = getattr(model, "n_clusters", None) or model.n_components
            return float(index(X, labels)) if np.count_nonzero(np.bincount(labels[labels >= 0])) == k else np.nan
        if (loss := getattr(model, "inertia_", getattr(model, "cost_", None))) is None and metric == "precomputed":
            raise ValueError("The SSE of an elbow needs the rows, not their distances: use method='silhouette'.")
        return float(metrics.sse(X, labels) if loss is None else loss)

    return score


def _best(method: str, counts: Array, scores: list[float]) -> int:
    """The first of equals. The elbow is sought in the loss's logarithm, where the first large drops do not hide it."""
    values = np.array(scores)
    if method == "elbow":
        return knee(counts, np.log(np.maximum(values, values[values > 0].min() / 2))) if values.any() else 0
    return int(np.nan_to_num(-values if method == "silhouette" else values, nan=np.inf).argmin())
