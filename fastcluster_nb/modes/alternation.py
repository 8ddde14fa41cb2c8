"""Huang's algorithm. k-modes is k-prototypes with no numeric columns."""

from typing import NamedTuple

import numpy as np

from fastcluster_kernels.categories import Prototypes, Tally

from ..progress import Report, silent
from .passes import Assignment, CodedDataset


class Partition(NamedTuple):
    """Prototypes, each row's nearest, and the cost at the start and after each iteration."""

    prototypes: Prototypes
    assignment: Assignment
    costs: list[float]


def alternate(records: CodedDataset, prototypes: Prototypes, *, max_iter: int, report: Report = silent) -> Partition:
    """Huang (1998), in batches: assign, take each cluster's modes and means, and repeat until no row moves."""
    assignment = records.assignment(len(prototypes.modes))
    costs, is_settled = [assignment.update(prototypes).cost], False
    for iteration in range(1, max_iter + 1):
        if not is_settled:
            prototypes = updated(records, assignment.tally())
        elif (better := with_ties_reversed(records, prototypes, costs[-1])) is not None:
            prototypes = better
        else:
            break
        n_moved, cost = assignment.update(prototypes)
        costs.append(cost)
        is_settled = n_moved == 0 and not is_settled
        report("iterating", iteration, max_iter)
    return Partition(prototypes, assignment, costs)


def updated(records: CodedDataset, tally: Tally) -> Prototypes:
    """The modes and means. Each empty cluster in turn takes the row that lies farthest from all the others."""
    is_empty, modes, means = tally.weights == 0, tally.modes, tally.means
    if is_empty.any():
        frontier = records.frontier()
        frontier.add(Prototypes(modes[~is_empty], means[~is_empty]))
        for cluster in np.flatnonzero(is_empty):
            outcast = frontier.best().row
            modes[cluster], means[cluster] = outcast.modes[0], outcast.means[0]
            frontier.add(outcast)
    return Prototypes(modes, means)


def with_ties_reversed(records: CodedDataset, prototypes: Prototypes, cost: float) -> Prototypes | None:
    """Better modes, if they follow from giving each tied row to its last nearest centre instead of its first.

    Without numbers, distances are small integers and many rows are tied. Moving them is free, and frees a batch
    from the stalls that updating after every row would have shaken off.
    """
    if prototypes.means.size:
        return None
    assignment = records.assignment(len(prototypes.modes))
    assignment.update(_reversed(prototypes))
    proposal = _reversed(updated(records, assignment.tally()))
    return proposal if assignment.update(proposal).cost < cost else None


def _reversed(prototypes: Prototypes) -> Prototypes:
    return Prototypes(prototypes.modes[::-1].copy(), prototypes.means[::-1].copy())
