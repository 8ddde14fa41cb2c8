"""Whether BIRCH's tree is one that its kernels, which check no bounds, can walk."""

from typing import Any

import numpy as np

from fastcluster_kernels.cf_tree import Tree

from .checks import Sizes


def is_sound(tree: Any, sizes: Sizes) -> bool:
    if not (type(tree) is Tree and tree.n_features == sizes["d"] and tree.branching >= 2 and _has_layout(tree)):
        return False
    nodes, children, (root, n_nodes, n_entries, depth) = tree.nodes, tree.entries.children, tree.state.tolist()
    if not (
        0 <= root < n_nodes and 1 <= depth <= n_nodes and 1 <= nodes.sizes.min() <= nodes.sizes.max() <= tree.branching
    ):
        return False
    in_use = np.arange(tree.branching + 1) < nodes.sizes[:, None]
    each_entry_once = np.array_equal(np.sort(nodes.slots[in_use]), np.arange(n_entries))
    if not (each_entry_once and np.array_equal(np.sort(np.append(children[children != -1], root)), np.arange(n_nodes))):
        return False

    leaves = np.array([root])
    for _ in range(depth - 1):
        if (leaves := children[nodes.slots[leaves][in_use[leaves]]]).min() < 0:
            return False
    chain = [0]
    while len(chain) <= len(leaves) and 0 <= (following := int(nodes.next_leaves[chain[-1]])) < n_nodes:
        chain.append(following)
    lowest = children[nodes.slots[leaves][in_use[leaves]]]
    is_chained = sorted(chain) == sorted(leaves.tolist()) and nodes.next_leaves[chain[-1]] == -1
    return bool(is_chained and (lowest == -1).all() and len(lowest) == tree.n_subclusters)


def _has_layout(tree: Tree) -> bool:
    """Each array is as in an empty tree, with a line per node or entry."""
    empty = Tree.empty(tree.n_features, tree.branching)
    if (tree.state.shape, tree.state.dtype) != (empty.state.shape, empty.state.dtype):
        return False
    return all(
        type(part) is type(model)
        and [(values.shape, values.dtype) for values in part] == [((n, *like.shape[1:]), like.dtype) for like in model]
        for part, model, n in [(tree.nodes, empty.nodes, tree.state[1]), (tree.entries, empty.entries, tree.state[2])]
    )
