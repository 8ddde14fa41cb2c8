"""The GPU backend: CuPy launches the kernels in `cuda/`. It offers the names that `cpu` does."""

from .device import describe, running
from .pairwise import least_distances, pairwise
from .points import Points
from .rows import extremes

__all__ = ["Points", "describe", "extremes", "least_distances", "pairwise", "running"]
