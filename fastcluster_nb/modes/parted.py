"""Categories in parts as a `CodedDataset`, so that the algorithms run on them unchanged.

Each part has codes of its own. Prototypes are translated on their way in, and rows and weights on their way out.
"""

import operator
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState
from scipy.sparse import csr_array

from fastcluster_kernels.arrays import Array, Labels
from fastcluster_kernels.categories import Candidate, Codes, Frontier, Outcome, Prototypes, Records, Tally

from ..parts import Parts
from ..parts.sampling import sample


class Part(NamedTuple):
    """Coded rows. Categories are numbered across the columns, and its own i-th is `shared[i]` of all the parts'.

    There, those of column j start at `offsets[j]`.
    """

    codes: Codes
    shared: Array
    offsets: Array
    n: int
    weights: Array | None = None

    def records(self) -> Records:
        """Arrays that came from another process may be read-only or unaligned."""
        ready = partial(np.require, requirements=["C", "A", "W"])
        weights = np.ones(self.n) if self.weights is None else ready(self.weights)
        return Records(Codes(*map(ready, self.codes)), np.empty((0, self.n)), weights)

    def inward(self, prototypes: Prototypes) -> Prototypes:
        """A category that this part lacks becomes −1, which matches nothing."""
        own = np.full(self.offsets[-1], -1, np.int32)
        own[self.shared] = np.arange(len(self.shared))
        places = own[prototypes.modes + self.offsets[:-1]]
        return _of_modes(np.where((places >= 0) & (prototypes.modes >= 0), places - self._firsts, -1))

    def outward(self, rows: Prototypes) -> Prototypes:
        return _of_modes(self.shared[rows.modes + self._firsts] - self.offsets[:-1])

    def counts(self, records: Records, labels: Labels, k: int) -> csr_array:
        """The weight of each shared category in each cluster."""
        clusters, categories, weights = map(np.concatenate, zip(*records.cells(labels, k), strict=True))
        return csr_array((weights, (clusters, self.shared[categories])), (k, self.offsets[-1]))

    @property
    def _firsts(self) -> Array:
        return np.asarray(self.codes.sizes.cumsum() - self.codes.sizes)


class PartedRecords:
    """Every pass is a function of a part and some prototypes alone, so nothing per row outlives a task."""

    def __init__(self, parts: Parts, weights: Parts | None, offsets: Array) -> None:
        self.parts, self.offsets, self.n_columns = parts, offsets, len(offsets) - 1
        self._chances = weights or parts.given(parts.sizes.tolist()).mapped(np.ones)

    def __len__(self) -> int:
        return int(self.parts.sizes.sum())

    def sample(self, k: int, random: RandomState, *, distinct: bool) -> Array:
        return sample(self._chances, k, random, distinct=distinct)

    def at(self, rows: Array) -> Prototypes:
        starts, rows = self.parts.starts, rows.reshape(len(rows), -1)
        owners = np.unique(starts.searchsorted(rows, side="right") - 1)
        found = self.parts.mapped(partial(_at, rows), self.parts.given(starts.tolist()))
        return _of_modes(found.only(owners).reduced(np.maximum))

    def assignment(self, k: int) -> PartedAssignment:
        return PartedAssignment(self)

    def frontier(self, *, by_density: bool = False) -> PartedFrontier:
        return PartedFrontier(self.parts, self._frequencies if by_density else None)

    @cached_property
    def _frequencies(self) -> Array:
        return np.asarray(self.parts.mapped(_frequencies).reduced(operator.add).toarray()[0])


class _Findings(NamedTuple):
    """All that one look at the rows tells of some prototypes."""

    n_moved: int
    cost: float
    counts: csr_array
    sizes: Array

    def merged(self, other: _Findings) -> _Findings:
        return _Findings(*map(operator.add, self, other, strict=True))


