"""Merge the closest pair of all, again and again, with a queue that is brought up to date lazily.

Of any two clusters, one saw the other when it last looked for a partner, so its cost is at most theirs. The least
cost in the queue is therefore the least of all if its partner has not changed. That holds under every method.

A *layout* has `clusters`, `join(a, b)`, and `best_partner(a)`, which returns (partner, cost, rough cycles spent).
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import kernel
from ..selection import sift
from ..simd import at
from .centroids import UNKNOWN
from .journal import Journal
from .rules import WORK_PER_CALL


class _Queue(NamedTuple):
    """A max-heap of negated costs. `noted` has the size that each partner had, which tells if it has changed."""

    keys: Array
    ids: Array
    noted: Array


def merge_closest_pairs(
    layout: Any, journal: Journal, n_merges: int, gives_up: Callable[[float], bool] = lambda cycles: False
) -> Iterator[None]:
    """Make so many merges, pausing now and then. Each pause asks `gives_up`, with what a merge has lately cost."""
    clusters, goal = layout.clusters, journal.n_merges + n_merges
    order = np.argsort(clusters.costs)
    queue, length = _Queue(-clusters.costs[order], order, clusters.sizes[clusters.partners]), len(order)
    while journal.n_merges < goal:
        before = journal.n_merges
        length, work = _merge(layout, queue, length, journal, goal)
        yield
        if journal.n_merges > before and gives_up(work / (journal.n_merges - before)):
            break
    clusters.partners[clusters.sizes[clusters.partners] != queue.noted] = UNKNOWN


@kernel
def _merge(layout: Any, queue: _Queue, length: int, journal: Journal, goal: int) -> tuple[int, int]:
    clusters, (keys, ids, noted), work = layout.clusters, queue, 0
    sizes, partners, costs = clusters.sizes, clusters.partners, clusters.costs
    while at(journal.tally, 0) < goal and work < WORK_PER_CALL // 8:
        a = at(ids, 0)
        if at(sizes, a) == 0 or at(costs, a) != -at(keys, 0):  # Absorbed, or queued anew.
            length -= 1
            key, a = at(keys, length), at(ids, length)
        else:
            b = at(partners, a)
            if b != UNKNOWN and at(sizes, b) == at(noted, a):
                journal.enter_merge(clusters.method, at(clusters.names, a), at(clusters.names, b), at(costs, a))
                if at(sizes, b) > at(sizes, a):
                    a, b = b, a
                layout.join(a, b)
            b, cost, cycles = layout.best_partner(a)
            partners[a], costs[a], noted[a], key, work = b, cost, sizes[b], -cost, work + cycles + 500
        sift(keys, ids, 0, length, 0, key, a)
    return length, int(work)
