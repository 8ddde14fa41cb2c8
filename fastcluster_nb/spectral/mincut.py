"""Exact minimum cuts."""

import heapq

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.graphs import Graph, Groups, number_by_first_row

from ..progress import Report

_ROUNDING = 1e-12  # Cuts whose weights differ by a smaller share are equal.


def minimum_cut(graph: Graph) -> tuple[float, Array]:
    """Nagamochi, Ono and Ibaraki (1994): note the lightest vertex, contract what no lighter cut parts, repeat.

    Returns the weight of a connected graph's minimum cut, and which vertices are on one side.
    """
    least, side, places = np.inf, np.zeros(len(graph), bool), np.arange(len(graph))
    while len(graph) > 1 and least > 0:
        lightest = graph.degrees.argmin()
        if graph.degrees[lightest] < least:
            least, side = float(graph.degrees[lightest]), places == lightest
        groups = graph.inseparable(least * (1 - _ROUNDING))
        graph, places = graph.contracted(groups), groups.labels[places]
    return least, side


def repeated_minimum_cuts(graph: Graph, components: Array, k: int, report: Report) -> Array:
    """Saran and Vazirani (1995): make the lightest cut within any part, until there are k parts."""
    labels, cuts = components.copy(), list[tuple[float, int, Array]]()
    uncut = list(range(labels.max() + 1))
    for new in range(len(uncut), k):
        report("minimum cuts", new, k)
        for part in uncut:
            inside = labels == part
            within = graph if inside.all() else graph.contracted(Groups.of(np.where(inside, inside.cumsum() - 1, -1)))
            weight, side = minimum_cut(within)
            heapq.heappush(cuts, (weight, part, np.flatnonzero(inside)[side]))
        _, part, leaving = heapq.heappop(cuts)
        labels[leaving], uncut = new, [part, new]
    return number_by_first_row(labels)
