"""Picks the backend for a call, and hands it checked input."""

from __future__ import annotations

import logging
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import inputs
from .arrays import Array, Matrix
from .config import config_context, get_config
from .metrics import Metric

if TYPE_CHECKING:
    from .cpu import Points

__all__ = [
    "Points",
    "as_centres",
    "at_most_threads",
    "backend",
    "check_range",
    "check_sums",
    "prepare",
    "prepare_dense",
]

_log = logging.getLogger("fastcluster_kernels")


def backend(job: str) -> ModuleType:
    """The module that runs a job. The choice and its reason are logged at DEBUG level."""
    wanted = get_config()["backend"]
    if wanted == "gpu":
        raise RuntimeError(
            "backend='gpu' was asked for, but this release has only the CPU backend: use 'auto' or 'cpu'."
        )
    _log.debug("%s: cpu, because %s", job, "it was asked for" if wanted == "cpu" else "it is the only backend")
    return _cpu()


@cache
def _cpu() -> ModuleType:
    """A backend is imported when it is first needed."""
    return import_module(".cpu", __package__)


def __getattr__(name: str) -> Any:
    if name == "Points":
        return _cpu().Points
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def prepare(X: Matrix, metric: Metric, sample_weight: ArrayLike | None = None, *, name: str = "X") -> Points:
    """Check rows and put them on a backend. Every pass that is asked of the result runs there."""
    engine, matrix = backend(f"prepare {name}"), inputs.as_matrix(X, name)
    if isinstance(matrix, inputs.Csr) and engine.has_repeats(matrix):
        matrix = inputs.as_matrix(X.tocoo().tocsr(), name)  # That sums them.
    n, d = matrix.shape
    weights = None if sample_weight is None else inputs.as_weights(sample_weight, n)
    if isinstance(matrix, inputs.Csr) and not metric.is_euclidean:
        raise ValueError(f"{name} is sparse, which only euclidean, sqeuclidean and cosine take; got {metric.name}.")

    extremes = engine.extremes(matrix.data if isinstance(matrix, inputs.Csr) else matrix)
    limit = math.inf
    if metric.name in ("euclidean", "sqeuclidean"):
        limit = _squarable(d * (n if weights is None else max(n, weights.sum())))
    inputs.check_magnitude(extremes.greatest, name, limit)
    if metric.name == "haversine":
        inputs.check_coordinates(np.asarray(matrix), name)
    points: Points = engine.Points.of(matrix, weights, extremes, spherical=metric.name == "cosine")
    return points


def prepare_dense(X: Matrix, metric: Metric, name: str = "X", n_features: int | None = None) -> Points:
    """As `prepare`, for a use that cannot take sparse rows."""
    return prepare(inputs.as_dense(X, name, n_features), metric, name=name)


@contextmanager
def at_most_threads(n_jobs: int | None) -> Iterator[None]:
    """Cap the threads as joblib counts them: -1 is all that are allowed, -2 one fewer. None is all too."""
    allowed = _cpu().allowed_threads()
    wanted = allowed if n_jobs is None else n_jobs if n_jobs > 0 else allowed + 1 + n_jobs
    with config_context(n_threads=max(1, min(wanted, allowed))):
        yield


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


def as_centres(centres: Matrix, points: Points, *, name: str = "centres") -> Array:
    """Check centres, and give them the form that `points` takes."""
    given = inputs.as_dense(centres, name, points.n_features)
    limit = math.inf if points.spherical else _squarable(points.n_features)
    inputs.check_magnitude(backend(f"check {name}").extremes(given).greatest, name, limit)
    values = given.astype(np.float64, copy=points.spherical or not given.flags.writeable)
    if points.spherical:
        peaks = np.maximum(values.max(axis=1), -values.min(axis=1))
        if not peaks.all():
            raise ValueError(f"Row {peaks.argmin()} of {name} is zero, which has no direction under the cosine metric.")
        values /= peaks[:, None]
        values /= np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
    return values


def _squarable(n_terms: float) -> float:
    """The greatest magnitude whose squared differences can be summed this many times in float64."""
    return math.sqrt(sys.float_info.max / 8 / n_terms)
