"""Clusters that may merge only along the edges of a graph."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..simd import at
from .centroids import UNKNOWN, Centroids
from .closest_pairs import merge_closest_pairs
from .journal import Journal
from .rules import METHODS, WARD, lance_williams

_NONE = -1


def merge_along_edges(X: Array, pairs: Array, lengths: Array, method: str, journal: Journal) -> Iterator[None]:
    """Merge a connected graph that lists each edge once. Ward's method reads X, and the others the lengths."""
    n, code = len(X), METHODS.index(method)
    targets, clusters = pairs.astype(np.int64).ravel(), Centroids.of(X if code == WARD else X[:, :0], code)
    lists = np.full(n, _NONE), np.empty(len(targets), np.int64), np.zeros(n, np.int64)
    graph = _Graph(clusters, targets, lengths.astype(np.float64), *lists)
    _thread(graph)
    return merge_closest_pairs(graph, journal, n - 1)


class _Graph(NamedTuple):
    """Edge e is the arcs 2e and 2e + 1, one in the linked list of each end. Those of a dropped edge lead to _NONE."""

    clusters: Centroids
    targets: Array
    lengths: Array
    heads: Array
    nexts: Array
    arcs_to: Array

    @inline
    def join(self, a: int, b: int) -> None:
        """Where both have an edge to a cluster, the method combines their lengths. A lone edge keeps its own."""
        clusters, targets, lengths, heads, nexts, arcs_to = self
        arc = at(heads, a)
        while arc != _NONE:
            if at(targets, arc) != _NONE:
                arcs_to[at(targets, arc)] = arc
            arc = at(nexts, arc)
        following = at(heads, b)
        while following != _NONE:
            arc, following = following, at(nexts, following)
            other = at(targets, arc)
            if other == _NONE:
                continue
            twin = at(arcs_to, other)
            is_double = at(targets, twin) == other and at(targets, twin ^ 1) == a
            if is_double and clusters.method != WARD:
                x, y, sizes = at(lengths, twin >> 1), at(lengths, arc >> 1), clusters.sizes
                lengths[twin >> 1] = lance_williams(clusters.method, x, y, 0.0, at(sizes, a), at(sizes, b), 0.0)
            if is_double or other == a:
                targets[arc] = targets[arc ^ 1] = _NONE
            else:
                targets[arc ^ 1], nexts[arc], heads[a] = a, at(heads, a), arc
        clusters.absorb(a, b)

    @inline
    def best_partner(self, a: int) -> tuple[int, float, int]:
        clusters, targets, lengths, heads, nexts, _ = self
        partner, best, cycles, following = UNKNOWN, np.inf, 0, at(heads, a)
        heads[a] = _NONE  # The list is threaded anew, without the edges that were dropped.
        while following != _NONE:
            arc, following = following, at(nexts, following)
            b, cycles = at(targets, arc), cycles + 100 + clusters.centres.shape[1]
            if b != _NONE:
                nexts[arc], heads[a] = at(heads, a), arc
                cost = clusters.cost_between(a, b) if clusters.method == WARD else at(lengths, arc >> 1)
                if cost < best or (cost == best and b < partner):
                    partner, best = b, cost
        return partner, best, cycles


@kernel
def _thread(graph: _Graph) -> None:
    for arc in range(len(graph.targets)):
        source = at(graph.targets, arc ^ 1)
        graph.nexts[arc], graph.heads[source] = at(graph.heads, source), arc
