"""From edges to a hierarchy, and from sets to labels."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..disjoint_sets import find
from ..pool import claimed, items_of
from ..queues import STEP, enqueue
from ..simd import allocate, at, mask_of, maximum, minimum, prefetch, swap_if
from ..slices import counting, each_slice, filled, gathered, in_slices, sort

_AHEAD = 8  # The edges whose sets are being fetched.
_BLOCK = 8192


class Merges(NamedTuple):
    """Merge i joins two nodes into node n + i. Nodes below n are rows."""

    children: Array
    heights: Array
    sizes: Array

    def as_linkage_matrix(self) -> Array:
        """SciPy's form."""
        matrix = np.empty((len(self.heights), 4))
        each_slice(_fill_matrix, matrix, *self)
        return matrix


def _fill_matrix(matrix: Array, children: Array, heights: Array, sizes: Array) -> None:
    for column, values in zip(matrix.T, (*children.T, heights, sizes), strict=True):
        column[:] = values


class _Sets(NamedTuple):
    """Union-find by size. `tops` has a root's node in the hierarchy, and its size."""

    parents: Array
    tops: Array
    merges: Merges

    @classmethod
    def of(cls, nodes: Array, heights: Array) -> _Sets:
        n = len(nodes)
        tops = filled(2 * n, 1, np.uint32).reshape(n, 2)
        each_slice(np.copyto, tops[:, 0], nodes.view(np.uint32))
        return cls(
            counting(n, np.int32), tops, Merges(np.empty((n - 1, 2), np.int64), heights, np.empty(n - 1, np.int64))
        )

    @inline
    def expect_edges(self, pairs: Array, near: int, far: int) -> None:
        """Start to fetch the sets of two edges that are to come."""
        for side in range(2):
            prefetch(self.parents, at(pairs, 2 * far + side))
            parent = at(self.parents, at(pairs, 2 * near + side))
            prefetch(self.parents, parent)
            prefetch(self.tops, 2 * parent)

    @inline
    def merge_roots(self, a: int, b: int, merge: int) -> None:
        parents, tops, (children, _, sizes) = self
        left, right, p, q = at(tops, 2 * a), at(tops, 2 * b), at(tops, 2 * a + 1), at(tops, 2 * b + 1)
        children[merge, 0], children[merge, 1], sizes[merge] = minimum(left, right), maximum(left, right), p + q
        root = b if p < q else a
        parents[a + b - root], tops[root, 0], tops[root, 1] = root, len(parents) + merge, p + q


def single_linkage(n: int, pairs: Array, weights: Array) -> Merges:
    """Kruskal's algorithm on edges among n rows. What they leave apart merges last, at infinite height."""
    order, heights = _sorted_stably(weights)
    return link_in_order(n, gathered(pairs, order), heights)


def _sorted_stably(weights: Array) -> tuple[Array, Array]:
    """The order of weights that are not negative, and the weights in it.

    Sorting their bits, with an index in place of the last few, is far faster than `argsort` and leaves little to mend.
    """
    index_bits = (1 << len(weights).bit_length()) - 1

    def keys_of(some: Array, part: range) -> Array:
        return np.abs(some, dtype=np.float64).view(np.int64) & ~index_bits | np.arange(part.start, part.stop)

    sort(keys := in_slices(keys_of, weights, range(len(weights))))
    order = in_slices(lambda some: some & index_bits, keys)
    heights = gathered(weights, order)
    # Only runs of keys that differ in their index alone can be out of order.
    runs = np.unique(keys[np.flatnonzero(in_slices(np.less, heights[1:], heights[:-1]))] & ~index_bits)
    starts = keys.searchsorted(runs)
    lengths = keys.searchsorted(runs | index_bits, side="right") - starts
    places = np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
    mended = places[np.argsort(heights[places], kind="stable")]
    order[places], heights[places] = order[mended], heights[mended]
    return order, heights


def link_in_order(n: int, pairs: Array, heights: Array) -> Merges:
    """Merge the clusters of each pair of rows in turn, unless they are one already."""
    sets = _Sets.of(counting(n, np.int32), np.empty(n - 1))
    _link(pairs.astype(np.int32, copy=False), heights, sets)
    return sets.merges


