"""A kd-tree with tight boxes, over points that are reordered and stored by column.

Nodes are numbered in preorder, so a left child follows its parent. A left child holds a power of two of
full leaves, so every aligned run of such a length is a node, and a vector of queries never straddles a cut.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed
from ..queues import STEP, enqueue
from ..selection import select
from ..simd import (
    at,
    bits,
    greatest,
    least,
    load,
    lookup,
    mask_of,
    maximum,
    minimum,
    recast,
    splat,
    store,
    store_first,
    where,
)
from ..slices import counting, each_slice, filled

# The columns of `Tree.nodes`. RIGHT is 0 in a leaf. FIRST is the least row number in the node.
BEGIN, END, RIGHT, AXIS, FIRST = range(5)

# Tags say which points a query may skip: those that are ABSENT, and those that share its own tag.
ABSENT, MIXED, UNTAGGED = -1, -2, -3

SUM, LEAST, COMMON_TAG = range(3)
_SUBTREE = 1 << 13  # The points that one task finishes on its own.
_WORTH_SHARING = 1 << 19  # Fewer points move faster within one thread's cache.


class Tree(NamedTuple):
    """The point at *position* p is row `order[p]`, with coordinates `columns[:, p]`."""

    columns: Array
    order: Array
    nodes: Array
    boxes: Array  # (node, axis, low or high)


def new_columns(d: int, n: int) -> Array:
    """Room for n points. The spare places let vectors run over, and keep columns out of each other's cache sets."""
    return np.zeros((d, (n + STEP) // 16 * 16 + 24))


class _Room(NamedTuple):
    """Scratch for a level, of which each node has its own stretch. A split that is put off is listed in `moves`."""

    values: Array
    queue: Array
    moves: Array


def build(columns: Array, order: Array, leaf_size: int) -> Tree:
    """Arrange the columns, and their ascending row numbers `order`, into a tree, in place."""
    n, d = len(order), len(columns)
    n_nodes = 2 * pool.blocks(n, leaf_size) - 1
    tree = Tree(columns, order, np.zeros((n_nodes, 5), np.int32), np.empty((n_nodes, d, 2)))
    spare = 2 * STEP * (2 * n // _SUBTREE + 2)
    values, queue = np.empty(n + spare), filled(n + spare, 0, np.uint32)  # So that no one thread maps it in.
    tree.nodes[0, END] = n
    for level, largest, whole in _levels(tree.nodes, _SUBTREE):
        cost = n * (8 + 2 * d) * (max(1, largest.bit_length() - 4) if whole else 1)
        # A node that is more than a thread's share only lists its moves, and all the threads make them.
        shared = not whole and largest * pool.threads_for(cost) > n > _WORTH_SHARING
        room = _Room(values, queue, counting(n, np.uint32) if shared else queue[:0])
        pool.run(_grow, len(level), cost, tree, level, leaf_size, whole, room)
        for line in (*columns, order) if shared else ():
            _rearrange(line[:n], room.moves, values.view(line.dtype)[:n])
    return tree


def _levels(nodes: Array, most: int) -> Iterator[tuple[Array, int, bool]]:
    """From the root down, each level's nodes of more than `most` points; last, the subtrees below them.

    Each is in the order of positions, and comes with its greatest size and whether it is the last.
    """
    level, subtrees = np.zeros(1, np.int64), []
    while (largest := int((sizes := nodes[level, END] - nodes[level, BEGIN]).max())) > most:
        subtrees.append(level[sizes <= most])
        yield (level := level[sizes > most]), largest, False
        level = np.column_stack([level + 1, nodes[level, RIGHT]]).ravel()
    yield np.concatenate([level, *subtrees[::-1]]), largest, True


def _rearrange(line: Array, moves: Array, spare: Array) -> None:
    each_slice(lambda out, some: line.take(some, out=out, mode="wrap"), spare, moves)
    each_slice(np.copyto, line, spare)


@kernel
def _grow(tickets: Array, tree: Tree, level: Array, leaf_size: int, whole: bool, room: _Room) -> None:
    """Split each node of a level, which is in the order of positions, and if `whole` its descendants."""
    nodes = tree.nodes
    for task in claimed(tickets):
        top = at(level, task)
        n_leaves = (nodes[top, END] - nodes[top, BEGIN] + leaf_size - 1) // leaf_size
        start = nodes[top, BEGIN] + 2 * STEP * task
        values, queue = room.values[start:], room.queue[start:]
        for node in range(top, top + (2 * n_leaves - 1 if whole else 1)):
            begin, end = at(nodes, (node, BEGIN)), at(nodes, (node, END))
            nodes[node, FIRST], nodes[node, AXIS] = tree.order[begin], _fit_box(tree, node, begin, end)
            if end - begin <= leaf_size:
                continue
            n_left = leaf_size
            while 2 * n_left < end - begin:
                n_left *= 2
            nodes[node, RIGHT] = right = node + 2 * n_left // leaf_size
            nodes[node + 1, BEGIN], nodes[node + 1, END] = begin, begin + n_left
            nodes[right, BEGIN], nodes[right, END] = begin + n_left, end
            _partition(tree.columns[at(nodes, (node, AXIS))], begin, end - begin, n_left, values, queue)
            if len(room.moves):
                _copy(queue, room.moves[begin:], end - begin)
                continue
            for j in range(len(tree.columns)):
                _permute(tree.columns[j], begin, end - begin, queue, values)
            _permute(tree.order, begin, end - begin, queue, recast(values, np.int32))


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
def _partition(column: Array, begin: int, size: int, n_left: int, values: Array, queue: Array) -> None:
    """Queue the `n_left` positions that are lowest in a column, then the others. Both sides keep their order."""
    cut, n_less = select(column[begin:], size, n_left, values, queue)
    spare, left, right = n_left - n_less, 0, n_left + STEP  # `spare` points on the cut go left too.
    for i in range(0, size, STEP):
        keys, in_use = load(column, begin + i, STEP), ~(-1 << minimum(size - i, STEP))
        low, level = bits(keys < cut) & in_use, bits(keys == cut) & in_use if spare else 0
        while spare and level:
            low, level, spare = low | level & -level, level & level - 1, spare - 1
        left = enqueue(queue, left, mask_of(low, STEP), begin + i)
        right = enqueue(queue, right, mask_of(~low & in_use, STEP), begin + i)
    _copy(queue[n_left + STEP :], queue[n_left:], size - n_left)


@inline
def _permute(column: Array, begin: int, size: int, queue: Array, spare: Array) -> None:
    for i in range(0, size - 3, 4):
        store(spare, i, lookup(column, 0, load(queue, i, 4)))
    for i in range(size & ~3, size):
        spare[i] = at(column, at(queue, i))
    _copy(spare, column[begin:], size)


@inline
def _copy(source: Array, target: Array, size: int) -> None:
    for i in range(0, size, 8):
        store_first(target, i, load(source, i, 8), size - i)


def summarise(tree: Tree, values: Array, how: int) -> Array:
    """Per node, the SUM, the LEAST or the COMMON_TAG of a value per position."""
    summary, cost = np.empty(len(tree.nodes), values.dtype), 4 * len(values)
    *crown, subtrees = (
        level for level, _, _ in _levels(tree.nodes, max(_SUBTREE, len(values) // (4 * pool.threads_for(cost))))
    )
    pool.run(_summarise, len(subtrees), cost, tree.nodes, subtrees, True, values, how, summary)
    upwards = np.concatenate([subtrees[:0], *crown[::-1]])
    pool.run(_summarise, len(upwards), 0, tree.nodes, upwards, False, values, how, summary)
    return summary


@kernel
def _summarise(
    tickets: Array, nodes: Array, level: Array, whole: bool, values: Array, how: int, summary: Array
) -> None:
    for task in claimed(tickets):
        top = last = at(level, task)
        while whole and nodes[last, RIGHT]:
            last = at(nodes, (last, RIGHT))
        for node in range(last, top - 1, -1):
            if at(nodes, (node, RIGHT)):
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
