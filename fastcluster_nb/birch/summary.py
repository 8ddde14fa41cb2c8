"""BIRCH (Zhang, Ramakrishnan and Livny, 1996): one pass sums the rows up in bounded memory, and one labels them."""

import sys
from itertools import chain

import numpy as np
from scipy.sparse import issparse

from fastcluster_kernels import knn
from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.cf_tree import Entries, Tree, as_entries
from fastcluster_kernels.distances import nearest_labels
from fastcluster_kernels.metrics import Metric

from ..memory import check_room
from ..parts import Local
from ..progress import Report

_SHARE_TO_MERGE = 0.25
_LEAST_RISE = 1.02
_WORTH_AN_INDEX = 20_000  # Centres. Its cost grows more slowly with their number than that of a single pass.
_WORTH_CHECKING = 1 << 24  # Bytes.


def summarise(tree: Tree, X: Matrix, threshold: float, most: int | None, report: Report) -> tuple[Tree, float]:
    """A copy of the tree with the rows of X inserted, and the threshold that keeps it within `most` subclusters."""
    tree, most, n_inserted = _grown(tree, tree.needs), most or sys.maxsize, 0
    for rows in chain.from_iterable(map(as_entries, X if isinstance(X, Local) else [X])):
        done = 0
        while done < len(rows.anchors):
            tree, done = _insert(tree, rows, done, threshold, most)
            while tree.n_subclusters > most:
                threshold = _raised(tree, threshold)
                tree = _rebuilt(tree, threshold)
        report("inserting rows", n_inserted := n_inserted + done, X.shape[0])
    return tree.trimmed(), threshold


def nearest_centres(X: Matrix, centres: Array) -> Array:
    """Exactly, which a descent of the tree is not."""
    if _WORTH_AN_INDEX < len(centres) < X.shape[0] and not issparse(X):
        return knn(centres, 1, X).indices[:, 0]
    return nearest_labels(X, centres, Metric("euclidean"))


def _raised(tree: Tree, threshold: float) -> float:
    """A threshold at which a fair share of the subclusters would merge with a neighbour."""
    return max(float(np.quantile(tree.merged_radii(), _SHARE_TO_MERGE)), threshold * _LEAST_RISE)


def _rebuilt(old: Tree, threshold: float) -> Tree:
    """A new tree of the old one's subclusters. The rows are not needed again."""
    subclusters, done = old.subclusters(), 0
    tree = _grown(Tree.empty(old.n_features, old.branching), old.needs)
    while done < old.n_subclusters:
        tree, done = _insert(tree, subclusters, done, threshold, old.n_subclusters)
    return tree


def _insert(tree: Tree, entries: Entries, begin: int, threshold: float, most: int) -> tuple[Tree, int]:
    tree = _grown(tree, tree.needs) if tree.is_full else tree
    return tree, tree.insert(entries, begin, threshold, most)


def _grown(tree: Tree, needs: Array) -> Tree:
    room = 2 * needs + [4, 64]
    if (n_bytes := tree.bytes_for(*room)) > _WORTH_CHECKING:
        check_room(n_bytes, "Birch's tree", "Raise threshold, set max_subclusters, or use fewer features.")
    return tree.with_room(*room)
