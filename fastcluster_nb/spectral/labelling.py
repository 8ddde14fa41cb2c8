"""From the rows of an embedding to labels."""

import numpy as np
from scipy.linalg import qr
from scipy.sparse import csc_array

from fastcluster_kernels.arrays import Array

from ..kmeans import KMeans
from .components import Components

_MAX_ROTATIONS = 21


def by_kmeans(rows: Array, components: Components, k: int, n_init: int, random: np.random.RandomState) -> Array:
    """k-means, with no cluster in two components."""
    rows = rows / np.abs(rows).max()
    labels = KMeans(k, n_init=n_init, random_state=random).fit(rows).labels_
    homes = np.zeros(k, np.intp)
    homes[labels] = components.labels
    if not np.array_equal(homes[labels], components.labels):  # Then set components too far apart to share a centre.
        apart = np.column_stack([rows, components.labels * (100 * np.sqrt(np.square(rows).sum()))])
        labels = KMeans(k, n_init=n_init, tol=0, random_state=random).fit(apart).labels_
    return labels


def discretize(rows: Array, random: np.random.RandomState) -> Array:
    """Yu and Shi (2003): in turn, put each unit row on its nearest axis, and rotate the axes to fit."""
    rows, (n, k) = _unit(_unit(rows, axis=0), axis=1), rows.shape
    chosen, overlaps = [random.randint(n)], np.zeros(n)
    while len(chosen) < k:  # The first axes are rows, as near to orthogonal as a greedy choice gets.
        overlaps += np.abs(rows @ rows[chosen[-1]])
        chosen.append(int(overlaps.argmin()))
    labels = (rows @ rows[chosen].T).argmax(axis=1)
    for _ in range(_MAX_ROTATIONS - 1):
        sums = csc_array((np.ones(n), labels, np.arange(n + 1)), (k, n)) @ rows
        previous, labels = labels, (rows @ _nearest_rotation(sums.T)).argmax(axis=1)
        if np.array_equal(labels, previous):
            break
    return np.asarray(labels)


def cluster_qr(rows: Array) -> Array:
    """Damle, Minden and Ying (2019): a pivoted QR picks a row per cluster, and the axes are rotated onto those."""
    pivots = qr(rows.T, mode="r", pivoting=True, check_finite=False)[1][: rows.shape[1]]
    return np.asarray(np.abs(rows @ _nearest_rotation(rows[pivots].T)).argmax(axis=1))


def _nearest_rotation(matrix: Array) -> Array:
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)


def _unit(rows: Array, axis: int) -> Array:
    lengths = np.linalg.norm(rows, axis=axis, keepdims=True)
    return np.asarray(rows / np.where(lengths > 0, lengths, 1))
