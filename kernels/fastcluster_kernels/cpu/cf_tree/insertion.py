"""Inserting into the tree, and splitting its nodes (Zhang, Ramakrishnan and Livny, 1996)."""

from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..simd import allocate, at
from .entries import NONE, Entries, absorb, copy_entry, merged, squared_gap
from .nodes import WORD, append, encode, nearest

if TYPE_CHECKING:
    from .tree import Tree

ROOT, N_NODES, N_ENTRIES, DEPTH = range(4)

_AT_MOST = 1 + 2.0**-44  # Whole numbers often give a radius that equals the threshold, and rounding must not decide.


@kernel
def insert_run(
    tree: Tree, source: Entries, begin: int, end: int, squared_threshold: float, most: int, n_nodes: int
) -> int:
    """Insert entries until `n_nodes` nodes might not do, or subclusters exceed `most`. Returns the next entry."""
    nodes, entries, state = tree.nodes, tree.entries, tree.state
    row = allocate(np.float32, (nodes.origins.shape[1],))
    scores, path = allocate(np.float32, (tree.branching + WORD,)), allocate(np.int64, (n_nodes, 2))
    for i in range(begin, end):
        node, new, depth = state[ROOT], state[N_ENTRIES], state[DEPTH]
        is_full = state[N_NODES] + depth >= n_nodes or new + depth + 1 >= len(entries.counts)
        if is_full or new - state[N_NODES] + 1 > most:
            return i
        copy_entry(source, i, entries, new, NONE)
        fits = False
        for level in range(depth if new else 0):
            slot, squared = nearest(nodes, node, entries, new, row, scores)
            path[level, 0], path[level, 1], e = node, slot, at(nodes.slots, (node, slot))
            count, scatter = merged(entries, e, new, squared)
            fits = level + 1 < depth or scatter <= squared_threshold * count * _AT_MOST
            if fits:
                absorb(entries, e, new, squared)
                encode(nodes, node, slot, entries)
                node = at(entries.children, e)
        if not fits:
            append(nodes, node, entries, _next(state, N_ENTRIES))
            if nodes.sizes[node] > tree.branching:
                _split_upwards(tree, path)
    return end


@inline
def _next(state: Array, counter: int) -> int:
    state[counter] += 1
    return int(state[counter] - 1)


@inline
def _split_upwards(tree: Tree, path: Array) -> None:
    """Split each node on the path that overflows. One half takes its place in the parent, and the other goes last."""
    nodes, entries, state = tree.nodes, tree.entries, tree.state
    for level in range(state[DEPTH] - 1, -1, -1):
        node = path[level, 0]
        if nodes.sizes[node] <= tree.branching:
            return
        sibling = _split(tree, node)
        if level:
            parent, slot = path[level - 1, 0], path[level - 1, 1]
            _summarise(tree, node, nodes.slots[parent, slot])
            encode(nodes, parent, slot, entries)
        else:
            parent = state[ROOT] = _next(state, N_NODES)
            state[DEPTH] += 1
            append(nodes, parent, entries, _summarise(tree, node, _next(state, N_ENTRIES)))
        append(nodes, parent, entries, _summarise(tree, sibling, _next(state, N_ENTRIES)))


@inline
def _split(tree: Tree, node: int) -> int:
    """Share the entries between the farthest pair of them. The second's share goes to a new node, which is returned."""
    nodes, entries = tree.nodes, tree.entries
    members = nodes.slots[node, : nodes.sizes[node]]
    widest, first, second = 0.0, members[0], members[0]
    for a in range(len(members)):
        for b in range(a + 1, len(members)):
            squared = squared_gap(entries, at(members, a), at(members, b))
            if squared > widest:
                widest, first, second = squared, at(members, a), at(members, b)

    sibling, nodes.sizes[node] = _next(tree.state, N_NODES), 0
    for e in members:  # Those that stay only move to earlier slots.
        stays = e == first or squared_gap(entries, first, e) < squared_gap(entries, second, e)
        append(nodes, node if stays else sibling, entries, e)
    if entries.children[first] == NONE:
        nodes.next_leaves[node], nodes.next_leaves[sibling] = sibling, nodes.next_leaves[node]
    return sibling


@inline
def _summarise(tree: Tree, node: int, e: int) -> int:
    """Make entry e stand for all of a node."""
    entries, members = tree.entries, tree.nodes.slots[node, : tree.nodes.sizes[node]]
    copy_entry(entries, members[0], entries, e, node)
    for member in members[1:]:
        absorb(entries, e, member, squared_gap(entries, e, member))
    return e


@kernel
def merged_squares(entries: Entries, members: Array, out: Array) -> None:
    """The squared radius that each member would have with the nearest other, in rows of members that end in NONE."""
    for node in range(len(members)):
        some, lows = members[node], allocate(np.float64, (members.shape[1],))
        for a in range(len(some)):
            lows[a] = out[node, a] = np.inf
            for b in range(a if some[a] != NONE else 0):
                squared = squared_gap(entries, some[a], some[b])
                for one in (a, b):
                    if squared < lows[one]:
                        count, scatter = merged(entries, some[a], some[b], squared)
                        lows[one], out[node, one] = squared, scatter / count
