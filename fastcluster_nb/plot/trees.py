"""The top of a hierarchy, as a dendrogram."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from ..hierarchical import cut_tree
from ..validation import check_integer
from .style import INK, axes, colours


def dendrogram(Z: ArrayLike, *, n_clusters: int | None = None, max_leaves: int = 30, ax: Axes | None = None) -> Axes:
    """A linkage matrix's last merges. A leaf is a row's number, or in brackets the size of a cluster.

    With `n_clusters`, the clusters of `cut_tree` are coloured.
    """
    check_integer("max_leaves", max_leaves, 2)
    labels = cut_tree(Z, n_clusters or 1)
    merges, n, ax = np.asarray(Z, np.float64), len(labels), axes(ax)
    children, finite = merges[:, :2].astype(np.intp), np.isfinite(merges[:, 2])
    heights = np.append(np.zeros(n), np.where(finite, merges[:, 2], 1.2 * merges[finite, 2].max(initial=0) or 1))
    first_shown = n + max(0, n - int(max(max_leaves, n_clusters or 0)))

    leaves, stack = [], [2 * n - 2]
    while stack:
        node = stack.pop()
        if node < first_shown:
            leaves.append(node)
        else:
            stack.extend(children[node - n, ::-1].tolist())
    heights[leaves] = 0
    places, kinds, lines, shades = {leaf: float(x) for x, leaf in enumerate(leaves)}, {}, [], []
    for leaf in leaves:
        row = leaf
        while row >= n:
            row = children[row - n, 0]
        kinds[leaf] = labels[row]
    for node in range(first_shown, 2 * n - 1):
        left, right = children[node - n].tolist()
        places[node] = (places[left] + places[right]) / 2
        kinds[node] = kinds[left] if kinds[left] == kinds[right] else -1
        for child in (left, right):
            lines.append(
                [(places[child], heights[child]), (places[child], heights[node]), (places[node], heights[node])]
            )
            shades.append(tuple(colours(np.array([kinds[child]]))[0]) if kinds[child] >= 0 else INK)

    ax.add_collection(LineCollection(lines, colors=shades))
    names = [str(leaf) if leaf < n else f"({merges[leaf - n, 3]:,.0f})" for leaf in leaves]
    ax.set_xticks(range(len(leaves)), names, rotation=90, fontsize="small")
    ax.set(xlim=(-1, len(leaves)), ylim=(0, 1.05 * heights[first_shown:].max(initial=0) or 1))
    ax.set(xlabel="Row, or (rows in a cluster)", ylabel="Height")
    return ax
