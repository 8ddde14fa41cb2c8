"""Coded rows, and the passes that an algorithm can ask of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Labels
from ...draws import drawn_rows, sampled_rows
from .. import pool
from ..slices import each_slice, filled
from . import nearest
from .codes import STRIP, Codes
from .nearest import CodedRows, Prototypes
from .tally import Tallier, Tally


class Outcome(NamedTuple):
    """How many rows changed cluster, and the weighted sum of the rows' distances."""

    n_moved: int
    cost: float


class Candidate(NamedTuple):
    """A row that a search found, and how good it is. Its appeal only decides between scores of 0."""

    row: Prototypes
    score: float
    appeal: float = 0.0

    def merged(self, later: Candidate) -> Candidate:
        return later if later[1:] > self[1:] else self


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

    @property
    def n_columns(self) -> int:
        return len(self.codes.sizes) + len(self.numbers)

    def sample(self, k: int, random: np.random.RandomState, *, distinct: bool) -> Array:
        return sampled_rows(self.weights, k, random, distinct=distinct)

    def assignment(self, k: int) -> Assignment:
        return Assignment(self, k)

    def frontier(self, *, by_density: bool = False) -> Frontier:
        return Frontier(self, self.density if by_density else np.sign(self.weights))

    def at(self, rows: Array) -> Prototypes:
        """Some rows as prototypes. Given a matrix of rows, each column takes its own, the categorical ones first."""
        d, m = len(self.codes.sizes), len(self.numbers)
        rows = np.broadcast_to(rows.reshape(len(rows), -1), (len(rows), d + m))
        return Prototypes(self.codes.at(rows[:, :d]), self.numbers[np.arange(m), rows[:, d:]].astype(np.float64, "C"))

    def assign(self, prototypes: Prototypes, labels: Labels) -> Outcome:
        """Write each row's nearest prototype over `labels`."""
        k = len(prototypes.modes)
        size = STRIP * max(1, min(32, int(1e7 / STRIP / self.row_cost(k))))
        costs, work = np.empty(pool.blocks(len(self), size)), len(self) * self.row_cost(k)
        moved = pool.run(nearest.assign, len(costs), work, self.rows, prototypes, size, self.weights, labels, costs)
        return Outcome(sum(moved), float(costs.sum()))

    def tally(self, labels: Labels, k: int) -> Tally:
        """The statistics of k clusters."""
        return self._tallier(k).tally(labels)

    def cells(self, labels: Labels, k: int) -> Iterator[tuple[Array, Array, Array]]:
        """The weights that the modes follow from, in a form that can be added to those of other rows."""
        return self._tallier(k).cells(labels)

    def density_under(self, weights: Array) -> Array:
        """Each row's sum of these weights of its categories, or 0 if it has no weight itself."""
        return np.asarray(self._tallier(1).density(weights) * (self.weights > 0))

    @cached_property
    def density(self) -> Array:
        """In proportion to how common each row's categories are, or 0 if it has no weight. None exceeds 1."""
        sums = self._tallier(1).density() if len(self.codes.sizes) else np.ones(len(self))
        each_slice(lambda some, weights: np.multiply(some, weights > 0, out=some), sums, self.weights)
        unit = 2.0 ** -int(np.frexp(sums.max())[1])  # A power of two keeps ties exact.
        each_slice(lambda some: np.multiply(some, unit, out=some), sums, cycles=1)
        return sums

    @property
    def rows(self) -> CodedRows:
        return CodedRows(self.codes, self.numbers, self.gamma)

    def _tallier(self, k: int) -> Tallier:
        if k not in self._talliers:
            self._talliers[k] = Tallier(self.codes, self.numbers, self.weights, k)
        return self._talliers[k]

    def row_cost(self, k: int) -> float:
        """Roughly, the cycles that one row takes against k prototypes."""
        return 3 + k * (0.1 + len(self.codes.planes) / 20 + len(self.numbers) / 2)


class Assignment:
    """Each row's nearest among k prototypes that change."""

    def __init__(self, records: Records, k: int) -> None:
        self._records, self._k, self.labels = records, k, np.zeros(len(records), np.int32)

    def update(self, prototypes: Prototypes) -> Outcome:
        return self._records.assign(prototypes, self.labels)

    def tally(self) -> Tally:
        return self._records.tally(self.labels, self._k)

    def in_use(self) -> Array:
        is_used = np.zeros(self._k, bool)
        is_used[self.labels[:: len(self.labels) // (256 * self._k) + 1]] = True  # A thin sample usually shows them all.
        if not is_used.all():
            is_used[self.labels] = True
        return is_used


class Frontier:
    """Scores rows by their appeal × their distance to the nearest prototype so far."""

    _SIZE = 16 * STRIP

    def __init__(self, records: Records, appeal: Array) -> None:
        self._records, self._appeal = records, appeal
        self._scores = filled(len(records), np.inf, np.float64)
        self._summary = np.zeros((2, pool.blocks(len(records), self._SIZE)))
        self._is_empty = True

    def add(self, prototypes: Prototypes) -> None:
        records, summary, self._is_empty = self._records, self._summary, False
        work, state = len(records) * records.row_cost(len(prototypes.modes)), (self._appeal, self._scores, summary)
        pool.run(nearest.approach, summary.shape[1], work, records.rows, prototypes, self._SIZE, *state)

    def best(self) -> Candidate:
        """The first row of the highest score. Before any prototype, and once all scores are 0, the most appealing."""
        if not self._summary[0].any():
            row = int(self._appeal.argmax())
            return Candidate(self._at(row), 0.0, float(self._appeal[row]))
        first = int(self._summary[0].argmax()) * self._SIZE
        row = first + int(self._scores[first : first + self._SIZE].argmax())
        return Candidate(self._at(row), float(self._scores[row]))

    def nearest_to(self, target: Prototypes) -> Candidate:
        """Of the rows that have a score, the first that would score least from `target` alone. It gets minus that."""
        other = Frontier(self._records, self._appeal)
        other.add(target)
        distances = np.where((self._appeal if self._is_empty else self._scores) > 0, other._scores, np.inf)
        row = int(distances.argmin())
        return Candidate(self._at(row), -float(distances[row]))

    def draw(self, random: np.random.RandomState) -> Prototypes:
        """A row, with a chance in proportion to its score."""
        if not self._summary[1].any():
            return self.best().row
        first = int(drawn_rows(self._summary[1], random.random_sample())) * self._SIZE
        return self._at(first + int(drawn_rows(self._scores[first : first + self._SIZE], random.random_sample())))

    def _at(self, row: int) -> Prototypes:
        return self._records.at(np.array([row]))
