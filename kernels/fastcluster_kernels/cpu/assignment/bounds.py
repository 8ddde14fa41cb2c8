"""The bounds that let most rows keep their centre unexamined.

Centres are scored in groups. Each row keeps an upper bound on the distance to its centre and, per group, a lower
bound on the distance to every other centre (Yinyang k-means, Ding et al. 2015; with one group, Hamerly 2010).
A row is *in doubt* while some lower bound does not exceed its upper bound. Bounds are float32, rounded outwards.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..queues import STEP, Batch, enqueue, pad
from ..screens.best import INFINITY, Best
from ..screens.panel import DOWN, UP
from ..simd import LANES, Vector, at, bits, count_bits, load, lookup, minimum, scatter, splat, sqrt, store, where
from ..tile import WIDTH

SPARE = 16
"""Unused places after each line of bounds, so that the lines do not compete for one cache set."""


class CentreGroups(NamedTuple):
    """Group g is the slots from `g * size` on. `order` maps slots to centres, `of` centres to groups.

    Once the rows in doubt want a `crowded` share of the groups, it is faster to score them against all.
    """

    size: int
    order: Array
    of: Array
    crowded: float


class Block(NamedTuple):
    """The rows from `begin` on. `bounds` has a line of lower bounds per group, then one of upper bounds."""

    begin: int
    labels: Array
    bounds: Array
    # What the current pass has learned about each row:
    home: Array  # the group of its own centre if it is in doubt, else -1;
    upper: Array  # of the best centre that any group has offered, the upper bound,
    slot: Array  # the slot,
    runner_up: Array  # and the lower bound on the rest of its group;
    exact: Array  # the least squared distance computed directly.

    @inline
    def forget(self, n_rows: int) -> None:
        """Put every row in doubt, and the unused places after the last row out of it."""
        bounds, n_groups = self.bounds, len(self.bounds) - 1
        for i in range(0, len(self.labels), STEP):
            store(self.labels, i, splat(np.int32(0), STEP))
            store(bounds, (n_groups, i), splat(INFINITY, STEP))
            for g in range(n_groups):
                store(bounds, (g, i), splat(np.float32(0), STEP))
        for i in range(n_rows, len(self.labels)):
            bounds[n_groups, i] = -INFINITY

    @inline
    def loosen(self, shifts: Array) -> None:
        """By the triangle inequality, a distance changes by no more than the centre has moved."""
        bounds, n_groups = self.bounds, len(self.bounds) - 1
        for i in range(0, len(self.labels), LANES):
            own = lookup(shifts, 0, load(self.labels, i, LANES))
            store(bounds, (n_groups, i), (load(bounds, (n_groups, i), LANES) + own) * UP)
        for g in range(n_groups):
            fastest = at(shifts, len(shifts) - n_groups + g)
            for i in range(0, len(self.labels), STEP):
                store(bounds, (g, i), (load(bounds, (g, i), STEP) - fastest) * DOWN)

    @inline
    def open_doubts(self, groups: CentreGroups, directly: int) -> int:
        """Mark the rows in doubt. Returns how many groups to score per gathering: none, one, or all of them."""
        bounds, n_groups, n_doubtful, n_wanted = self.bounds, len(self.bounds) - 1, 0, 0
        for i in range(0, len(self.labels), STEP):
            upper, lower = load(bounds, (n_groups, i), STEP), splat(INFINITY, STEP)
            for g in range(n_groups):
                lower = minimum(lower, load(bounds, (g, i), STEP))
                n_wanted += count_bits(bits(load(bounds, (g, i), STEP) <= upper))
            doubt, home = lower <= upper, splat(np.int32(-1), STEP)
            if bits(doubt):
                n_doubtful += count_bits(bits(doubt))
                home = where(doubt, lookup(groups.of, 0, load(self.labels, i, STEP)), home)
                store(self.upper, i, splat(INFINITY, STEP))
                if directly:
                    store(self.exact, i, splat(np.inf, STEP))
                    store(self.slot, i, splat(np.int32(-1), STEP))
            store(self.home, i, home)
        if n_doubtful == 0:
            return 0
        return n_groups if n_wanted >= groups.crowded * n_groups * n_doubtful else 1

    @inline
    def within_reach(self, g: int, span: int, queue: Array) -> int:
        """Queue the rows whose nearest centre may lie in group g or, with a longer span, in any group."""
        bounds, n_groups, length = self.bounds, len(self.bounds) - 1, 0
        for i in range(0, len(self.labels), STEP):
            wanted = load(bounds, (g, i), STEP) <= load(bounds, (n_groups, i), STEP)
            if n_groups > 1:
                home = load(self.home, i, STEP)
                wanted |= (home >= g) & (home < g + span)
            length = enqueue(queue, length, wanted, i)
        pad(queue, length)
        return length

    @inline
    def record(self, batch: Batch, g: int, best: Best, upper: Vector) -> None:
        """Bound the whole group from below, and remember its best centre if no group has offered a nearer one."""
        runner_up, line = sqrt(best.runner_up) * DOWN, self.bounds.shape[1]
        if len(self.bounds) == 2:  # The only group's best is the best, and its slots are the centres.
            batch.write(self.labels, 0, best.slot)
            batch.write(self.bounds, 0, runner_up)
            batch.write(self.bounds, line, upper)
        else:
            nearer = upper <= batch.read(self.upper, 0)
            batch.write(self.bounds, g * line, sqrt(best.score) * DOWN)
            # The others go to an unused place, which is cheaper than branches that cannot be predicted.
            places = where(nearer, load(batch.queue, batch.start, WIDTH), len(self.labels))
            scatter(self.upper, 0, places, upper)
            scatter(self.runner_up, 0, places, runner_up)
            scatter(self.slot, 0, places, best.slot)

    @inline
    def adopt(self, groups: CentreGroups) -> None:
        """Give each row in doubt the best centre offered, and bound that centre's group by its runner-up."""
        bounds, n_groups = self.bounds, len(self.bounds) - 1
        for i in range(0, len(self.labels), LANES):
            doubt = load(self.home, i, LANES) >= 0
            if bits(doubt):
                slot, upper = where(doubt, load(self.slot, i, LANES), 0), load(self.upper, i, LANES)
                store(self.labels, i, where(doubt, lookup(groups.order, 0, slot), load(self.labels, i, LANES)))
                store(bounds, (n_groups, i), where(doubt, upper, load(bounds, (n_groups, i), LANES)))
                runner_up = load(self.runner_up, i, LANES)
                for g in range(n_groups):
                    home = doubt & (slot >= g * groups.size) & (slot < (g + 1) * groups.size)
                    store(bounds, (g, i), where(home, runner_up, load(bounds, (g, i), LANES)))
