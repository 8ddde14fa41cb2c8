"""Inserting into the tree, and splitting its nodes (Zhang, Ramakrishnan and Livny, 1996)."""

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..simd import Vector, allocate, at, least, load, on_stack, splat, store
from .entries import (
    ANCHOR,
    DEPTH,
    N_NODES,
    N_SUBCLUSTERS,
    NONE,
    OFFSET,
    ROOT,
    WIDTH,
    Feature,
    Features,
    Tree,
    absorb,
    merged,
    nearest,
    put,
    squared_distances,
    take,
)

_AT_MOST = 1 + 2.0**-44  # Whole numbers often give a radius that equals the threshold, and rounding must not decide.


@kernel
def insert_run(tree: Tree, features: Features, begin: int, end: int, squared_threshold: float, most: int) -> int:
    """Insert features until the nodes run out, or there are more than `most` subclusters. Returns the next feature."""
    state, d, lanes = tree.state, tree.panels.shape[2], _lanes()
    room, path = allocate(np.float64, (2, d)), allocate(np.int64, (len(tree.sizes), 2))
    for i in range(begin, end):
        if state[N_NODES] + state[DEPTH] >= len(tree.sizes) or state[N_SUBCLUSTERS] > most:
            return i
        feature, node = _fetch(features, i, room), state[ROOT]
        for level in range(state[DEPTH]):
            slot, squared = nearest(tree, node, feature, lanes, NONE)
            path[level, 0], path[level, 1] = node, slot
            weight, scatter = merged(tree, node, slot, feature, squared)
            if level + 1 < state[DEPTH] or (tree.sizes[node] and scatter <= squared_threshold * weight * _AT_MOST):
                absorb(tree, node, slot, feature, squared)
                node = at(tree.children, (node, slot))
            else:
                put(tree, node, tree.sizes[node], feature, NONE)
                tree.sizes[node] += 1
                state[N_SUBCLUSTERS] += 1
                if tree.sizes[node] > tree.branching:
                    _split_upwards(tree, path)
    return end


@inline
def _lanes() -> Vector:
    numbers = on_stack(np.int64, 1, WIDTH)
    for lane in range(WIDTH):
        numbers[0, lane] = lane
    return load(numbers, 0, WIDTH)


@inline
def _fetch(features: Features, i: int, room: Array) -> Feature:
    for j in range(room.shape[1]):
        room[ANCHOR, j] = at(features.anchors, (i, j))
        room[OFFSET, j] = at(features.offsets, (i, j)) if len(features.counts) else 0.0
    if len(features.counts):
        return Feature(room, at(features.counts, i), at(features.scatters, i))
    return Feature(room, 1.0, 0.0)


@inline
def _new_node(tree: Tree) -> int:
    tree.state[N_NODES] += 1
    return int(tree.state[N_NODES] - 1)


@inline
def _split_upwards(tree: Tree, path: Array) -> None:
    """Split each node on the path that overflows. One half takes its place in the parent, and the other goes last."""
    room = allocate(np.float64, (2, tree.panels.shape[2]))
    for level in range(tree.state[DEPTH] - 1, -1, -1):
        node = path[level, 0]
        if tree.sizes[node] <= tree.branching:
            return
        sibling = _split(tree, node, room)
        if level:
            parent, slot = path[level - 1, 0], path[level - 1, 1]
        else:
            parent, slot = _new_node(tree), 0
            tree.state[ROOT], tree.state[DEPTH], tree.sizes[parent] = parent, tree.state[DEPTH] + 1, 1
        for child, place in ((node, slot), (sibling, tree.sizes[parent])):
            _summarise(tree, child, parent, place, room)
        tree.sizes[parent] += 1


@inline
def _split(tree: Tree, node: int, room: Array) -> int:
    """Share the entries between the farthest pair of them. The second's share goes to a new node, which is returned."""
    size, widest, first, second = tree.sizes[node], 0.0, 0, 0
    lines = allocate(np.float64, (3, size + WIDTH))
    for a in range(size):
        _measure(tree, node, a, room, lines[2])
        for b in range(a + 1, size):
            if at(lines, (2, b)) > widest:
                widest, first, second = at(lines, (2, b)), a, b
    for line in range(2):
        _measure(tree, node, second if line else first, room, lines[line])

    sibling, tree.sizes[node] = _new_node(tree), 0
    for slot in range(size):
        feature, home = (
            take(tree, node, slot, room),
            node if lines[0, slot] < lines[1, slot] or slot == first else sibling,
        )
        tree.counts[node, slot] = 0
        put(tree, home, tree.sizes[home], feature, tree.children[node, slot])
        tree.sizes[home] += 1
    if tree.children[node, 0] == NONE:
        tree.next_leaves[node], tree.next_leaves[sibling] = sibling, tree.next_leaves[node]
    return sibling


@inline
def _measure(tree: Tree, node: int, slot: int, room: Array, out: Array) -> None:
    feature = take(tree, node, slot, room)
    for first in range(0, tree.sizes[node], WIDTH):
        store(out, first, squared_distances(tree, node, first, feature, splat(0.0, WIDTH)))


@inline
def _summarise(tree: Tree, node: int, parent: int, place: int, room: Array) -> None:
    """Make an entry of the parent stand for all of a node."""
    for slot in range(tree.sizes[node]):
        feature = take(tree, node, slot, room)
        if slot:
            absorb(tree, parent, place, feature, least(squared_distances(tree, parent, place, feature, splat(0.0, 1))))
        else:
            put(tree, parent, place, feature, node)


@kernel
def merge_costs(tree: Tree, nodes: Array, slots: Array, out: Array) -> None:
    """The squared radius that each entry would have with the nearest other of its node; infinite if it is alone."""
    room, lanes = allocate(np.float64, (2, tree.panels.shape[2])), _lanes()
    for i in range(len(nodes)):
        feature = take(tree, nodes[i], slots[i], room)
        other, squared = nearest(tree, nodes[i], feature, lanes, slots[i])
        weight, scatter = merged(tree, nodes[i], other, feature, squared)
        out[i] = scatter / weight
