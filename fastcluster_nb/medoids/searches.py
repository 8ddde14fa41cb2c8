"""Local searches over medoids. Each returns its iterations, and whether it reached its optimum."""

import math

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.medoids import Medoids

from ..progress import Report


def pam(medoids: Medoids, max_iter: int, report: Report) -> tuple[int, bool]:
    """Kaufman and Rousseeuw (1987): make the best of all swaps, until none lowers the cost."""
    everyone = np.arange(len(medoids))
    for iteration in range(1, max_iter + 1):
        report("swapping", iteration, max_iter)
        changes, slots = medoids.swaps(everyone)
        if changes[best := int(changes.argmin())] >= 0:
            return iteration, True
        medoids.put(slots[best], best)
    return max_iter, False


def fasterpam(medoids: Medoids, order: Array, max_iter: int, report: Report) -> tuple[int, bool]:
    """Schubert and Rousseeuw (2021): go round the points, and make each swap that lowers the cost at once."""
    n, twice, tried = len(order), np.tile(order, 2), 0
    while True:
        report("swapping", tried // n, max_iter)
        ahead = twice[tried % n :][: min(n, max_iter * n - tried)]
        if (place := medoids.swap_eagerly(ahead)) is None:
            return math.ceil((tried + len(ahead)) / n), len(ahead) == n
        tried += place + 1


def alternate(medoids: Medoids, max_iter: int, report: Report) -> tuple[int, bool]:
    """Maranzana (1963): assign each point to its nearest medoid, give each cluster its most central point, repeat."""
    rows, previous = medoids.rows, np.full(len(medoids), -1)
    for iteration in range(1, max_iter + 1):
        report("alternating", iteration, max_iter)
        labels = medoids.labels.astype(np.intp)
        labels[rows] = np.arange(len(rows))
        clusters = np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum())
        moved = labels != previous
        for slot in np.setdiff1d([labels[moved], previous[moved]], -1):
            if len(members := clusters[slot]) == 1:
                continue
            totals = medoids.totals(members)
            if totals.min() < totals[members.searchsorted(rows[slot])]:
                rows[slot] = members[totals.argmin()]
        if np.array_equal(rows, medoids.rows):
            return iteration, True
        medoids.reset(rows)
        previous = labels
    return max_iter, False
