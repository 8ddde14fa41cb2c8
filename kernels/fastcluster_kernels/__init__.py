"""Exact distance kernels for clustering. Needs only NumPy and Numba, and compiles on first use."""

from .config import config_context, get_config, set_config
from .distances import Nearest, assign, pairwise_distances
from .metrics import METRICS

__all__ = ["METRICS", "Nearest", "assign", "config_context", "get_config", "pairwise_distances", "set_config"]
