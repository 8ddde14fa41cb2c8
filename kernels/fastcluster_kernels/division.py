"""The kernels of divisive clustering. They run on the CPU whatever backend is configured."""

from .arrays import Matrix
from .config import config_context
from .cpu import Points
from .cpu.division import Division
from .dispatch import check_measurable, prepare_dense
from .metrics import Metric

__all__ = ["Division", "division"]


def division(X: Matrix, metric: Metric | None) -> Division:
    """One cluster of all the dense rows or, with no metric, of the points of a square matrix of distances."""
    with config_context(backend="cpu"):
        points = prepare_dense(X, metric or Metric("manhattan"))
    assert isinstance(points, Points)
    check_measurable(points, metric or Metric("manhattan"))
    if len(points) >= 2**31 - 64:
        raise ValueError("Divisive clustering takes fewer than 2³¹ rows.")
    return Division(points, metric)
