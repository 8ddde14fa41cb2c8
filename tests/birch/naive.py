"""BIRCH's tree in exact fractions. An entry is (count, sum, sum of squares, child), and a node is a list of them."""

from fractions import Fraction

import numpy as np


def total(entries, child=None):
    return (*(sum(entry[part] for entry in entries) for part in range(3)), child)


def squared_distance(a, b):
    return ((a[1] / a[0] - b[1] / b[0]) ** 2).sum()


def split(node):
    D = np.array([[squared_distance(a, b) for b in node] for a in node])
    first, second = np.unravel_index(D.argmax(), D.shape)
    stays = (D[first] < D[second]) | (np.arange(len(node)) == first)
    halves = [[entry for entry, flag in zip(node, stays, strict=True) if flag == side] for side in (True, False)]
    return [total(half, half) for half in halves]


def insert(node, new, threshold, branching):
    slot = np.argmin([squared_distance(entry, new) for entry in node])
    count, sums, squares, child = joined = total([node[slot], new], node[slot][3])
    if child is None and squares / count - ((sums / count) ** 2).sum() > threshold**2:
        node.append(new)
        return
    node[slot] = joined
    if child is not None:
        insert(child, new, threshold, branching)
        if len(child) > branching:
            node[slot], last = split(child)
            node.append(last)


def subclusters(X, threshold, branching):
    """The centres and the sizes, sorted."""
    rows = [np.array([Fraction(value) for value in row]) for row in X.tolist()]
    root, *entries = [(1, row, (row**2).sum(), None) for row in rows]
    level = [root]
    for entry in entries:
        insert(level, entry, Fraction(threshold), branching)
        level = split(level) if len(level) > branching else level
    while level[0][3] is not None:
        level = [entry for parent in level for entry in parent[3]]
    return in_order(
        np.array([sums / count for count, sums, *_ in level], float), np.array([entry[0] for entry in level])
    )


def in_order(centres, sizes):
    order = np.lexsort([sizes, *centres.T])
    return centres[order], sizes[order]
