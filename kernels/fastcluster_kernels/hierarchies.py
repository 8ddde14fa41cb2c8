"""The kernels that build and cut hierarchies.

They run on the CPU whatever backend is configured. This stands apart from `dispatch` so that importing
the engine does not load them.
"""

import math
import sys

import numpy as np

from . import inputs
from .arrays import Array
from .cpu.agglomeration import (
    Grouping,
    Journal,
    ListedClusters,
    RowGroups,
    Survivors,
    Triangle,
    Twins,
    among_groups,
    find_twins,
    merge_along_edges,
    merge_in_matrix,
    nearest_in,
    prim,
)
from .cpu.scan import extremes
from .cpu.serial.linkage import Merges, number_by_first_row, single_linkage, subtrees
from .cpu.slices import in_threads

__all__ = [
    "Grouping",
    "Journal",
    "ListedClusters",
    "Merges",
    "RowGroups",
    "Survivors",
    "Triangle",
    "Twins",
    "among_groups",
    "check_centroids",
    "check_lengths",
    "find_twins",
    "merge_along_edges",
    "merge_in_matrix",
    "nearest_in",
    "number_by_first_row",
    "prim",
    "single_linkage",
    "subtrees",
]


def check_centroids(X: Array) -> None:
    """Refuse rows whose squared distances, weighted by the sizes of clusters, might overflow or would underflow."""
    greatest = extremes(X).greatest
    inputs.check_magnitude(greatest, "X", inputs.squarable(2 * X.size))
    inputs.check_resolution(greatest)


def check_lengths(lengths: Array, n: int, name: str, *, squared: bool = False) -> None:
    """Refuse float64 distances among n rows if any is negative, or if their sums or squares might overflow."""
    # As unsigned integers, floats from +0 to infinity are in order, and NaN and negative ones come after them.
    pieces = np.array_split(lengths.view(np.uint64), 1 + lengths.size // (1 << 19))
    greatest = float(max(in_threads(lambda piece: piece.max(initial=0), pieces, lengths.size)).view(np.float64))
    if math.copysign(1, greatest) < 0:
        if lengths.min() < 0:
            raise ValueError(f"Negative values in data passed as {name}.")
        greatest = float(lengths.max())
    inputs.check_magnitude(greatest, name, math.sqrt(sys.float_info.max) / 4 / n if squared else 1e307 / n)
    if squared:
        inputs.check_resolution(greatest)
