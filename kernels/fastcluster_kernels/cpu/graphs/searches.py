"""Searches that visit one vertex at a time. Each runs on one thread, and takes a ticket per vertex."""

import numpy as np

from ...arrays import Array
from ..compiler import kernel
from ..pool import claimed
from ..simd import allocate, at, minimum
from .edges import Edges

_STRONG = 0.5  # An edge is strong for a vertex if it weighs more than this share of the vertex's heaviest.
_AGGREGATE = 8


@kernel
def breadth_first(tickets: Array, edges: Edges, faint: Array, labels: Array, order: Array) -> None:
    """Label components, where `labels` starts as −1. An edge must weigh more than `faint` at one of its ends."""
    end, root, label = 0, 0, -1
    for turn in claimed(tickets):
        if turn == end:
            while labels[root] >= 0:
                root += 1
            label, end = label + 1, end + 1
            labels[root], order[turn] = label, root
        if end == len(order):
            return
        i = at(order, turn)
        for edge in range(edges.first_edge(i), edges.first_edge(i + 1)):
            j = edges.far_end(i, edge)
            if at(labels, j) < 0 and at(edges.weights, edge) > minimum(at(faint, i), at(faint, j)):
                labels[j], order[end], end = label, j, end + 1


@kernel
def aggregate(tickets: Array, edges: Edges, labels: Array) -> None:
    """Label small sets that strong edges hold together, where `labels` starts as −1.

    Takes two tickets per vertex. With the first it finds its heaviest edge. With the second, unless it has been
    taken, it takes free neighbours, or else follows that edge. So only a vertex with no edge stays alone.
    """
    n, count = len(labels), 0
    heaviest, partners = allocate(np.float64, (n,)), allocate(np.int32, (n,))
    for turn in claimed(tickets):
        i = turn % n
        if turn < n:
            most, partner = 0.0, i
            for edge in range(edges.first_edge(i), edges.first_edge(i + 1)):
                if at(edges.weights, edge) > most:
                    most, partner = at(edges.weights, edge), edges.far_end(i, edge)
            heaviest[i], partners[i] = most, partner
        elif labels[i] < 0:
            size = 1
            for edge in range(edges.first_edge(i), edges.first_edge(i + 1)):
                j = edges.far_end(i, edge)
                if at(edges.weights, edge) > _STRONG * at(heaviest, j) and at(labels, j) < 0 and size < _AGGREGATE:
                    labels[j], size = count, size + 1
            if size == 1 and labels[partners[i]] < 0:
                labels[partners[i]], size = count, 2
            labels[i] = count if size > 1 else labels[partners[i]]
            count += size > 1
