"""What the algorithms may ask of coded rows, in memory or in parts.

`CodedDataset`, `Records` and `PartedRecords` are to categories what `Dataset`, `Points` and `PartedPoints` are to
numbers.
"""

from typing import Protocol

from numpy.random import RandomState

from fastcluster_kernels.arrays import Array, Labels
from fastcluster_kernels.categories import Candidate, Outcome, Prototypes, Tally


class Assignment(Protocol):
    """Each row's nearest prototype, the lowest on ties."""

    @property
    def labels(self) -> Labels: ...

    def update(self, prototypes: Prototypes) -> Outcome:
        """Assign the rows afresh."""

    def tally(self) -> Tally:
        """Each cluster's weight, modes and means. A tied mode is the category that appears first in its column."""

    def in_use(self) -> Array:
        """Whether each cluster has a row, with or without weight."""


class Frontier(Protocol):
    """Scores rows by their appeal × their distance to the nearest prototype that was added."""

    def add(self, prototypes: Prototypes) -> None: ...

    def best(self) -> Candidate:
        """The first row of the highest score. Before any prototype, and once all scores are 0, the most appealing."""

    def nearest_to(self, target: Prototypes) -> Candidate:
        """The first row that is nearest to `target`, of those that have a score. If none has, it scores −∞."""


class CodedDataset(Protocol):
    """Weighted rows, whose categories are coded in the order in which they first appear."""

    def __len__(self) -> int: ...

    @property
    def n_columns(self) -> int: ...

    def sample(self, k: int, random: RandomState, *, distinct: bool) -> Array:
        """The numbers of k rows, drawn by weight. They are only `distinct` if enough rows have any."""

    def at(self, rows: Array) -> Prototypes:
        """Some rows as prototypes. Given a matrix of rows, each column takes its own."""

    def assignment(self, k: int) -> Assignment: ...

    def frontier(self, *, by_density: bool = False) -> Frontier:
        """A row appeals if it has weight: as much as any other, or by how common its categories are."""
