"""Labelled prototypes that move after every row, and the search among them.

Prototypes lie across the lanes, so each lane adds up its squared differences in float64, feature by feature.
That needs no screen, and rounds as a plain loop does on any processor.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..alignment import aligned_zeros
from ..compiler import inline
from ..simd import LANES, Vector, at, bits, least, load, lowest_bit, minimum, splat, store, where

_WIDE = 2 * LANES  # Four registers of float64: enough sums at once to hide the time that one addition takes.
_NARROW = _WIDE // 4


class Codebook(NamedTuple):
    """`panels[p, j]` has feature j of a vector of prototypes. Spare lanes lie at infinity."""

    panels: Array
    labels: Array
    row: Array  # The row in hand,
    squared: Array  # and its squared distance to each prototype.
    size: int
    reach: float  # The squared distance beyond which a row pushes a prototype no further.

    @classmethod
    def of(cls, prototypes: Array, labels: Array, reach: float) -> Codebook:
        k, d = prototypes.shape
        kind, width = (cls, _WIDE) if k > _NARROW else (_SmallCodebook, _NARROW)
        n_slots = pool.blocks(k, width) * width
        panels, slot_labels = aligned_zeros((n_slots // width, d, width)), np.full(n_slots, -1, np.int64)
        panels[-1], slot_labels[:k] = np.inf, labels
        panel, lane = np.divmod(np.arange(k), width)
        panels[panel, :, lane] = prototypes
        return kind(panels, slot_labels, np.empty(d), aligned_zeros((n_slots,)), k, float(reach))

    def prototypes(self) -> Array:
        """A copy, with a row for each."""
        return self.panels.transpose(0, 2, 1).copy().reshape(-1, len(self.row))[: self.size]

    @inline
    def zero(self) -> Vector:
        return splat(0.0, _WIDE)


class _SmallCodebook(Codebook):
    """Its prototypes fit one register."""

    @inline
    def zero(self) -> Vector:
        return splat(0.0, _NARROW)


class Match(NamedTuple):
    """A prototype, and its squared distance from the row in hand."""

    slot: int
    label: int
    squared: float


@inline
def present(book: Codebook, X: Array, i: int) -> None:
    """Take row i in hand, and measure it against every prototype."""
    for j in range(len(book.row)):
        book.row[j] = at(X, (i, j))
    for panel in range(len(book.panels)):
        squared = book.zero()
        for j in range(len(book.row)):
            gaps = load(book.panels, (panel * len(book.row) + j) * len(squared), squared) - at(book.row, j)
            squared += gaps * gaps
        store(book.squared, panel * len(squared), squared)


@inline
def nearest(book: Codebook) -> Match:
    """The nearest prototype that is not ruled out, the first on ties. If none is left, its distance is infinite."""
    lows = load(book.squared, 0, book.zero())
    for first in range(len(lows), len(book.squared), len(lows)):
        lows = minimum(load(book.squared, first, lows), lows)
    low = least(lows)
    for first in range(0, len(book.squared), len(lows)):
        hits = bits(load(book.squared, first, lows) == low)
        if hits:
            break
    slot = first + lowest_bit(hits)
    return Match(slot, at(book.labels, slot), low)


@inline
def nearest_two(book: Codebook) -> tuple[Match, Match]:
    best = nearest(book)
    book.squared[best.slot] = np.inf
    return best, nearest(book)


@inline
def nearest_right_and_wrong(book: Codebook, label: int) -> tuple[Match, Match]:
    """The nearest prototype of this class, and the nearest of any other."""
    best, zero = nearest(book), book.zero()
    for first in range(0, len(book.squared), len(zero)):
        is_right, squared = load(book.labels, first, zero) == label, load(book.squared, first, zero)
        others = where(is_right, np.inf, squared) if best.label == label else where(is_right, squared, np.inf)
        store(book.squared, first, others)
    rival = nearest(book)
    return (best, rival) if best.label == label else (rival, best)


@inline
def move(book: Codebook, match: Match, share: float) -> None:
    """Move a prototype this share of the way to the row in hand: away from it, if the share is negative.

    Pushes compound where most rows are misclassified, and would overflow if they did not end at `reach`.
    """
    if match.squared <= book.reach or share > 0:
        width = len(book.zero())
        first = match.slot // width * width * len(book.row) + match.slot % width
        for j in range(len(book.row)):
            value = load(book.panels, first + j * width, 1)
            store(book.panels, first + j * width, value + share * (at(book.row, j) - value))
