"""A kd-tree with tight boxes, over points that are reordered and stored by column.

Nodes are numbered in preorder, so a left child follows its parent. A left child holds a power of two of
full leaves, so every aligned run of such a length is a node, and a vector of queries never straddles a cut.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed
from ..queues import STEP, enqueue
from ..selection import select
from ..simd import allocate, at, bits, greatest, least, load, mask_of, maximum, minimum, recast, splat, where

# The columns of `Tree.nodes`. RIGHT is 0 in a leaf. FIRST is the least row number in the node.
BEGIN, END, RIGHT, AXIS, FIRST = range(5)

# Tags say which points a query may skip: those that are ABSENT, and those that share its own tag.
ABSENT, MIXED, UNTAGGED = -1, -2, -3

SUM, LEAST, COMMON_TAG = range(3)
_SUBTREE = 1 << 15  # The points that one task finishes on its own.


class Tree(NamedTuple):
    """The point at *position* p is row `order[p]`, with coordinates `columns[:, p]`."""

    columns: Array
    order: Array
    nodes: Array
    boxes: Array  # (node, axis, low or high)


def new_columns(d: int, n: int) -> Array:
    """Room for n points. The spare places let vectors run over, and keep columns out of each other's cache sets."""
    return np.zeros((d, (n + STEP) // 16 * 16 + 24))


def build(columns: Array, order: Array, leaf_size: int) -> Tree:
    """Arrange the columns, and their ascending row numbers `order`, into a tree, in place."""
    n, d = len(order), len(columns)
    n_nodes = 2 * pool.blocks(n, leaf_size) - 1
    tree = Tree(columns, order, np.zeros((n_nodes, 5), np.int32), np.empty((n_nodes, d, 2)))
    tree.nodes[0, END], level, largest = n, np.zeros(1, np.int64), n
    while len(level):  # A level at a time, until there are enough subtrees to share.
        whole = largest <= min(_SUBTREE, max(2048, n // 8))
        cost = n * (12 + 2 * d) * (largest.bit_length() - 4 if whole else 1)
        pool.run(_grow, len(level), cost, tree, level, leaf_size, largest, whole)
        parents = level[: 0 if whole else None]
        parents = parents[tree.nodes[parents, RIGHT] > 0]
        level = np.concatenate([parents + 1, tree.nodes[parents, RIGHT]])
        largest = int((tree.nodes[level, END] - tree.nodes[level, BEGIN]).max(initial=0))
    return tree


@kernel
def _grow(tickets: Array, tree: Tree, level: Array, leaf_size: int, largest: int, whole: bool) -> None:
    """Split each node of a level and, if `whole`, its descendants."""
    values, queue = allocate(np.float64, (largest + STEP,)), allocate(np.uint32, (largest + 2 * STEP,))
    nodes = tree.nodes
    for task in claimed(tickets):
        top = at(level, task)
        n_leaves = (nodes[top, END] - nodes[top, BEGIN] + leaf_size - 1) // leaf_size
        for node in range(top, top + (2 * n_leaves - 1 if whole else 1)):
            begin, end = at(nodes, (node, BEGIN)), at(nodes, (node, END))
            nodes[node, FIRST], nodes[node, AXIS] = tree.order[begin], _fit_box(tree, node, begin, end)
            if end - begin > leaf_size:
                n_left = leaf_size
                while 2 * n_left < end - begin:
                    n_left *= 2
                _partition(tree, at(nodes, (node, AXIS)), begin, end, n_left, values, queue)
                nodes[node, RIGHT] = right = node + 2 * n_left // leaf_size
                nodes[node + 1, BEGIN], nodes[node + 1, END] = begin, begin + n_left
                nodes[right, BEGIN], nodes[right, END] = begin + n_left, end


@inline
def _fit_box(tree: Tree, node: int, begin: int, end: int) -> int:
    """Set the node's box, and return its longest axis."""
    axis, longest = 0, -1.0
    for j in range(len(tree.columns)):
        low = high = splat(at(tree.columns, (j, begin)), 8)
        for i in range(begin, end, 8):
            x = load(tree.columns, (j, i), 8)
            if i + 8 > end:
                x = where(mask_of(~(-1 << end - i), 8), x, low)
            low, high = minimum(low, x), maximum(high, x)
        tree.boxes[node, j, 0], tree.boxes[node, j, 1] = least(low), greatest(high)
        if greatest(high) - least(low) > longest:
            axis, longest = j, greatest(high) - least(low)
    return axis


@inline
def _partition(tree: Tree, axis: int, begin: int, end: int, n_left: int, values: Array, queue: Array) -> None:
    """Bring the `n_left` points that are lowest on an axis to the front. Both sides keep their order."""
    columns, size = tree.columns, end - begin
    for i in range(size):
        values[i] = at(columns, (axis, begin + i))
    cut, n_less = select(values, size, n_left, queue)

    spare, left, right = n_left - n_less, 0, n_left + STEP  # `spare` points on the cut go left too.
    for i in range(0, size, STEP):
        keys, in_use = load(columns, (axis, begin + i), STEP), ~(-1 << minimum(size - i, STEP))
        low, level = bits(keys < cut) & in_use, bits(keys == cut) & in_use
        while spare and level:
            low, level, spare = low | level & -level, level & level - 1, spare - 1
        left = enqueue(queue, left, mask_of(low, STEP), begin + i)
        right = enqueue(queue, right, mask_of(~low & in_use, STEP), begin + i)
    for i in range(n_left, size):
        queue[i] = at(queue, i + STEP)

    for j in range(len(columns)):
        _permute(columns[j], begin, size, queue, values)
    _permute(tree.order, begin, size, queue, recast(values, np.int32))


@inline
def _permute(column: Array, begin: int, size: int, queue: Array, spare: Array) -> None:
    for i in range(size):
        spare[i] = at(column, at(queue, i))
    target = column[begin:]
    for i in range(size):
        target[i] = spare[i]


def summarise(tree: Tree, values: Array, how: int) -> Array:
    """Per node, the SUM, the LEAST or the COMMON_TAG of a value per position."""
    summary = np.empty(len(tree.nodes), values.dtype)
    _summarise(tree.nodes, values, how, summary)
    return summary


@kernel
def _summarise(nodes: Array, values: Array, how: int, summary: Array) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node, RIGHT]:
            summary[node] = _combined(how, at(summary, node + 1), at(summary, at(nodes, (node, RIGHT))))
        else:
            result = at(values, at(nodes, (node, BEGIN)))
            for position in range(nodes[node, BEGIN] + 1, nodes[node, END]):
                result = _combined(how, result, at(values, position))
            summary[node] = result


@inline
def _combined(how: int, a: float, b: float) -> float:
    if how == COMMON_TAG:
        return b if a == ABSENT else a if (b == ABSENT) | (a == b) else MIXED
    return a + b if how == SUM else minimum(a, b)
