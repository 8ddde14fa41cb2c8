"""HDBSCAN's flat clustering: which clusters of the condensed tree to keep, and how firmly each row belongs."""

from typing import NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.density import serial
from fastcluster_kernels.slices import each_slice, gathered, in_slices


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
    clusters = gathered(tops, tree.owners)
    if tops[0] == 0:
        clusters[tree.densities <= thresholds[0]] = -1
    labels = serial.number_by_first_row(clusters)
    by_label = np.zeros(labels.max() + 2)
    each_slice(lambda some, own: by_label.put(some, thresholds.take(own)), labels, clusters)
    probabilities = in_slices(
        lambda own, some: _share_of(tree.deaths.take(own), some) * (own >= 0), clusters, tree.densities
    )
    return Selection(labels, probabilities, by_label[:-1])


def outlier_scores(tree: serial.CondensedTree) -> Array:
    """GLOSH (Campello et al. 2015): how far below the densest part of its last cluster each row leaves."""
    return in_slices(lambda owners, some: 1 - _share_of(tree.peaks.take(owners), some), tree.owners, tree.densities)


def as_table(tree: serial.CondensedTree) -> Array:
    """A record per edge of the tree. Rows are numbered from 0 and clusters from n, the root first."""
    n, fields = (
        len(tree.owners),
        [("parent", np.intp), ("child", np.intp), ("lambda_val", float), ("child_size", np.intp)],
    )

    def fill(records: Array, parents: Array, children: range, densities: Array, sizes: Array | int = 1) -> None:
        records["parent"], records["child"] = parents + np.intp(n), np.arange(children.start, children.stop)
        records["lambda_val"], records["child_size"] = densities, sizes

    table = np.empty(n + len(tree.parents) - 1, fields)
    each_slice(fill, table[:n], tree.owners, range(n), tree.densities)
    fill(table[n:], tree.parents[1:], range(n + 1, len(table) + 1), tree.births[1:], tree.sizes[1:])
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
    with np.errstate(all="ignore"):
        return np.asarray(np.fmin(densities / greatest, 1))
