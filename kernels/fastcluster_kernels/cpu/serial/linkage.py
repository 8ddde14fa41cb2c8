"""From edges to a hierarchy, and from sets to labels."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..disjoint_sets import find
from ..simd import at, maximum, minimum, prefetch

_AHEAD = 8  # The edges whose sets are being fetched.


class Merges(NamedTuple):
    """Merge i joins two nodes into node n + i. Nodes below n are rows."""

    children: Array
    heights: Array
    sizes: Array

    def as_linkage_matrix(self) -> Array:
        """SciPy's form."""
        return np.column_stack([self.children, self.heights, self.sizes])


def single_linkage(n: int, pairs: Array, weights: Array) -> Merges:
    """Kruskal's algorithm on edges among n rows. What they leave apart merges last, at infinite height."""
    order, heights = _sorted_stably(weights)
    return link_in_order(n, pairs.take(order, axis=0), heights)


def _sorted_stably(weights: Array) -> tuple[Array, Array]:
    """The order of weights that are not negative, and the weights in it.

    Sorting their bits, with an index in place of the last few, is far faster than `argsort` and leaves little to mend.
    """
    index_bits = (1 << len(weights).bit_length()) - 1
    order = np.abs(weights, dtype=np.float64).view(np.int64)
    order &= ~index_bits
    order |= np.arange(len(order))
    order.sort()
    order &= index_bits
    nearly = weights[order]
    mended = np.argsort(nearly, kind="stable")
    return order[mended], nearly[mended]


def link_in_order(n: int, pairs: Array, heights: Array) -> Merges:
    """Merge the clusters of each pair of rows in turn, unless they are one already."""
    merges = Merges(np.empty((n - 1, 2), np.int64), np.empty(n - 1), np.empty(n - 1, np.int64))
    parents, tops = np.arange(n, dtype=np.int32), np.ones((n, 2), np.uint32)  # Each set's node, and its size.
    tops[:, 0] = parents
    _link(pairs.astype(np.int32, copy=False), heights, parents, tops, merges)
    return merges


@kernel
def _link(pairs: Array, weights: Array, parents: Array, tops: Array, merges: Merges) -> None:
    count = 0
    for edge in range(len(pairs) + len(parents)):
        if count == len(merges.heights):
            return
        listed = edge < len(pairs)
        for end in range(2 * edge, 2 * edge + 2 if edge + 2 * _AHEAD < len(pairs) else 0):
            prefetch(parents, at(pairs, end + 4 * _AHEAD))
            parent = at(parents, at(pairs, end + 2 * _AHEAD))
            prefetch(parents, parent)
            prefetch(tops, 2 * parent)
        a = find(parents, at(pairs, 2 * edge) if listed else 0)
        b = find(parents, at(pairs, 2 * edge + 1) if listed else edge - len(pairs))
        if a != b:
            left, right, p, q = at(tops, 2 * a), at(tops, 2 * b), at(tops, 2 * a + 1), at(tops, 2 * b + 1)
            merges.children[count, 0], merges.children[count, 1] = minimum(left, right), maximum(left, right)
            merges.heights[count], merges.sizes[count] = weights[edge] if listed else np.inf, p + q
            root = b if p < q else a
            parents[a + b - root], tops[root, 0], tops[root, 1], count = root, len(parents) + count, p + q, count + 1


@inline
def size_of(merges: Merges, node: int) -> int:
    n = len(merges.heights) + 1
    return int(at(merges.sizes, node - n)) if node >= n else 1


def subtrees(children: Array, made: Array) -> Array:
    """For each row, the highest node above it all of whose merges are among those `made`."""
    tops, whole = np.arange(2 * len(children) + 1), np.concatenate([np.ones(len(children) + 1, bool), made])
    _climb(np.array(children, np.int64, order="C"), whole, tops)
    return tops[: len(children) + 1]


@kernel
def _climb(children: Array, whole: Array, tops: Array) -> None:
    n = len(children) + 1
    for i in range(n - 1):
        whole[n + i] &= whole[children[i, 0]] & whole[children[i, 1]]
    for i in range(n - 2, -1, -1):
        if whole[n + i]:
            tops[children[i, 0]] = tops[children[i, 1]] = tops[n + i]


def number_by_first_row(sets: Array) -> Array:
    """Labels from 0, in the order that each set's number first occurs. Negative numbers stay."""
    labels = sets.astype(np.intp)
    _renumber(labels, np.full(int(labels.max(initial=0)) + 1, -1, np.int32))
    return labels


@kernel
def _renumber(labels: Array, numbers: Array) -> None:
    count = 0
    for i in range(len(labels)):
        if labels[i] >= 0:
            if numbers[labels[i]] < 0:
                numbers[labels[i]], count = count, count + 1
            labels[i] = numbers[labels[i]]
