"""Dispatch for the neighbourhood kernels, and the serial steps that density clustering needs.

It stands apart from `dispatch` so that importing the engine does not load them.
"""

from importlib import import_module

import numpy as np

from . import inputs
from .arrays import Array, Matrix
from .cpu import serial
from .cpu.disjoint_sets import joined
from .cpu.neighbours import Index
from .cpu.neighbours.sparse import Compressed, sparse_gaps
from .cpu.selection import k_least, kth_least, sort_runs
from .cpu.slices import gathered
from .dispatch import Points, backend, check_sums
from .metrics import Metric
from .placement import take_rows, to_host

__all__ = [
    "Compressed",
    "Index",
    "copied_rows",
    "index",
    "joined",
    "k_least",
    "kth_least",
    "serial",
    "sort_runs",
    "sparse_gaps",
]


def copied_rows(X: Matrix, rows: Array) -> Matrix:
    """`take_rows`, on every thread if X allows."""
    is_plain = type(X) is np.ndarray and X.flags.c_contiguous
    return gathered(X, to_host(rows)) if is_plain else take_rows(X, rows)


def index(points: Points, metric: Metric, queries: Points | None = None, *, direct: bool = False) -> Index:
    """Index dense points for questions about the surroundings of the queries: by default, of the points.

    A `direct` index keeps every coordinate in its tree, as window sums need.
    """
    both = [points] if queries is None else [points, queries]
    if max(map(len, both)) >= np.iinfo(np.int32).max - 128:
        raise ValueError("Neighbourhood queries take fewer than 2³¹ rows.")
    for each in both:
        check_sums(each, metric)
    if metric.is_euclidean and not direct:
        inputs.check_resolution(max(each.extremes.greatest for each in both))
    engine = import_module(".neighbours", backend("index", points).__name__)
    built: Index = engine.Index(points, metric, queries, direct=direct)
    return built
