"""Vertices in groups, and moving blocks of vectors between the two."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import kernel
from ..counting_sort import sorted_by_label
from ..pool import claimed, items_of
from ..simd import at, fma, load, splat, store
from .blocks import STRIP

_TASK_ROWS = 256


class Groups(NamedTuple):
    """Group g is `members[starts[g] : starts[g + 1]]`. A vertex whose label is −1 is in none."""

    labels: Array
    members: Array
    starts: Array

    @classmethod
    def of(cls, labels: Array) -> Groups:
        narrow = labels.astype(np.int32)
        return cls(narrow, *sorted_by_label(narrow, int(narrow.max()) + 1))

    @property
    def n_groups(self) -> int:
        return len(self.starts) - 1

    def sums(self, block: Array) -> Array:
        """The sum of each group's rows."""
        out = np.empty((self.n_groups, block.shape[1]))
        pool.run(_sum, pool.blocks(len(out), _TASK_ROWS), block.size, self, block, out)
        return out

    def add_to(self, out: Array, factor: float, block: Array) -> None:
        """Add to each vertex's row a multiple of its group's."""
        pool.run(_add, pool.blocks(len(out), _TASK_ROWS), out.size, self.labels, block, factor, out)


@kernel
def _sum(tickets: Array, groups: Groups, block: Array, out: Array) -> None:
    for task in claimed(tickets):
        for g in items_of(task, _TASK_ROWS, len(out)):
            for j in range(0, out.shape[1], STRIP):
                sums = splat(0.0, STRIP)
                for place in range(at(groups.starts, g), at(groups.starts, g + 1)):
                    sums += load(block, (at(groups.members, place), j), STRIP)
                store(out, (g, j), sums)


@kernel
def _add(tickets: Array, labels: Array, block: Array, factor: float, out: Array) -> None:
    for task in claimed(tickets):
        for i in items_of(task, _TASK_ROWS, len(out)):
            for j in range(0, out.shape[1], STRIP):
                store(out, (i, j), fma(load(block, (at(labels, i), j), STRIP), factor, load(out, (i, j), STRIP)))
