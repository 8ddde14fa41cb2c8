"""Sets of clusters that merge: held as centroids, as lists of neighbours, as a matrix, or as a graph."""

from .graph import merge_along_edges
from .journal import Journal
from .lists import Grouping, ListedClusters
from .matrix import merge_in_matrix
from .prim import prim
from .stored import among_groups, nearest_in
from .survivors import Survivors
from .triangle import RowGroups, Triangle
from .twins import Twins, find_twins

__all__ = [
    "Grouping",
    "Journal",
    "ListedClusters",
    "RowGroups",
    "Survivors",
    "Triangle",
    "Twins",
    "among_groups",
    "find_twins",
    "merge_along_edges",
    "merge_in_matrix",
    "nearest_in",
    "prim",
]
