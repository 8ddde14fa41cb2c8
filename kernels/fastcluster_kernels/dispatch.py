"""Picks the backend for a call, and hands it checked input."""

import inspect
import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, wraps
from importlib import import_module
from types import ModuleType
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from . import inputs
from .arrays import Array, Matrix
from .config import config_context, get_config
from .metrics import Metric
from .placement import like, on_device, to_device, to_host, why_no_gpu
from .points import Dataset, Extremes, Points

__all__ = [
    "Dataset",
    "Points",
    "as_centres",
    "at_most_threads",
    "backend",
    "check_extremes",
    "check_measurable",
    "check_range",
    "check_sums",
    "extremes_of",
    "following",
    "follows_data",
    "in_threads",
    "on_cpu",
    "prepare",
    "prepare_dense",
    "prepare_part",
    "resident",
    "seeding_share",
]


_log = logging.getLogger("fastcluster_kernels")


def follows_data[Function: Callable[..., Any]](function: Function) -> Function:
    """Let a function or method run on the backend that its argument X calls for, and put its results where X is.

    It sees X as a CuPy array, or as something on the host. If it returns its estimator, the attributes that
    `_per_row` names are the results.
    """
    place = list(inspect.signature(function).parameters).index("X")

    @wraps(function)
    def placed(*args: Any, **kwargs: Any) -> Any:
        given = args[place] if len(args) > place else kwargs.get("X")
        if not on_device(given) and get_config()["backend"] != "gpu":
            return function(*args, **kwargs)
        with following(given, function.__qualname__) as X:
            if len(args) > place:
                args = (*args[:place], X, *args[place + 1 :])
            else:
                kwargs["X"] = X
            result = function(*args, **kwargs)
            for name in set(getattr(result, "_per_row", ())) & set(getattr(result, "__dict__", ())):
                setattr(result, name, like(given, getattr(result, name)))
            return like(given, result)

    return cast(Function, placed)


@contextmanager
def following(X: Any, job: str) -> Iterator[Any]:
    """Within this, work runs on the backend that X calls for. It gives X as a CuPy array, or on the host."""
    if not on_device(X) and get_config()["backend"] != "gpu":
        yield X
        return
    wanted, trouble = get_config()["backend"], why_no_gpu()
    if wanted == "auto":
        wanted = "cpu" if trouble else "gpu"
        _log.debug("%s: %s, because %s", job, wanted, trouble or "the data is on the device")
    if wanted == "gpu":
        _check_gpu()
    with config_context(backend=wanted), nullcontext() if trouble else _module("gpu").running(X):
        yield to_host(X) if wanted == "cpu" else to_device(X) if on_device(X) else X