class PartedAssignment:
    """Assigns and tallies in one pass. It keeps no labels: the last prototypes give them again."""

    _found: _Findings

    def __init__(self, records: PartedRecords) -> None:
        self._parts, self._offsets, self._last = records.parts, records.offsets, list[Prototypes]()

    @property
    def labels(self) -> Labels:
        return self._parts.mapped(partial(_labels, self._last[0])).joined(np.empty(0, np.int32))

    def update(self, prototypes: Prototypes) -> Outcome:
        if self._last and np.array_equal(prototypes.modes, self._last[0].modes):
            return Outcome(0, self._found.cost)
        self._found = self._parts.mapped(partial(_findings, [*self._last, prototypes])).reduced(_Findings.merged)
        self._last = [prototypes]
        return Outcome(self._found.n_moved, self._found.cost)

    def tally(self) -> Tally:
        counts, d = self._found.counts.tocoo(), len(self._offsets) - 1
        columns, modes = self._offsets.searchsorted(counts.col, side="right") - 1, np.zeros((counts.shape[0], d))
        # Entries are in the order of (cluster, category), so each cluster's entries for a column lie together.
        firsts = np.flatnonzero(np.diff(counts.row.astype(np.int64) * d + columns, prepend=-1))
        most = np.repeat(np.maximum.reduceat(counts.data, firsts), np.diff(firsts, append=len(columns)))
        heaviest = np.minimum.reduceat(np.where(counts.data == most, counts.col, self._offsets[-1]), firsts)
        modes[counts.row[firsts], columns[firsts]] = heaviest - self._offsets[columns[firsts]]
        return Tally(counts.sum(axis=1) / d, *_of_modes(modes))

    def in_use(self) -> Array:
        return self._found.sizes > 0


class PartedFrontier:
    """A search is one pass, which scores the rows anew from all the prototypes so far."""

    def __init__(self, parts: Parts, frequencies: Array | None) -> None:
        self._parts, self._frequencies, self._added = parts, frequencies, list[Prototypes]()

    def add(self, prototypes: Prototypes) -> None:
        self._added = [Prototypes.joined([*self._added, prototypes])]

    def best(self) -> Candidate:
        return self._search(Frontier.best)

    def nearest_to(self, target: Prototypes) -> Candidate:
        return self._search(Frontier.nearest_to, target)

    def _search(self, method: Callable[..., Candidate], *targets: Prototypes) -> Candidate:
        search = partial(_candidate, self._frequencies, self._added, method, targets)
        found: Candidate = self._parts.mapped(search).reduced(Candidate.merged)
        return found


def _of_modes(modes: Array) -> Prototypes:
    return Prototypes(modes.astype(np.int32, "C"), np.empty((len(modes), 0)))


def _at(rows: Array, part: Part, first_row: int) -> Array:
    """The shared codes of those rows that are this part's, and −1 for the rest."""
    is_here = (rows >= first_row) & (rows < first_row + part.n)
    return np.where(is_here, part.outward(_of_modes(part.codes.at((rows - first_row) * is_here))).modes, -1)


def _frequencies(part: Part) -> csr_array:
    return part.counts(part.records(), np.zeros(part.n, np.int32), 1)


def _labels(prototypes: Prototypes, part: Part) -> Labels:
    labels = np.zeros(part.n, np.int32)
    part.records().assign(part.inward(prototypes), labels)
    return labels


def _findings(steps: list[Prototypes], part: Part) -> _Findings:
    """Of the last prototypes. Any before them are those that the rows move from."""
    records, labels, k = part.records(), np.zeros(part.n, np.int32), len(steps[-1].modes)
    outcomes = [records.assign(part.inward(prototypes), labels) for prototypes in steps]
    return _Findings(*outcomes[-1], part.counts(records, labels, k), np.bincount(labels, minlength=k))


def _candidate(
    frequencies: Array | None, added: list[Prototypes], method: Callable[..., Candidate], targets: Any, part: Part
) -> Candidate:
    records = part.records()
    frontier = (
        records.frontier()
        if frequencies is None
        else Frontier(records, records.density_under(frequencies[part.shared]))
    )
    for prototypes in added:
        frontier.add(part.inward(prototypes))
    found = method(frontier, *map(part.inward, targets))
    return found._replace(row=part.outward(found.row))
