"""Ways to start. Each picks k real rows, and none that has no weight."""

import numpy as np
from numpy.random import RandomState

from fastcluster_kernels.categories import Frontier, Prototypes, Records

from ..progress import Report, silent
from .passes import CodedDataset


def cao(records: CodedDataset, k: int, report: Report = silent) -> Prototypes:
    """Cao, Liang and Bai (2009): the densest row, then each time the most density × distance to the nearest seed."""
    frontier = records.frontier(by_density=True)
    seeds = [frontier.best().row]
    while len(seeds) < k:
        frontier.add(seeds[-1])
        seeds.append(frontier.best().row)
        report("seeding", len(seeds), k)
    return Prototypes.joined(seeds)


def cao_by_lot(records: Records, k: int, random: RandomState, report: Report = silent) -> Prototypes:
    """As `cao`, but rows are drawn in proportion to weight × that score, in the manner of k-means++.

    Distances between numbers have no limit, so there the highest scores would all be outliers'.
    """
    appeal = records.weights / records.weights.max() * records.density
    frontier, seeds = Frontier(records, appeal), [records.at(random.choice(len(records), 1, p=appeal / appeal.sum()))]
    while len(seeds) < k:
        frontier.add(seeds[-1])
        seeds.append(frontier.draw(random))
        report("seeding", len(seeds), k)
    return Prototypes.joined(seeds)


def huang(records: CodedDataset, k: int, random: RandomState, report: Report = silent) -> Prototypes:
    """Huang (1998): draw each column's value by its frequency, and take the nearest row that is unlike every seed."""
    drafts = records.at(records.sample(k * records.n_columns, random, distinct=False).reshape(k, -1))
    frontier, seeds = records.frontier(), list[Prototypes]()
    for c in range(k):
        found = frontier.nearest_to(Prototypes(drafts.modes[c : c + 1], drafts.means[c : c + 1]))
        seeds.append(found.row if found.score > -np.inf else seeds[0])
        frontier.add(seeds[-1])
        report("seeding", c + 1, k)
    return Prototypes.joined(seeds)


def at_random(records: CodedDataset, k: int, random: RandomState) -> Prototypes:
    """Rows drawn by their weight."""
    return records.at(records.sample(k, random, distinct=True))
