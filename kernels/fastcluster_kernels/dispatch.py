"""Picks the backend for a call, and hands it checked input."""

import logging
import math
import sys
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from . import cpu, inputs
from .arrays import Array, Matrix
from .config import get_config
from .cpu import Points
from .metrics import Metric

__all__ = ["Points", "as_centres", "backend", "prepare"]

_log = logging.getLogger("fastcluster_kernels")


def backend(job: str) -> ModuleType:
    """The module that runs a job. The choice and its reason are logged at DEBUG level."""
    wanted = get_config()["backend"]
    if wanted == "gpu":
        raise RuntimeError(
            "backend='gpu' was asked for, but this release has only the CPU backend: use 'auto' or 'cpu'."
        )
    _log.debug("%s: cpu, because %s", job, "it was asked for" if wanted == "cpu" else "it is the only backend")
    return cpu


def prepare(X: Matrix, metric: Metric, sample_weight: ArrayLike | None = None, *, name: str = "X") -> Points:
    """Check rows and put them on a backend. Every pass that is asked of the result runs there."""
    engine, matrix = backend(f"prepare {name}"), inputs.as_matrix(X, name)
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


def as_centres(centres: Matrix, points: Points, *, name: str = "centres") -> Array:
    """Check centres, and copy them to the form that `points` takes."""
    values = inputs.as_dense(centres, name, points.n_features).astype(np.float64)
    peaks = np.maximum(values.max(axis=1), -values.min(axis=1))
    inputs.check_magnitude(peaks.max(), name, math.inf if points.spherical else _squarable(points.n_features))
    if points.spherical:
        if not peaks.all():
            raise ValueError(f"Row {peaks.argmin()} of {name} is zero, which has no direction under the cosine metric.")
        values /= peaks[:, None]
        values /= np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
    return values


def _squarable(n_terms: float) -> float:
    """The greatest magnitude whose squared differences can be summed this many times in float64."""
    return math.sqrt(sys.float_info.max / 8 / n_terms)
