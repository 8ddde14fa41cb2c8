"""A set of medoids among some points, and what changing it would do to the sum of distances."""

from abc import ABC, abstractmethod

import numpy as np

from .arrays import Array

NO_GAIN = 1 - 2.0**-40
"""A loss above this share of a swap's gain cancels it. Less could be rounding, and swaps could go in circles."""


class Medoids(ABC):
    """Up to k medoids, each in a *slot*. A backend scores candidates, and keeps each point's two nearest medoids."""

    shortest_call: int
    """The candidates that are worth a call."""

    def __init__(self, n: int, k: int) -> None:
        self._n, self._slots, self._count, self._reach = n, np.zeros(k, np.uint32), 0, 0.0

    def __len__(self) -> int:
        return self._n

    @property
    def rows(self) -> Array:
        """The medoid in each slot that is in use."""
        return self._slots[: self._count].astype(np.intp)

    @property
    @abstractmethod
    def labels(self) -> Array:
        """The slot of a medoid that is nearest to each point: after `reset`, the lowest."""

    @property
    @abstractmethod
    def distances(self) -> Array:
        """From each point to its nearest medoid."""

    def reset(self, rows: Array) -> None:
        """Start again from these medoids, which may be fewer than k."""
        self._slots[: len(rows)], self._count = rows, len(rows)
        self._serve(-1)

    def put(self, slot: int, row: int) -> None:
        """Replace the medoid in a slot, or fill the next one."""
        self._slots[slot], self._count = row, max(self._count, int(slot) + 1)
        self._serve(int(slot))

    def swap_eagerly(self, candidates: Array) -> int | None:
        """Swap in the first candidate that lowers the cost, and perhaps go on so. Returns the place of the last."""
        done = 0
        while done < len(candidates):  # A call looks a few times as far as recent ones had to.
            some = candidates[done : done + int(max(self.shortest_call, 4 * self._reach, 2 * done))]
            changes, slots = self._score(some, self._count, 0.0, eager=True)
            if changes[place := int((changes < 0).argmax())] < 0:
                self._reach += (done + place - self._reach) / 4
                self.put(int(slots[place]), some[place])
                return done + place
            done += len(some)
        return None

    # In the next three, values that are not the least, or are above `bar`, may be only lower bounds.

    def swaps(self, candidates: Array) -> tuple[Array, Array]:
        """How each candidate's best swap changes the cost, with a bar of 0, and the slot of that swap."""
        return self._score(candidates, self._count, 0.0)

    def additions(self, candidates: Array, bar: float = 0.0) -> Array:
        """How each candidate changes the cost as one more medoid."""
        return self._score(candidates, 0, bar)[0]

    @abstractmethod
    def totals(self, members: Array | None = None) -> Array:
        """Each member's sum of distances from all the members. Those of all the points, the default, may be bounds."""

    def totals_within(self, members: Array, sizes: Array) -> Array:
        """As `totals`, within each run of the members. The runs have these sizes."""
        runs = np.split(members, sizes.cumsum()[:-1])
        return np.concatenate([self.totals(run) if len(run) > 1 else np.zeros(len(run)) for run in runs])

    @abstractmethod
    def _score(self, candidates: Array, n_slots: int, bar: float, *, eager: bool = False) -> tuple[Array, Array]:
        """Each candidate's change and slot. With no slots it is added. `eager` needs none after the first gain."""

    @abstractmethod
    def _serve(self, slot: int) -> None:
        """Take in the medoid that is new in a slot, or with −1 all of them."""
