"""The rules of learning vector quantisation, and the loop that shows them one row after another."""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..rows import prefetch_row, read_only
from ..simd import at, minimum, prefetch
from .codebook import Codebook, move, nearest, nearest_right_and_wrong, nearest_two, present

_VALUES_PER_CALL = 50_000_000  # Few enough for Ctrl-C to get a turn.
_ROWS_AHEAD = 4


class Schedule(NamedTuple):
    """A rate that falls in a straight line, to reach zero after `n_steps`. If that is 0, it stays."""

    rate: float
    n_steps: int

    @inline
    def rate_at(self, step: int) -> float:
        return self.rate * (self.n_steps - step) / self.n_steps if self.n_steps else self.rate


class Lvq1(NamedTuple):
    """Kohonen's LVQ1: a row draws its nearest prototype if their classes agree, and otherwise pushes it away."""

    schedule: Schedule

    @inline
    def learn(self, book: Codebook, label: int, step: int) -> None:
        best, rate = nearest(book), self.schedule.rate_at(step)
        move(book, best, rate if best.label == label else -rate)


class Olvq1(NamedTuple):
    """LVQ1 with a rate for each prototype, such that all the rows that it has seen weigh the same."""

    rates: Array
    ceiling: float

    @inline
    def learn(self, book: Codebook, label: int, step: int) -> None:
        best = nearest(book)
        rate, sign = self.rates[best.slot], 1.0 if best.label == label else -1.0
        move(book, best, sign * rate)
        self.rates[best.slot] = minimum(rate / (1 + sign * rate), self.ceiling)


class Lvq3(NamedTuple):
    """Kohonen's LVQ3, which moves the two nearest prototypes. With an `epsilon` of 0 it is LVQ2.1."""

    schedule: Schedule
    window: float
    epsilon: float

    @inline
    def learn(self, book: Codebook, label: int, step: int) -> None:
        (best, second), rate = nearest_two(book), self.schedule.rate_at(step)
        if second.squared == np.inf:
            return
        if best.label == label and second.label == label:
            if self.epsilon:
                move(book, best, self.epsilon * rate)
                move(book, second, self.epsilon * rate)
        elif best.label == label or second.label == label:
            right, wrong = (best, second) if best.label == label else (second, best)
            if best.squared / second.squared > (1 - self.window) / (1 + self.window):
                move(book, right, rate)
                move(book, wrong, -rate)


class Glvq(NamedTuple):
    """Sato and Yamada's GLVQ: descend on a sigmoid of (d⁺ − d⁻) / (d⁺ + d⁻), in squared distances.

    Each row's gradient is multiplied by its d⁺ + d⁻. The rate is then free of units, and bounds every move.
    """

    schedule: Schedule
    steepness: float

    @inline
    def learn(self, book: Codebook, label: int, step: int) -> None:
        right, wrong = nearest_right_and_wrong(book, label)
        both = right.squared + wrong.squared
        if 0 < both < np.inf:
            loss = 1 / (1 + math.exp(self.steepness * (wrong.squared - right.squared) / both))
            rate = self.schedule.rate_at(step) * 4 * loss * (1 - loss)
            move(book, right, rate * wrong.squared / both)
            move(book, wrong, -rate * right.squared / both)


Rule = Lvq1 | Olvq1 | Lvq3 | Glvq


def teach(book: Codebook, rule: Rule, X: Array, labels: Array, order: Array, first_step: int) -> None:
    """Apply a rule to the rows that `order` lists, as the steps from `first_step` on."""
    X, labels, length = read_only(X), read_only(labels), 1 + _VALUES_PER_CALL // (book.panels.size + 100)
    for done in range(0, len(order), length):
        _teach(book, rule, X, labels, order[done : done + length], first_step + done)


@kernel
def _teach(book: Codebook, rule: Rule, X: Array, labels: Array, order: Array, first_step: int) -> None:
    for t in range(len(order)):
        coming = at(order, minimum(t + _ROWS_AHEAD, len(order) - 1))
        prefetch_row(X, coming * X.shape[1], X.shape[1])
        prefetch(labels, coming)
        present(book, X, at(order, t))
        rule.learn(book, at(labels, at(order, t)), first_step + t)
