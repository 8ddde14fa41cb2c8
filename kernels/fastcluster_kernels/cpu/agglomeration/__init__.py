"""Sets of clusters that merge: held as centroids, as lists of neighbours, as a matrix, or as a graph."""

from .centroids import Centroids
from .graph import merge_along_edges
from .journal import Journal
from .lists import ListedClusters
from .matrix import merge_in_matrix
from .prim import prim
from .triangle import Groups, Triangle

__all__ = [
    "Centroids",
    "Groups",
    "Journal",
    "ListedClusters",
    "Triangle",
    "merge_along_edges",
    "merge_in_matrix",
    "prim",
]
