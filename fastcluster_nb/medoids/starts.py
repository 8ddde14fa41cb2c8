"""Ways to choose the first k medoids."""

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.medoids import Medoids

from ..progress import Report

_LEADERS = 32


def build(medoids: Medoids, k: int, report: Report) -> None:
    """PAM's BUILD: add the point that lowers the cost most, k times. Of equals it takes the last, as R does.

    What a point would gain never grows, so its last score is a bound, and few need scoring again (Minoux, 1978).
    """
    medoids.reset(np.array([_last_least(medoids.totals())]))
    bounds, n_leaders = np.full(len(medoids), -np.inf), max(_LEADERS, medoids.shortest_call // 8)
    for slot in range(1, k):
        report("building", slot, k)
        bounds[medoids.rows] = np.inf
        order = np.argsort(bounds, kind="stable")[: len(medoids) - slot]
        leaders, others = order[:n_leaders], order[n_leaders:]
        bounds[leaders] = medoids.additions(leaders)
        bar = bounds[leaders].min()
        if len(rivals := np.sort(others[bounds[others] <= bar])):
            bounds[rivals] = medoids.additions(rivals, bar)
        medoids.put(slot, _last_least(bounds))


def _last_least(values: Array) -> int:
    return len(values) - 1 - int(values[::-1].argmin())


def plusplus(medoids: Medoids, k: int, random: np.random.RandomState) -> None:
    """Draw each medoid in proportion to its distance from those before it."""
    medoids.reset(random.randint(len(medoids), size=1))
    for slot in range(1, k):
        chances = medoids.distances.copy()
        chances[medoids.rows] = 0
        if not chances.any():  # Only duplicates are left.
            chances[np.setdiff1d(np.arange(slot + 1), medoids.rows)] = 1
        running = chances.cumsum()
        medoids.put(slot, int(running.searchsorted((1 - random.random_sample()) * running[-1])))
