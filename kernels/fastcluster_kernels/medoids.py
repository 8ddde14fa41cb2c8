"""Dispatch for the kernels of k-medoids."""

from importlib import import_module

from . import inputs
from .arrays import Matrix
from .dispatch import backend, check_sums, prepare_dense
from .metrics import Metric
from .swaps import Medoids

__all__ = ["Medoids", "medoids"]


def medoids(X: Matrix, metric: Metric | None, k: int) -> Medoids:
    """Room for k medoids among dense rows or, with no metric, among the points of a square matrix of distances."""
    points = prepare_dense(X, metric or Metric("manhattan"))
    check_sums(points, metric or Metric("manhattan"))
    if metric and metric.is_euclidean:
        inputs.check_resolution(points.extremes.greatest)
    built: Medoids = import_module(".medoids", backend("medoids", points).__name__).Medoids(points, metric, k)
    return built
