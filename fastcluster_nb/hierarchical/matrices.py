"""Linkage in a matrix of distances: one that is given, or a smaller one among clusters that formed without it."""

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.hierarchies import (
    Grouping,
    Journal,
    ListedClusters,
    Merges,
    RowGroups,
    Triangle,
    Twins,
    among_groups,
    find_twins,
    merge_in_matrix,
    nearest_in,
    prim,
    single_linkage,
)
from fastcluster_kernels.placement import to_host

from ..memory import check_room, free_bytes
from ..progress import Report
from .distances import Rows

OF_CENTROIDS = ("ward", "centroid", "median")

_OVERWRITE = "Pass condensed distances with preserve_input=False, or pass the rows."
_WORTH_LISTING = 1100  # Rows. Below this, the whole matrix takes less time than lists of neighbours.
# Among many features a search prunes little, and only Euclidean metrics have a screen. Lists then save only memory.
_MANY_FEATURES = 16
_WORTH_SHRINKING = 5792  # Rows, whose triangle takes 134 MB.
_WORTH_FINDING_TWINS = 400
_BEST_SHRINKAGE = 8  # Lists seldom leave fewer clusters than one for so many rows.


def from_matrix(triangle: Triangle, method: str, report: Report, *, overwrite: bool) -> Merges:
    n = len(triangle.starts)
    if method == "single":
        return single_linkage(n, *prim(triangle))
    # The square among twins takes 2n² bytes at most. Without that room, the ways below find less or refuse.
    if not overwrite and n >= _WORTH_FINDING_TWINS and 2 * n * n <= free_bytes() and (twins := find_twins(triangle)):
        return _from_twins(twins, method, report)
    if overwrite or n < 2 * _WORTH_LISTING:
        triangle = triangle if overwrite else triangle.duplicate()
        return finish(triangle, np.arange(n), np.ones(n), method, Journal.of(n), report)
    lists = nearest_in(triangle, 2 if method in OF_CENTROIDS else _list_length(n))
    if method not in OF_CENTROIDS:
        journal = Journal.of(n)
        order, groups, names, sizes = _merge_listed(*lists, np.arange(n), np.ones(n), method, journal, report)
        if 2 * len(names) ** 2 < n * n:  # Their square is smaller than a copy.
            check_room(8 * len(names) ** 2, "The distances among clusters", _OVERWRITE)
            return finish(among_groups(triangle, order, groups), names, sizes, method, journal, report)
    check_room(4 * n * n, "A copy of the distances", _OVERWRITE)
    order = np.argsort(lists[1][:, 1], kind="stable")  # Rows that will merge soon come first, where columns are short.
    return finish(triangle.reordered(order), order, np.ones(n), method, Journal.of(n), report)


def _from_twins(twins: Twins, method: str, report: Report) -> Merges:
    """Twins merge at height 0 under every method, and only Ward's gives their union other heights than they had."""
    (kinds, names, square), journal = twins, Journal.of(len(twins.kinds))
    copies, sizes = np.setdiff1d(np.arange(len(kinds)), names), np.bincount(kinds).astype(np.float64)
    journal.extend(names[kinds[copies]], copies, 0)
    if method == "ward":
        for heights, size in zip(square, sizes, strict=True):
            heights *= np.sqrt(2 * size * sizes / (size + sizes))
    return finish(Triangle.of(square, len(names)), names, sizes, method, journal, report)


def from_rows(rows: Rows, method: str, report: Report) -> Merges:
    """Complete, average or weighted linkage.

    No union is nearer to a cluster than both its parts were, so mutual nearest neighbours can merge in any order.
    Those that lists of neighbours reveal go first, and only the clusters that remain need a matrix.
    """
    n, journal = len(rows), Journal.of(len(rows))
    is_quick = rows.metric and (rows.metric.is_euclidean or rows.X.shape[1] <= _MANY_FEATURES)
    if rows.metric and n >= (_WORTH_LISTING if is_quick else _WORTH_SHRINKING):
        _check_room(n // _BEST_SHRINKAGE, n, method)
        order, groups, names, sizes = _merge_neighbours(rows, method, journal, report)
    else:
        order = names = np.arange(n)
        groups, sizes = RowGroups(order, np.arange(n + 1), np.ones(n), method == "complete"), np.ones(n)
    _check_room(len(names), n, method)
    triangle = Triangle.zeros(len(names))
    for top, left, block in rows.upper_blocks(order):
        triangle.gather_block(groups, top, left, block)
        report("distances", left * left // 2 + top * block.shape[1], len(order) ** 2 // 2)
    return finish(triangle, names, sizes, method, journal, report)


def _merge_neighbours(rows: Rows, method: str, journal: Journal, report: Report) -> Grouping:
    report("neighbours", 0, len(rows) - 1)
    k, names, sizes = _list_length(len(rows)), np.arange(len(rows)), np.ones(len(rows))
    neighbours, distances = map(to_host, rows.measure.neighbourhoods(rows.X).nearest(k))
    firsts = neighbours[:, 0]
    is_copy = (firsts != names) & (firsts[firsts] == firsts)
    if is_copy.any():  # Duplicates would fill the lists, so the first of each kind stands for them all.
        journal.extend(firsts[is_copy], names[is_copy], 0)
        names, sizes = names[~is_copy], (sizes + np.bincount(firsts[is_copy], minlength=len(rows)))[~is_copy]
        neighbours, distances = map(to_host, rows.measure.neighbourhoods(rows.X[names]).nearest(min(k, len(names))))
    return _merge_listed(neighbours, distances, names, sizes, method, journal, report)


def _merge_listed(
    neighbours: Array, distances: Array, names: Array, sizes: Array, method: str, journal: Journal, report: Report
) -> Grouping:
    clusters = ListedClusters(neighbours, distances, names, sizes, method, journal)
    while clusters.merge_mutual_pairs():
        report("neighbours", journal.n_merges, len(journal.heights))
    return clusters.grouping()


def _list_length(n: int) -> int:
    """Lists take time in proportion to n, and save it in proportion to n²."""
    return min(max(16, n // 500), 64)


def finish(triangle: Triangle, names: Array, sizes: Array, method: str, journal: Journal, report: Report) -> Merges:
    for _ in merge_in_matrix(triangle, names, sizes, method, journal):
        report("merging", journal.n_merges, len(journal.heights))
    return journal.as_found() if method in ("centroid", "median") else journal.by_height()


def _check_room(n_clusters: int, n: int, method: str) -> None:
    what = f"The distances for {method} linkage of {n:,} rows, among {n_clusters:,} clusters or more,"
    way_out = "Ward and single linkage need no matrix; or give AgglomerativeClustering a connectivity, or use Birch."
    check_room(4 * n_clusters**2, what, way_out)
