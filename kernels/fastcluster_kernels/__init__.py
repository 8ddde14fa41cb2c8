"""Exact distance kernels for clustering. Needs only NumPy and Numba, and compiles on first use."""

from .config import config_context, get_config, set_config
from .distances import Nearest, assign, pairwise_distances
from .metrics import METRICS
from .mixtures import Responsibilities, responsibilities
from .neighbours import KNeighbours, RadiusNeighbours, knn, radius_neighbors

__all__ = [
    "METRICS",
    "KNeighbours",
    "Nearest",
    "RadiusNeighbours",
    "Responsibilities",
    "assign",
    "config_context",
    "get_config",
    "knn",
    "pairwise_distances",
    "radius_neighbors",
    "responsibilities",
    "set_config",
]
