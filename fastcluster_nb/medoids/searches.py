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
        moved, changed = labels != previous, np.zeros(len(rows) + 1, bool)
        changed[labels[moved]] = changed[previous[moved]] = True
        members = np.flatnonzero(changed[labels])
        members = members[np.argsort(labels[members], kind="stable")]
        totals, least = np.full(len(labels), np.inf), np.full(len(rows), np.inf)
        totals[members] = medoids.totals_within(members, np.bincount(labels[members], minlength=1))
        np.minimum.at(least, labels, totals)
        better = np.flatnonzero((totals == least[labels]) & (totals < totals[rows][labels]))
        if not len(better):
            return iteration, True
        slots, first = np.unique(labels[better], return_index=True)
        rows[slots] = better[first]
        medoids.reset(rows)
        previous = labels
    return max_iter, False
