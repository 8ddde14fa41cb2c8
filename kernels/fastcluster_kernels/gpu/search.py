"""Launching search.cuh: a visitor, in one of three spaces."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any, NamedTuple

from ..arrays import Array
from ..metrics import Metric
from .device import Kernel
from .rows import Rows
from .tree import Tree

Kind = IntEnum(
    "Kind",
    "euclidean sqeuclidean cosine chord manhattan chebyshev hamming minkowski haversine stored transposed",
    start=0,
)

_ENOUGH_THREADS = 1 << 16
_SHORTEST_PART = 64


class Gauge(NamedTuple):
    kind: Kind
    d: int
    p: float = 2.0

    @classmethod
    def of(cls, metric: Metric, d: int) -> Gauge:
        return cls(Kind[metric.name], d, float(metric.p))


class Tiles(NamedTuple):
    points: Rows
    same_rows: bool


class Pairs(NamedTuple):
    points: Rows


Space = Tiles | Pairs | Tree


def all_pairs(points: Rows, gauge: Gauge, *, same_rows: bool = False) -> Space:
    """The space in which each query meets every point."""
    return Tiles(points, same_rows) if gauge.kind <= Kind.hamming else Pairs(points)


def parts_for(n_queries: int, n_points: int) -> int:
    """The power of two to cut a space into, so that few queries still fill the device. It follows from shapes alone."""
    return 1 << max(1, min(_ENOUGH_THREADS // max(1, n_queries), n_points // _SHORTEST_PART, 1024)).bit_length() - 1


class Visitor:
    """A visitor's kernels, one per space."""

    def __init__(self, file: str, name: str, spaces: Iterable[type] = (Tiles, Pairs, Tree)) -> None:
        self._kernels = {space: Kernel(file, f"search<{space.__name__}, {name}>") for space in spaces}

    def __call__(
        self, space: Space, gauge: Gauge, queries: Rows, *job: Any, parts: int = 1, count: Array | None = None
    ) -> None:
        """`job` has the fields of the visitor's `Job`. `count`, on the device, may cut the queries short."""
        self._kernels[type(space)](queries.n, space, gauge, queries, count, job, parts=parts)


fill, least, swaps = (Visitor("distances.cu", name, (Tiles, Pairs)) for name in ("Fill", "Least", "Swaps"))
k_nearest, weigh, collect, least_label = (
    Visitor("neighbours.cu", name) for name in ("KNearest", "Weigh", "Collect", "LeastLabel")
)
window, vote = (Visitor("neighbours.cu", name, (Tiles, Tree)) for name in ("Window", "Vote"))
join, lightest_edge = (Visitor("components.cu", name) for name in ("Join", "LightestEdge"))