@kernel
def _link(pairs: Array, weights: Array, sets: _Sets) -> None:
    count, heights = 0, sets.merges.heights
    for edge in range(len(pairs) + len(sets.parents)):
        if count == len(heights):
            return
        listed = edge < len(pairs)
        if edge + 2 * _AHEAD < len(pairs):
            sets.expect_edges(pairs, edge + _AHEAD, edge + 2 * _AHEAD)
        a = find(sets.parents, at(pairs, 2 * edge) if listed else 0)
        b = find(sets.parents, at(pairs, 2 * edge + 1) if listed else edge - len(pairs))
        if a != b:
            sets.merge_roots(a, b, count)
            heights[count], count = weights[edge] if listed else np.inf, count + 1


def link_tree(rows: Array, pairs: Array, weights: Array) -> Merges:
    """As `single_linkage`, for a spanning tree whose edges mostly join near numbers. Vertex v is row `rows[v]`.

    Each thread makes the merges within its own range of vertices, and those that remain are made last.
    """
    order, heights = _sorted_stably(weights)
    n, sets, pairs = len(rows), _Sets.of(rows, heights), gathered(pairs, order)
    n_ranges, reaches_out, waits = pool.threads_for(30 * n), np.zeros(n, bool), np.ones(n - 1, bool)
    for ranges in (n_ranges, 1) if n_ranges > 1 else (1,):
        pool.run(_link_ranges, ranges, 30 * n, pairs, -(-n // ranges), reaches_out, waits, sets)
        reaches_out[:] = False
    return sets.merges


@kernel
def _link_ranges(tickets: Array, pairs: Array, length: int, reaches_out: Array, waits: Array, sets: _Sets) -> None:
    """Edge i makes merge i. It waits if a cluster at either end depends on an edge that leaves the range."""
    queue = allocate(np.uint32, (_BLOCK + STEP,))
    for task in claimed(tickets):
        low, high = task * length, (task + 1) * length
        for first in range(0, len(pairs), _BLOCK):
            count = 0
            for start in range(first, minimum(first + _BLOCK, len(pairs)), STEP):
                mine = 0
                for edge in range(start, minimum(start + STEP, len(pairs))):
                    a, b = at(pairs, 2 * edge), at(pairs, 2 * edge + 1)
                    mine |= (waits[edge] & ((low <= a) & (a < high) | (low <= b) & (b < high))) << edge - start
                count = enqueue(queue, count, mask_of(mine, STEP), start)
            for place in range(count):
                if place + 2 * _AHEAD < count:
                    sets.expect_edges(pairs, at(queue, place + _AHEAD), at(queue, place + 2 * _AHEAD))
                edge = at(queue, place)
                a, b = at(pairs, 2 * edge), at(pairs, 2 * edge + 1)
                a, b = a if low <= a < high else b, b if low <= b < high else a  # An edge out counts as a loop.
                a, b = find(sets.parents, a), find(sets.parents, b)
                if (a == b) | reaches_out[a] | reaches_out[b]:
                    reaches_out[a] = reaches_out[b] = True
                else:
                    sets.merge_roots(a, b, edge)
                    waits[edge] = False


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
    sets = np.ascontiguousarray(sets)
    marks = np.zeros(int(sets.max(initial=0)) + 1, np.int32)
    pool.run(_mark_first_rows, pool.blocks(len(sets), _BLOCK), 3 * len(sets), sets, marks)
    used = np.flatnonzero(marks < 0)
    marks[used[np.argsort(marks[used])]] = np.arange(len(used))
    labels = np.empty(len(sets), np.intp)
    pool.run(_relabel, pool.blocks(len(sets), _BLOCK), 3 * len(sets), sets, marks, labels)
    return labels


@kernel
def _mark_first_rows(tickets: Array, sets: Array, marks: Array) -> None:
    """A set's mark ends as its first row, counted from the end."""
    for block in claimed(tickets):
        for i in items_of(block, _BLOCK, len(sets)):
            own, mark = maximum(at(sets, i), 0), i - len(sets) if at(sets, i) >= 0 else 0
            known = at(marks, own)
            while mark < known and not swap_if(marks, own, known, mark):
                known = at(marks, own)


@kernel
def _relabel(tickets: Array, sets: Array, numbers: Array, labels: Array) -> None:
    for block in claimed(tickets):
        for i in items_of(block, _BLOCK, len(sets)):
            number = at(numbers, maximum(at(sets, i), 0))
            labels[i] = number if at(sets, i) >= 0 else at(sets, i)
