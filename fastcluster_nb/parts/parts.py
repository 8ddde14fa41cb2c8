"""What can be done with a data set in parts, wherever they are."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.placement import take_rows, to_host

from ..validation import check_same_length, densified


class Parts(ABC):
    """A value for each stretch of rows: at first the rows themselves, then whatever is computed from them.

    Mapping is lazy, and is done again each time a result is asked for, unless it is `held`. A function that is mapped
    must depend on its arguments alone, since Dask may run it twice or in another process.
    """

    is_local: ClassVar[bool]
    """Whether the parts pass through this process, one after another."""

    example: Any
    """A row in the container and type of the rows, to check columns on. Its values mean nothing."""

    source: Any
    """What the user passed."""

    @property
    @abstractmethod
    def sizes(self) -> Array:
        """How many rows each part has. Dask may have to count them."""

    @property
    def has_cluster(self) -> bool:
        """Whether workers hold the values, so that what is kept for each part is not this process's to bear."""
        return False

    @property
    def starts(self) -> Array:
        return np.asarray(self.sizes.cumsum() - self.sizes)

    @property
    def shape(self) -> tuple[int, ...]:
        return int(self.sizes.sum()), *self.example.shape[1:]

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self.example.dtype
        return dtype

    @abstractmethod
    def mapped(self, function: Callable[..., Any], *others: Self) -> Self:
        """`function(value, *the others' values)` for each part."""

    @abstractmethod
    def only(self, indices: Iterable[int]) -> Self:
        """Some of the parts."""

    @abstractmethod
    def given(self, values: Sequence[Any]) -> Self:
        """A value of the caller's for each part."""

    @abstractmethod
    def beside(self, values: Any) -> Self:
        """An array with an entry per row, cut as these parts are."""

    @abstractmethod
    def held(self) -> Self:
        """These values, computed once and kept in memory. They should be small beside the rows."""

    def settled(self) -> Self:
        """Rows that are about to be read many times: a cluster holds them, and one machine reads them again."""
        return self

    def spooled(self) -> Self:
        """As `settled`, for arrays that cost far more to make than to read: one machine writes them to a file."""
        return self.settled().balanced()

    def balanced(self) -> Self:
        """Settled rows, spread evenly over a cluster, since every pass waits for the worker that has the most."""
        return self

    def slots(self, make: Callable[[], Any]) -> Self:
        """A new object that stays with each part, for mapped functions to keep what would spare them work."""
        return self.given([make() for _ in self.sizes])

    @abstractmethod
    def reduced(self, merge: Callable[[Any, Any], Any]) -> Any:
        """All the values, merged in row order. How they are grouped follows from their number alone."""

    @abstractmethod
    def joined(self, example: Array) -> Array:
        """Values with an entry per row as one array, with the type and columns of `example`. Dask's is lazy."""

    def gathered(self) -> list[Any]:
        """Each part's value."""
        return list(self.mapped(_in_list).reduced(operator.add))

    def asked(self, function: Callable[..., Any], owners: Array, questions: Array, *others: Self) -> tuple[Array, ...]:
        """Put each question to the part that owns it, as `function(value, *the others' values, its questions)`.

        That gives a tuple of arrays with an entry per question, and so does this, in the order of `questions`.
        """
        order = np.argsort(owners, kind="stable")
        counts = np.bincount(owners, minlength=len(self.sizes))
        shares = self.given(np.split(questions[order], counts.cumsum()[:-1]))
        answers = self.mapped(function, *others, shares).only(np.flatnonzero(counts)).gathered()
        columns = tuple(np.concatenate(column) for column in zip(*answers, strict=True))
        return columns if (order[1:] > order[:-1]).all() else tuple(column[np.argsort(order)] for column in columns)

    def take(self, rows: Array, axis: int = 0) -> Array:
        """Some entries of values that have one per row, as a dense array on the host."""
        owners = self.sizes.cumsum().searchsorted(rows, side="right")
        return self.asked(_entries, owners, rows - self.starts[owners])[0]

    def without_empty(self) -> Self:
        if not self.sizes.any():
            raise ValueError(f"X needs at least one row, got shape {self.shape}.")
        return self.only(np.flatnonzero(self.sizes))

    def check_length(self, n: int) -> None:
        """Of something that should have an entry per row."""
        check_same_length(self.shape[0], n)


def _in_list(value: Any) -> list[Any]:
    return [value]


def _entries(values: Any, rows: Array) -> tuple[Array]:
    return (np.asarray(densified(to_host(take_rows(values, rows)))),)
