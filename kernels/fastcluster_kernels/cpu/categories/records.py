"""Coded rows, and the passes that an algorithm can ask of them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Labels
from .. import pool
from . import nearest
from .codes import STRIP, Codes
from .nearest import Prototypes, Rows
from .tally import Tallier, Tally


class Assignment(NamedTuple):
    """How many rows changed cluster, and the weighted sum of the rows' distances."""

    n_moved: int
    cost: float


@dataclass(eq=False)
class Records:
    """Weighted rows. Numbers have the shape (numeric columns, rows), and a category that differs costs `gamma`."""

    codes: Codes
    numbers: Array
    weights: Array
    gamma: float = 1.0
    _talliers: dict[int, Tallier] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.weights)

    def at(self, rows: Array) -> Prototypes:
        """Some rows as prototypes. Given a matrix of rows, each column takes its own, the categorical ones first."""
        d, m = len(self.codes.sizes), len(self.numbers)
        rows = np.broadcast_to(rows.reshape(len(rows), -1), (len(rows), d + m))
        return Prototypes(self.codes.at(rows[:, :d]), self.numbers[np.arange(m), rows[:, d:]].astype(np.float64, "C"))

    def assign(self, prototypes: Prototypes, labels: Labels) -> Assignment:
        """Write each row's nearest prototype over `labels`."""
        k = len(prototypes.modes)
        size = STRIP * max(1, min(32, int(1e7 / STRIP / self.row_cost(k))))
        costs, work = np.empty(pool.blocks(len(self), size)), len(self) * self.row_cost(k)
        moved = pool.run(nearest.assign, len(costs), work, self.rows, prototypes, size, self.weights, labels, costs)
        return Assignment(sum(moved), float(costs.sum()))

    def tally(self, labels: Labels, k: int) -> Tally:
        """The statistics of k clusters."""
        return self._tallier(k).tally(labels)

    @cached_property
    def density(self) -> Array:
        """In proportion to how common each row's categories are, or 0 if it has no weight. None exceeds 1."""
        sums = self._tallier(1).density() if len(self.codes.sizes) else np.ones(len(self))
        sums *= self.weights > 0
        sums *= 2.0 ** -int(np.frexp(sums.max())[1])  # A power of two keeps ties exact.
        return sums

    @property
    def rows(self) -> Rows:
        return Rows(self.codes, self.numbers, self.gamma)

    def _tallier(self, k: int) -> Tallier:
        if k not in self._talliers:
            self._talliers[k] = Tallier(self.codes, self.numbers, self.weights, k)
        return self._talliers[k]

    def row_cost(self, k: int) -> float:
        """Roughly, the cycles that one row takes against k prototypes."""
        return 3 + k * (0.1 + len(self.codes.planes) / 20 + len(self.numbers) / 2)


class Frontier:
    """Scores rows by their appeal × their distance to the nearest prototype so far."""

    _SIZE = 16 * STRIP

    def __init__(self, records: Records, appeal: Array, prototypes: Prototypes) -> None:
        self._records, self._appeal = records, appeal
        self.scores = np.full(len(records), np.inf)
        self._summary = np.empty((2, pool.blocks(len(records), self._SIZE)))
        self.add(prototypes)

    def add(self, prototypes: Prototypes) -> None:
        records, summary = self._records, self._summary
        work, state = len(records) * records.row_cost(len(prototypes.modes)), (self._appeal, self.scores, summary)
        pool.run(nearest.approach, summary.shape[1], work, records.rows, prototypes, self._SIZE, *state)

    def best(self) -> int:
        """The first row of the highest score. Once all are 0, the most appealing row."""
        first = int(self._summary[0].argmax()) * self._SIZE
        row = first + int(self.scores[first : first + self._SIZE].argmax())
        return row if self.scores[row] > 0 else int(self._appeal.argmax())

    def draw(self, random: np.random.RandomState) -> int:
        """A row, with a chance in proportion to its score."""
        if not self._summary[1].any():
            return self.best()
        first = _draw(self._summary[1], random) * self._SIZE
        return first + _draw(self.scores[first : first + self._SIZE], random)


def _draw(chances: Array, random: np.random.RandomState) -> int:
    ends = chances.cumsum()
    return int((ends / ends[-1]).searchsorted(random.random_sample(), "right"))
