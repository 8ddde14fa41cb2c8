"""Dispatch for the kernels of k-medoids."""

from importlib import import_module

from .arrays import Matrix
from .dispatch import backend, check_measurable, prepare_dense
from .metrics import Metric
from .swaps import Medoids

__all__ = ["Medoids", "medoids"]


def medoids(X: Matrix, metric: Metric | None, k: int) -> Medoids:
    """Room for k medoids among dense rows or, with no metric, among the points of a square matrix of distances."""
    points = prepare_dense(X, metric or Metric("manhattan"))
    check_measurable(points, metric or Metric("manhattan"))
    built: Medoids = import_module(".medoids", backend("medoids", points).__name__).Medoids(points, metric, k)
    return built