def on_cpu[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function or method that has no GPU side: it takes device arrays by copying them, and returns NumPy."""

    @wraps(function)
    def hosted(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = tuple(map(to_host, args)), {name: to_host(value) for name, value in kwargs.items()}
        if get_config()["backend"] != "gpu":
            return function(*args, **kwargs)
        _check_gpu()
        _log.debug("%s: cpu, because it has no GPU side", function.__qualname__)
        with config_context(backend="cpu"):
            return function(*args, **kwargs)

    return cast(Function, hosted)


def backend(job: str, X: Any = None) -> ModuleType:
    """The module that runs a job on some rows, or on `Points`. The choice and its reason are logged at DEBUG level."""
    wanted = get_config()["backend"]
    if isinstance(X, Points):
        name, reason = X.backend, "the rows were prepared there"
    elif wanted == "auto":  # No sizes have been measured above which moving host data pays.
        name, reason = "cpu", "the data is on the host"
    elif wanted == "gpu" and hasattr(X, "tocsr"):
        name, reason = "cpu", "the rows are sparse"
    else:
        name, reason = wanted, "it was asked for"
    if wanted == "gpu":
        _check_gpu()
    _log.debug("%s: %s, because %s", job, name, reason)
    return _module(name)


def _check_gpu() -> None:
    if trouble := why_no_gpu():
        raise RuntimeError(f"backend='gpu' was asked for, but {trouble}.")


@cache
def _module(name: str) -> ModuleType:
    """A backend is imported when it is first needed."""
    return import_module(f".{name}", __package__)


def resident(X: Matrix) -> Matrix:
    """Dense rows where the backend works, for an algorithm that prepares them more than once."""
    return to_device(X) if get_config()["backend"] == "gpu" and isinstance(X, np.ndarray) else X


def prepare(
    X: Matrix, metric: Metric, sample_weight: ArrayLike | None = None, *, name: str = "X", beside: Points | None = None
) -> Points:
    """Check rows and put them on a backend, or `beside` others. Every pass that is asked of the result runs there."""
    engine = backend(f"prepare {name}", X if beside is None else beside)
    matrix = _as_matrix(engine, X, name)
    n, d = matrix.shape
    weights = None if sample_weight is None else inputs.as_weights(sample_weight, n)
    if isinstance(matrix, inputs.Csr) and not metric.is_euclidean:
        raise ValueError(f"{name} is sparse, which only euclidean, sqeuclidean and cosine take; got {metric.name}.")

    extremes = _extremes(engine, matrix)
    check_extremes(extremes, metric, d * (n if weights is None else max(n, weights.sum())), name)
    if metric.name == "haversine":
        inputs.check_coordinates(cast(Array, matrix), name)
    points: Points = engine.Points.of(matrix, weights, extremes, spherical=metric.name == "cosine")
    return points


def extremes_of(X: Matrix) -> Extremes:
    """The first look at a part of a larger data set."""
    engine = backend("extremes", X)
    return _extremes(engine, _as_matrix(engine, X, "X"))


def check_extremes(extremes: Extremes, metric: Metric, n_terms: float, name: str = "X") -> None:
    """Refuse values that are not finite, or whose squared differences cannot be summed so many times."""
    squares = metric.name in ("euclidean", "sqeuclidean")
    inputs.check_magnitude(extremes.greatest, name, inputs.squarable(n_terms) if squares else math.inf)


def prepare_part(X: Matrix, weights: Array | None, whole: Extremes, *, spherical: bool) -> Points:
    """As `prepare`, for a part of a data set whose weights and `whole` extremes have passed their checks."""
    engine = backend("prepare a part", X)
    points: Points = engine.Points.of(_as_matrix(engine, X, "X"), weights, whole, spherical=spherical)
    return points


def seeding_share() -> Any:
    """What one part among many keeps between the passes of k-means++, which run on the CPU."""
    return _module("cpu").Share()


def _as_matrix(engine: ModuleType, X: Matrix, name: str) -> Array | inputs.Csr:
    matrix = inputs.as_matrix(to_host(X) if engine is _module("cpu") else X, name)
    if isinstance(matrix, inputs.Csr) and engine.has_repeats(matrix):
        return inputs.as_matrix(X.tocoo().tocsr(), name)  # That sums them.
    return matrix


def _extremes(engine: ModuleType, matrix: Array | inputs.Csr) -> Extremes:
    return cast(Extremes, engine.extremes(matrix.data if isinstance(matrix, inputs.Csr) else matrix))


def prepare_dense(X: Matrix, metric: Metric, name: str = "X", n_features: int | None = None) -> Points:
    """As `prepare`, for a use that cannot take sparse rows."""
    return prepare(inputs.as_dense(X, name, n_features), metric, name=name)


@contextmanager
def at_most_threads(n_jobs: int | None) -> Iterator[None]:
    """Cap the threads as joblib counts them: -1 is all that are allowed, -2 one fewer. None is all too."""
    allowed = _module("cpu").allowed_threads()
    wanted = allowed if n_jobs is None else n_jobs if n_jobs > 0 else allowed + 1 + n_jobs
    with config_context(n_threads=max(1, min(wanted, allowed))):
        yield


def in_threads(work: Callable[[Any], Any], items: list[Any], cost: float) -> list[Any]:
    """`work` of each item, on as many of the host's threads as so many cycles deserve."""
    results: list[Any] = _module("cpu").in_threads(work, items, cost)
    return results


def check_range(rows: Points, others: Points, metric: Metric) -> None:
    """Refuse values whose distances might not fit the result's type."""
    if metric.is_euclidean:
        inputs.check_resolution(max(rows.extremes.greatest, others.extremes.greatest))
    if metric.name != "hamming":
        room = float(np.finfo(np.result_type(rows.dtype, others.dtype)).max) / rows.n_features
        limit = (room**0.5 if metric.name == "sqeuclidean" else room) / 2
        inputs.check_magnitude(max(rows.extremes.greatest, others.extremes.greatest), "The input", limit)


def check_sums(points: Points, metric: Metric) -> None:
    """Refuse values whose distances might overflow when many are added up."""
    if metric.name != "hamming":
        inputs.check_magnitude(points.extremes.greatest, "The input", 1e290 / points.n_features)


def check_measurable(points: Points, metric: Metric) -> None:
    """As `check_sums`, and refuse values that are too small to square if the metric does that."""
    check_sums(points, metric)
    if metric.is_euclidean:
        inputs.check_resolution(points.extremes.greatest)


def as_centres(centres: Matrix, points: Dataset, *, name: str = "centres") -> Array:
    """Check centres, and give them the form that `points` takes."""
    given = inputs.as_dense(to_host(centres), name, points.n_features)
    limit = math.inf if points.spherical else inputs.squarable(points.n_features)
    inputs.check_magnitude(_module("cpu").extremes(given).greatest, name, limit)
    values = given.astype(np.float64, copy=points.spherical or not given.flags.writeable)
    if points.spherical:
        peaks = np.maximum(values.max(axis=1), -values.min(axis=1))
        if not peaks.all():
            raise ValueError(f"Row {peaks.argmin()} of {name} is zero, which has no direction under the cosine metric.")
        values /= peaks[:, None]
        values /= np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
    return values
