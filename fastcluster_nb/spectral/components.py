"""Graphs that are in pieces."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.graphs import Graph, Groups, number_by_first_row

from ..neighbourhoods import Measure


class Components(NamedTuple):
    """Each vertex's component, how many there are, and the vertices in breadth-first order."""

    labels: Array
    number: int
    order: Array

    @classmethod
    def of(cls, graph: Graph, faint: Array) -> Components:
        """Edges that weigh at most `faint` at both ends do not count."""
        labels, order = graph.components(faint)
        return cls(labels, int(labels.max()) + 1, order)


def joined(components: Components, graph: Graph, X: Matrix | None, k: int) -> Array:
    """Labels for k clusters of whole components. No cut can tell one such grouping from another.

    So the nearest components join first, as in single linkage, but k large ones stay apart: an outlier must not
    cost a cluster. Large is at least half the size of the k-th largest.
    """
    sizes = np.bincount(components.labels)
    by_size = np.argsort(-sizes, kind="stable")
    links = _links(components, graph, X) + [(int(by_size[k - 1]), other) for other in by_size[::-1].tolist()]
    is_large = (2 * sizes >= sizes[by_size[k - 1]]).tolist()
    sets, spare = DisjointSet(range(len(sizes))), sum(is_large) - k
    for a, b in links:
        a, b = sets[a], sets[b]
        both = is_large[a] and is_large[b]
        if a != b and (spare or not both):
            sets.merge(a, b)
            spare, is_large[sets[a]] = spare - both, is_large[a] or is_large[b]
    return number_by_first_row(np.array([sets[each] for each in range(len(sizes))])[components.labels])


def _links(components: Components, graph: Graph, X: Matrix | None) -> list[tuple[int, int]]:
    """Pairs of components, nearest first: by the gaps between rows or, with no rows, by the faint edges."""
    if X is None:
        between = graph.contracted(Groups.of(components.labels))
        weights = csr_array(tuple(between.edges) if between.is_sparse else between.to_array(), (len(between),) * 2)
        tree = minimum_spanning_tree(-weights).tocoo()
        pairs, gaps = np.column_stack(tree.coords), tree.data
    else:
        _, rows, gaps = Measure("euclidean", {}).neighbourhoods(X).spanning_tree(1, 1.0)
        pairs = components.labels[rows]
    across = np.flatnonzero(pairs[:, 0] != pairs[:, 1])
    return [(a, b) for a, b in pairs[across[np.argsort(gaps[across], kind="stable")]].tolist()]
