"""Ways to start. Each picks k real rows, and none that has no weight."""

import numpy as np
from numpy.random import RandomState

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.categories import Frontier, Records

from ..progress import Report, silent


def cao(records: Records, k: int, report: Report = silent) -> Array:
    """Cao, Liang and Bai (2009): the densest row, then each time the most density × distance to the nearest seed."""
    seeds = np.full(k, records.density.argmax())
    frontier = Frontier(records, records.density, records.at(seeds[:1]))
    for c in range(1, k):
        seeds[c] = frontier.best()
        frontier.add(records.at(seeds[c : c + 1]))
        report("seeding", c + 1, k)
    return seeds


def cao_by_lot(records: Records, k: int, random: RandomState, report: Report = silent) -> Array:
    """As `cao`, but rows are drawn in proportion to weight × that score, in the manner of k-means++.

    Distances between numbers have no limit, so there the highest scores would all be outliers'.
    """
    appeal = records.weights / records.weights.max() * records.density
    seeds = np.full(k, random.choice(len(records), p=appeal / appeal.sum()))
    frontier = Frontier(records, appeal, records.at(seeds[:1]))
    for c in range(1, k):
        seeds[c] = frontier.draw(random)
        frontier.add(records.at(seeds[c : c + 1]))
        report("seeding", c + 1, k)
    return seeds


def huang(records: Records, k: int, random: RandomState, report: Report = silent) -> Array:
    """Huang (1998): draw each column's value by its frequency, and take the nearest row that is unlike every seed."""
    n_columns, has_weight = len(records.codes.sizes) + len(records.numbers), np.sign(records.weights)
    drafts = random.choice(len(records), (k, n_columns), p=records.weights / records.weights.sum())
    seeds, is_free = np.empty(k, np.intp), records.weights > 0
    for c in range(k):
        distances = Frontier(records, has_weight, records.at(drafts[c : c + 1])).scores
        seeds[c] = np.where(is_free, distances, np.inf).argmin() if is_free.any() else seeds[0]
        is_free &= Frontier(records, has_weight, records.at(seeds[c : c + 1])).scores > 0
        report("seeding", c + 1, k)
    return seeds


def at_random(records: Records, k: int, random: RandomState) -> Array:
    """Rows drawn by their weight."""
    chances = records.weights / records.weights.sum()
    return random.choice(len(records), k, replace=bool(np.count_nonzero(chances) < k), p=chances)
