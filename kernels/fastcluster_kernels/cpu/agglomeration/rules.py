"""The linkage methods as kernels see them, and the distance to a merged cluster under each."""

from ..compiler import inline
from ..simd import Vector, maximum

METHODS = ("complete", "average", "weighted", "ward", "centroid", "median")
COMPLETE, AVERAGE, WEIGHTED, WARD, CENTROID, MEDIAN = range(6)
"""From WARD on, a *cost* is the square of a height. Before it, they are the same."""

WORK_PER_CALL = 200_000_000
"""The rough cycles after which a serial kernel returns, so that Ctrl-C gets a turn."""


@inline
def lance_williams(method: int, x: Vector, y: Vector, size: Vector, a: float, b: float, between: float) -> Vector:
    """The cost to the union of clusters of sizes a and b, for one of `size` that had costs x and y to them."""
    if method == COMPLETE:
        return maximum(x, y)
    if method == AVERAGE:
        return (a * x + b * y) / (a + b)
    if method == WEIGHTED:
        return (x + y) * 0.5
    if method == WARD:
        return ((a + size) * x + (b + size) * y - size * between) / (a + b + size)
    share = share_of(method, a, b)
    return maximum((1 - share) * x + share * y - share * (1 - share) * between, 0.0)


@inline
def share_of(method: int, a: float, b: float) -> float:
    """How much the cluster of size b counts in its union with one of size a."""
    return 0.5 if (method == WEIGHTED) | (method == MEDIAN) else b / (a + b)
