"""DIANA's hierarchy (Macnaughton-Smith and others, 1964; Kaufman and Rousseeuw, 1990)."""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.division import Division, division
from fastcluster_kernels.hierarchies import single_linkage
from fastcluster_kernels.medoids import medoids
from fastcluster_kernels.metrics import Metric

from ..progress import Report


def divide(X: Array, metric: Metric | None, report: Report) -> Array:
    """The linkage matrix of dense rows or, with no metric, of a square matrix of distances.

    In each cluster, the member with the greatest sum of distances starts a splinter group. Members follow it one at a
    time, for as long as one is on average nearer to the group than to the rest.
    """
    clusters, n = division(X, metric), len(X)
    ends, small = clusters.splits.ends, []
    for begin in range(n):  # A splinter group begins after the cluster that it left, so each has its turn.
        size = int(ends[begin]) - begin
        if size > clusters.small:
            report(stage := f"splitting {size:,} rows", 0, size)
            for moved in clusters.peel(begin, _totals(X, metric) if size == n else None):
                report(stage, moved, size)
        elif size > 1:
            small.append(begin)
    report("splitting small clusters", 0, len(small))
    clusters.finish(np.array(small, np.int64))
    report("splitting small clusters", len(small), len(small))
    return _linkage_matrix(*_banner(clusters))


def _totals(X: Array, metric: Metric | None) -> Array | None:
    """The heaviest pass, which any backend can make. Stored distances, and cosine's zero rows, are left to the CPU."""
    if metric is None or (metric.name == "cosine" and not X.any(axis=1).all()):
        return None
    return medoids(X, metric, 1).totals(np.arange(len(X)))


def _banner(clusters: Division) -> tuple[Array, Array]:
    """The rows in a line on which every cluster is a run, and the diameter of the one that is split at each gap.

    Of two parts, the one with the lowest row comes first.
    """
    order, begins, ends, spans = (values.tolist() for values in clusters.splits)
    n, places = len(ends), np.argsort((clusters.splits.ends - clusters.splits.begins)[1:]) + 1
    # Each part is known by where it begins: its first and last row in the line, and its diameter.
    firsts, lasts, diameters = order, order.copy(), [0.0] * n
    following, heights = [0] * n, np.empty(n)
    for splinter in places.tolist():  # Parts come before the whole.
        rest = begins[splinter]
        left, right = (rest, splinter) if firsts[rest] < firsts[splinter] else (splinter, rest)
        diameters[rest] = max(spans[splinter], diameters[rest], diameters[splinter])
        following[lasts[left]], heights[lasts[left]] = firsts[right], diameters[rest]
        firsts[rest], lasts[rest] = firsts[left], lasts[right]
    rows: Iterator[int] = accumulate(range(n - 1), lambda row, _: following[row], initial=0)
    line = np.fromiter(rows, np.intp)
    return line, heights[line[:-1]]


def _linkage_matrix(line: Array, heights: Array) -> Array:
    """Close the gaps from the lowest to the highest and, as R does, equal ones from the right."""
    gaps = np.lexsort((-np.arange(len(heights)), heights))
    merges = single_linkage(len(line), line[np.column_stack([gaps, gaps + 1])], np.arange(len(gaps), dtype=np.float64))
    return merges._replace(heights=heights[gaps]).as_linkage_matrix()
