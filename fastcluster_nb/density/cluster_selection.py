"""HDBSCAN's flat clustering: which clusters of the condensed tree to keep, and how firmly each row belongs."""

from typing import NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.density import serial


class Selection(NamedTuple):
    """Per row, a label and a probability. Per label, the density that a member must exceed."""

    labels: Array
    probabilities: Array
    thresholds: Array


def select(
    tree: serial.CondensedTree, *, method: str, epsilon: float, max_size: int | None, allow_root: bool
) -> Selection:
    """Campello, Moulavi and Sander (2013), with the epsilon of Malzer and Baum (2020)."""
    is_root = np.arange(len(tree.parents)) == 0
    if method == "eom":
        chosen = serial.excess_of_mass(tree, (allow_root | ~is_root) & (tree.sizes <= (max_size or np.inf)))
    else:
        chosen = ~is_root & ~np.isin(np.arange(len(is_root)), tree.parents)
    tops = serial.spread_down(tree, chosen)
    if epsilon:
        tops = serial.spread_down(tree, _coarsened(tree, tops == np.arange(len(tops)), epsilon, allow_root))

    thresholds = tree.births.copy()
    thresholds[0] = np.nextafter(1 / epsilon if epsilon else tree.deaths[0], -1)  # The root has no birth to go by.
    clusters = tops[tree.owners]
    if tops[0] == 0:
        clusters[tree.densities <= thresholds[0]] = -1
    labels = serial.number_by_first_row(clusters)
    by_label = np.zeros(labels.max() + 2)
    by_label[labels] = thresholds[clusters]
    return Selection(labels, _share_of(tree.deaths[clusters], tree.densities) * (labels >= 0), by_label[:-1])


def outlier_scores(tree: serial.CondensedTree) -> Array:
    """GLOSH (Campello et al. 2015): how far below the densest part of its last cluster each row leaves."""
    return 1 - _share_of(tree.peaks[tree.owners], tree.densities)


def as_table(tree: serial.CondensedTree) -> Array:
    """A record per edge of the tree. Rows are numbered from 0 and clusters from n, the root first."""
    n, fields = (
        len(tree.owners),
        [("parent", np.intp), ("child", np.intp), ("lambda_val", float), ("child_size", np.intp)],
    )
    table = np.empty(n + len(tree.parents) - 1, fields)
    table["parent"] = np.concatenate([tree.owners, tree.parents[1:]]) + n
    table["child"] = np.concatenate([np.arange(n), np.arange(n + 1, len(table) + 1)])
    table["lambda_val"] = np.concatenate([tree.densities, tree.births[1:]])
    table["child_size"][:n], table["child_size"][n:] = 1, tree.sizes[1:]
    return table


def _coarsened(tree: serial.CondensedTree, chosen: Array, epsilon: float, allow_root: bool) -> Array:
    """Let each chosen cluster that was born below epsilon give way to its nearest ancestor born above it."""
    with np.errstate(divide="ignore"):
        born_at = 1 / tree.births
    stops = born_at > epsilon
    stops[tree.parents == 0] |= not allow_root
    stops[0] = True
    heirs = np.where(stops, np.arange(len(stops)), tree.parents)
    while not stops[heirs].all():
        heirs = heirs[heirs]
    return np.isin(np.arange(len(stops)), np.where(born_at < epsilon, heirs, np.arange(len(stops)))[chosen])


def _share_of(greatest: Array, densities: Array) -> Array:
    """`densities / greatest`, up to 1. Duplicates have infinite density, and simply count as the densest."""
    return np.divide(densities, greatest, out=np.ones(len(densities)), where=densities < greatest)
