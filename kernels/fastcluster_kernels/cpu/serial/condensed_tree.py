"""HDBSCAN's condensed tree (Campello, Moulavi and Sander 2013), and passes over it. Density is 1 / height."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import kernel
from ..simd import at, maximum, prefetch
from ..slices import filled
from .linkage import Merges, size_of

_AHEAD = 12  # The merges whose children are being fetched.


class CondensedTree(NamedTuple):
    """Cluster 0 is the root, and a parent comes before its children."""

    owners: Array  # Per row: the last cluster that it belongs to,
    densities: Array  # and the density at which it leaves.
    parents: Array  # The rest are per cluster.
    births: Array
    sizes: Array
    stabilities: Array
    deaths: Array  # The greatest finite density at which anything leaves it,
    peaks: Array  # and it or its descendants.


def condense(merges: Merges, min_size: int) -> CondensedTree:
    """Keep the splits that leave two or more parts of at least `min_size` rows, which is 2 or more.

    Connected merges of equal height are one event with many parts, so the order of the rows has no say.
    """
    n = len(merges.heights) + 1
    most = 2 * (n // min_size) + 1
    parents, sizes, (births, stabilities, deaths, peaks) = (
        np.zeros(most, np.int64),
        np.zeros(most, np.int64),
        np.zeros((4, most)),
    )
    tree = CondensedTree(
        filled(2 * n - 1, 0, np.int32), filled(2 * n - 1, -1, float), parents, births, sizes, stabilities, deaths, peaks
    )
    count = _condense(merges, min_size, filled(n - 1, 0, np.int32), tree)
    return CondensedTree(tree.owners[:n], tree.densities[:n], *(column[:count] for column in tree[2:]))


@kernel
def _condense(merges: Merges, min_size: int, large_parts: Array, tree: CondensedTree) -> int:
    """Here `owners` and `densities` are per node. A density is -1 while the node has not left its cluster."""
    children, heights, n = merges.children, merges.heights, len(merges.heights) + 1
    for merge in range(n - 1):
        for side in range(2 if at(merges.sizes, merge) >= min_size else 0):
            child = at(children, 2 * merge + side)
            below = maximum(child - n, 0)  # Rows and merges come in no order, so nothing here branches on them.
            same_event = (child >= n) & (at(heights, below) == at(heights, merge))
            is_large = (child >= n) & (at(merges.sizes, below) >= min_size)
            large_parts[merge] += at(large_parts, below) * same_event + (is_large > same_event)

    tree.owners[2 * n - 2], tree.densities[2 * n - 2], tree.sizes[0], count = 0, -1, n, 1
    for merge in range(n - 2, -1, -1):
        cluster, left_at, density = tree.owners[n + merge], tree.densities[n + merge], 1 / heights[merge]
        for side in range(2):
            child, later = at(children, 2 * merge + side), at(children, 2 * maximum(merge - _AHEAD, 0) + side)
            prefetch(tree.owners, later)
            prefetch(tree.densities, later)
            prefetch(merges.sizes, maximum(later - n, 0))
            prefetch(heights, maximum(later - n, 0))
            tree.owners[child], tree.densities[child] = cluster, left_at
            if left_at >= 0:
                continue
            size = size_of(merges, child)
            if child >= n and at(heights, child - n) == heights[merge]:
                large_parts[child - n] = large_parts[merge]
            elif size < min_size or large_parts[merge] > 1:
                tree.stabilities[cluster] += size * (density - tree.births[cluster])
                tree.deaths[cluster] = density if density < np.inf else tree.deaths[cluster]
                if size < min_size:
                    tree.densities[child] = density
                else:
                    tree.parents[count], tree.births[count], tree.sizes[count] = cluster, density, size
                    tree.owners[child], count = count, count + 1

    for cluster in range(count - 1, -1, -1):
        tree.peaks[cluster] = maximum(tree.peaks[cluster], tree.deaths[cluster])
        tree.peaks[tree.parents[cluster]] = maximum(tree.peaks[tree.parents[cluster]], tree.peaks[cluster])
    return count


def excess_of_mass(tree: CondensedTree, allowed: Array) -> Array:
    """Which allowed clusters are at least as stable as the best choice among their descendants."""
    chosen = allowed.copy()
    _excess_of_mass(tree.parents, tree.stabilities, np.zeros(len(chosen)), chosen)
    return chosen


@kernel
def _excess_of_mass(parents: Array, stabilities: Array, below: Array, chosen: Array) -> None:
    for cluster in range(len(parents) - 1, -1, -1):
        # A tie must not turn on the rounding of sums, whose order follows the rows'.
        chosen[cluster] &= stabilities[cluster] * (1 + 1e-11) >= below[cluster]
        below[parents[cluster]] += stabilities[cluster] if chosen[cluster] else below[cluster]


def spread_down(tree: CondensedTree, chosen: Array) -> Array:
    """For each cluster, the topmost chosen one among itself and its ancestors, or -1."""
    tops = np.where(chosen, np.arange(len(chosen)), -1)
    _spread_down(tree.parents, tops)
    return tops


@kernel
def _spread_down(parents: Array, tops: Array) -> None:
    for cluster in range(1, len(parents)):
        if tops[parents[cluster]] >= 0:
            tops[cluster] = tops[parents[cluster]]
