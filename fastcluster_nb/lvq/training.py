"""Training: the methods, their rates, and the passes over the rows. The rules themselves are kernels."""

import math
from typing import NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.inputs import squarable
from fastcluster_kernels.lvq import Codebook, Glvq, Lvq1, Lvq3, Olvq1, Rule, Schedule, teach

from ..progress import Report, silent

REACH = 1000
"""Pushes end once a prototype is this many times farther from a row than the data can be from the origin."""

_BRIEF_STEPS = 1 << 15  # Epochs shorter than this share a call, or the Python between them would dominate.


class Pace(NamedTuple):
    """The automatic rate of a method: at most `rate`, and so that a prototype's steps add up to about `travel`.

    Kohonen's rules descend on no loss, and get worse if they go on too long: more steps must be shorter ones.
    """

    rate: float
    travel: float


PACES = {
    "lvq1": Pace(0.03, 5),
    "olvq1": Pace(0.1, 2),
    "lvq2.1": Pace(0.03, 10),
    "lvq3": Pace(0.03, 10),
    "glvq": Pace(0.1, 500),
}


class TrainingState(NamedTuple):
    """All that training carries on from. Labels are class numbers."""

    prototypes: Array
    labels: Array
    rates: Array  # OLVQ1's.
    magnitude: float  # The greatest absolute value in the rows and starts so far.
    n_steps: int

    @classmethod
    def empty(cls, n_features: int) -> TrainingState:
        return cls(np.empty((0, n_features)), np.empty(0, np.int64), np.empty(0), 0.0, 0)

    def joined_by(self, prototypes: Array, labels: Array) -> TrainingState:
        return self._replace(
            prototypes=np.concatenate([self.prototypes, prototypes]),
            labels=np.concatenate([self.labels, labels]),
            rates=np.concatenate([self.rates, np.ones(len(labels))]),
            magnitude=max(self.magnitude, float(np.abs(prototypes).max())),
        )

    def codebook(self) -> Codebook:
        reach = self.prototypes.shape[1] * (REACH * self.magnitude) ** 2
        return Codebook.of(self.prototypes, self.labels, reach)


class Method(NamedTuple):
    """A rule's name and parameters. A `rate` of None is automatic."""

    name: str
    rate: float | None
    window: float
    epsilon: float
    steepness: float

    def rule(self, schedule: Schedule, rates: Array) -> Rule:
        match self.name:
            case "lvq1":
                return Lvq1(schedule)
            case "olvq1":
                return Olvq1(rates, schedule.rate)
            case "lvq2.1":
                return Lvq3(schedule, self.window, epsilon=0.0)
            case "lvq3":
                return Lvq3(schedule, self.window, self.epsilon)
        return Glvq(schedule, self.steepness)

    def falling(self, state: TrainingState, n_steps: int) -> Schedule:
        """The rates for a whole fit."""
        rate, travel = PACES[self.name]
        return Schedule(self.rate or min(rate, 2 * travel * len(state.labels) / n_steps), n_steps)

    def steady(self, state: TrainingState, n_steps: int) -> Schedule:
        """The rate for a batch of a stream: the mean of rate / (1 + t / span)², whose integral is the whole travel."""
        rate, travel = PACES[self.name]
        span, first = travel * len(state.labels) / rate, state.n_steps
        return Schedule(self.rate or rate / (1 + first / span) / (1 + (first + n_steps) / span), 0)


def train(
    state: TrainingState,
    X: Array,
    labels: Array,
    method: Method,
    schedule: Schedule,
    shuffler: np.random.Generator | None,
    *,
    max_iter: int = 1,
    tolerance: float | None = None,
    report: Report = silent,
) -> tuple[TrainingState, int]:
    """Kohonen (1990): show the rows one at a time, epoch after epoch. Returns the new state and the epochs made."""
    n, book, rates = len(X), state.codebook(), np.minimum(state.rates, schedule.rate)
    rule, prototypes, n_iter = method.rule(schedule, rates), state.prototypes, 0
    while n_iter < max_iter:
        epochs = min(max_iter - n_iter, 1 + _BRIEF_STEPS // n) if tolerance is None else 1
        order = np.tile(np.arange(n), (epochs, 1))
        if shuffler:
            shuffler.permuted(order, axis=1, out=order)
        teach(book, rule, X, labels, order.ravel(), first_step=n_iter * n)
        previous, prototypes, n_iter = prototypes, book.prototypes(), n_iter + epochs
        report("training", n_iter, max_iter)
        if tolerance is not None and np.square(prototypes - previous).sum() <= tolerance:
            break
    return state._replace(prototypes=prototypes, rates=rates, n_steps=state.n_steps + n_iter * n), n_iter


def greatest_magnitude(n_features: int, dtype: np.dtype[np.floating]) -> float:
    """The greatest value in the data for which distances to the farthest prototype still fit their types."""
    measurable = min(squarable(n_features), float(np.finfo(dtype).max) / (2 * n_features))
    return measurable / (3 * REACH * math.sqrt(n_features))  # The last push can double a distance.
