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
    labels, k = np.zeros(len(records), np.int32), len(prototypes.modes)
    costs, is_settled = [records.assign(prototypes, labels).cost], False
    for iteration in range(1, max_iter + 1):
        if not is_settled:
            prototypes = updated(records, records.tally(labels, k))
        elif (better := with_ties_reversed(records, prototypes, costs[-1])) is not None:
            prototypes = better
        else:
            break
        assignment = records.assign(prototypes, labels)
        costs.append(assignment.cost)
        is_settled = assignment.n_moved == 0 and not is_settled
        report("iterating", iteration, max_iter)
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


def with_ties_reversed(records: Records, prototypes: Prototypes, cost: float) -> Prototypes | None:
    """Better modes, if they follow from giving each tied row to its last nearest centre instead of its first.

    Without numbers, distances are small integers and many rows are tied. Moving them is free, and frees a batch
    from the stalls that updating after every row would have shaken off.
    """
    if len(records.numbers):
        return None
    labels, k = np.zeros(len(records), np.int32), len(prototypes.modes)
    records.assign(_reversed(prototypes), labels)
    proposal = _reversed(updated(records, records.tally(labels, k)))
    return proposal if records.assign(proposal, labels).cost < cost else None


def _reversed(prototypes: Prototypes) -> Prototypes:
    return Prototypes(prototypes.modes[::-1].copy(), prototypes.means[::-1].copy())
