"""Huang's algorithm. k-modes is k-prototypes with no numeric columns."""

from typing import NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Labels
from fastcluster_kernels.categories import Frontier, Prototypes, Records, Tally

from ..progress import Report, silent


class Partition(NamedTuple):
    """Prototypes, each row's nearest, and the cost at the start and after each iteration."""

    prototypes: Prototypes
    labels: Labels
    costs: list[float]


def alternate(records: Records, prototypes: Prototypes, *, max_iter: int, report: Report = silent) -> Partition:
    """Huang (1998), in batches: assign, take each cluster's modes and means, and repeat until no row moves."""
    labels = np.zeros(len(records), np.int32)
    costs = [records.assign(prototypes, labels)[1]]
    for iteration in range(1, max_iter + 1):
        prototypes = updated(records, records.tally(labels, len(prototypes.modes)))
        n_moved, cost = records.assign(prototypes, labels)
        costs.append(cost)
        report("iterating", iteration, max_iter)
        if n_moved == 0:
            break
    return Partition(prototypes, labels, costs)


def updated(records: Records, tally: Tally) -> Prototypes:
    """The modes and means. Each empty cluster in turn takes the row that lies farthest from all the others."""
    is_empty, modes, means = tally.weights == 0, tally.modes, tally.means
    if is_empty.any():
        frontier = Frontier(records, np.sign(records.weights), Prototypes(modes[~is_empty], means[~is_empty]))
        for cluster in np.flatnonzero(is_empty):
            outcast = records.at(np.array([frontier.best()]))
            modes[cluster], means[cluster] = outcast.modes[0], outcast.means[0]
            frontier.add(outcast)
    return Prototypes(modes, means)
