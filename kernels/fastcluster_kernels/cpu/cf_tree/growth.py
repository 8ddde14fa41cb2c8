"""The tree from outside: making room, inserting in runs that let Ctrl-C through, and reading the leaves."""

import math
from typing import Any

import numpy as np

from ...arrays import Array
from .. import pool
from .entries import ANCHOR, DEPTH, NONE, OFFSET, WIDTH, Features, Tree
from .insertion import insert_run, merge_costs

_RUN = 1e8  # Cycles.
_BY_NODE = ("panels", "counts", "scatters", "children", "sizes", "next_leaves")


def new_tree(n_features: int, branching: int) -> Tree:
    """A tree whose root is an empty leaf. It has to be `resized` before use."""
    n_panels = pool.blocks(branching + 1, WIDTH)
    panels, by_slot = np.empty((0, n_panels, n_features, 2, WIDTH)), np.empty((0, n_panels * WIDTH))
    by_node = np.empty(0, np.int64)
    return Tree(panels, by_slot, by_slot, by_slot.astype(np.int64), by_node, by_node, np.array([0, 1, 0, 1]), branching)


def tree_bytes(tree: Tree, n_nodes: int) -> int:
    return int(8 * n_nodes * tree.counts.shape[1] * (2 * tree.panels.shape[2] + 3))


def resized(tree: Tree, n_nodes: int) -> Tree:
    """A copy with room for this many nodes."""
    used = min(tree.n_nodes, len(tree.sizes))
    arrays: dict[str, Any] = {name: _with_room(getattr(tree, name)[:used], n_nodes) for name in _BY_NODE}
    arrays["next_leaves"][used:] = NONE
    return tree._replace(state=np.array(tree.state), **arrays)


def _with_room(values: Array, length: int) -> Array:
    """A longer copy that starts on a cache line, and ends in zeros."""
    size = length * math.prod(values.shape[1:])
    room = np.zeros(size + 7, values.dtype)
    longer = room[-room.ctypes.data % 64 // 8 :][:size].reshape(length, *values.shape[1:])
    longer[: len(values)] = values
    return longer


def trimmed(tree: Tree) -> Tree:
    """A view without the spare nodes, which were never touched and so take no memory."""
    return tree._replace(**{name: getattr(tree, name)[: tree.n_nodes] for name in _BY_NODE})


def insert(tree: Tree, features: Features, begin: int, threshold: float, most: int) -> int:
    """Insert some of the features from `begin` on, and return the next.

    It stops early if the tree needs more nodes, or has more than `most` subclusters.
    """
    end = len(features.anchors)
    cost = tree.state[DEPTH] * min(tree.branching, end + tree.n_subclusters) * (tree.panels.shape[2] + 4)
    return insert_run(tree, features, begin, min(end, begin + 1 + int(_RUN / cost)), threshold * threshold, most)


def leaf_features(tree: Tree) -> Features:
    """The subclusters, from the first leaf to the last."""
    nodes, slots = _leaf_entries(tree)
    anchors, offsets = (tree.panels[nodes, slots // WIDTH, :, part, slots % WIDTH] for part in (ANCHOR, OFFSET))
    return Features(anchors, offsets, tree.counts[nodes, slots], tree.scatters[nodes, slots])


def merged_radii(tree: Tree) -> Array:
    """The radius that each subcluster would have with the nearest other in its leaf, if there is one."""
    squares = np.empty(tree.n_subclusters)
    merge_costs(tree, *_leaf_entries(tree), squares)
    return np.sqrt(squares[squares < np.inf])


def _leaf_entries(tree: Tree) -> tuple[Array, Array]:
    leaves, following = [0], tree.next_leaves.tolist()
    while following[leaves[-1]] != NONE:
        leaves.append(following[leaves[-1]])
    sizes = tree.sizes[leaves]
    return np.repeat(leaves, sizes), np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
