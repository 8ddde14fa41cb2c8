"""What algorithms may ask of a data set, whichever backend holds it.

Arrays the size of a model, such as centres, go in and out as NumPy. Results with an entry per row stay on the backend.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from operator import add, methodcaller
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Array, Labels
from .draws import sampled_rows
from .gaussians import Gaussians, Moments, Posterior


class Extremes(NamedTuple):
    """Of the absolute values: the least that is not zero, and the greatest (NaN if any is)."""

    least: float
    greatest: float

    def merged(self, other: Extremes) -> Extremes:
        return Extremes(min(self.least, other.least), float(np.maximum(self.greatest, other.greatest)))


class Spread(NamedTuple):
    """Of n rows, unweighted: their mean, and the sum of their squared distances from it."""

    n: int
    mean: Array
    squares: float

    def merged(self, other: Spread) -> Spread:
        """Chan, Golub and LeVeque's update, in which nothing cancels."""
        n, gap = self.n + other.n, other.mean - self.mean
        between = float(np.square(gap).sum()) * (self.n * other.n / n)
        return Spread(n, self.mean + gap * (other.n / n), self.squares + other.squares + between)


class Means(NamedTuple):
    """New centres, the sum of their squared moves, and how many clusters had no weight."""

    centres: Array
    squared_shift: float
    n_empty: int


class Steps(NamedTuple):
    """How many steps were taken, the centres that the last one assigned rows to, and the means of those rows."""

    taken: int
    centres: Array
    means: Means


class Totals(Protocol):
    """Per cluster: the weighted sum of its rows, their weight, and how many of them have any weight."""

    @property
    def weights(self) -> Array: ...

    @property
    def counts(self) -> Array: ...

    def add(self, points: Any, labels: Labels, losses: Array) -> float:
        """Add rows to the clusters that they are labelled with. Returns the weighted sum of their losses."""

    def restart(self, clusters: Array, centres: Array, weights: Array) -> None:
        """Let each of these clusters hold nothing but its centre, with a weight."""

    def means(self, previous: Array, *, on_sphere: bool) -> Means:
        """Each cluster's mean, scaled to length 1 if `on_sphere`. One that has none stays at `previous`."""

    def portable(self) -> Totals:
        """A compact copy on the host, to send to another process."""

    def merged(self, other: Any) -> Totals:
        """With the totals of other rows."""


class Assignment(Protocol):
    """Labels and cluster totals for centres that lie no farther out than the rows or the first centres."""

    @property
    def labels(self) -> Labels: ...

    @property
    def totals(self) -> Totals: ...

    def advance(self, centres: Array, *, at_most: int = 1, tolerance: float = 0.0) -> Steps:
        """Assign the rows, and average each cluster.

        This may go on from the means for `at_most` steps, until a cluster is empty or the squared shift is
        within `tolerance`.
        """

    def move(self, indices: Array, labels: Array) -> None:
        """Put some rows in other clusters, in the totals too."""


class Resumable(Assignment, Protocol):
    """The assignment of a part that does not stay in memory between passes."""

    def suspend(self) -> None:
        """Let go of the rows, and keep only what spares work in the next pass."""

    def resume(self, points: Any) -> None:
        """Go on with the same rows, prepared again."""


class Seeding(Protocol):
    """A growing set of centres, all of them rows. The first is drawn by weight alone."""

    chosen: Array

    def extend(self, uniforms: Array) -> None:
        """Add a centre for the first line of numbers in [0, 1), and perhaps for some more lines.

        Each number draws a row with a chance of weight × squared distance. Of a line's rows, the one that
        lowers the weighted sum of squared distances most is kept.
        """


class Dataset(ABC):
    """Checked rows and their weights, in one part or many: all that an iterative algorithm may rely on.

    Centres are C-contiguous float64, and of length 1 if `spherical`.
    """

    dtype: np.dtype[Any]
    spherical: bool

    def __init__(self, shape: tuple[int, ...], extremes: Extremes, *, is_weighted: bool) -> None:
        (self._n, self.n_features), self.extremes, self.is_weighted = shape, extremes, is_weighted

    def __len__(self) -> int:
        return self._n

    @abstractmethod
    def fold[Statistic](
        self, measure: Callable[..., Statistic], merge: Callable[[Statistic, Statistic], Statistic], *per_row: Array
    ) -> Statistic:
        """Merge, in row order, `measure(points, *values)` of each part and its stretch of the `per_row` arrays."""

    @abstractmethod
    def per_row(self, function: Callable[[Points], Array], dtype: DTypeLike) -> Array:
        """Join the value per row, of this type, that a function gives for each part."""

    @abstractmethod
    def take(self, indices: Array, *, weighted: bool = True) -> Points:
        """Some of the rows, with or without their weights."""

    @abstractmethod
    def dense(self, indices: Array) -> Array:
        """Some of the rows, as centres."""

    @abstractmethod
    def sample(self, k: int, random: np.random.RandomState) -> Array:
        """The numbers of k rows, drawn by their eligibility. They differ if enough rows have any."""

    @abstractmethod
    def assignment(self, centres: Array, *, passes: int) -> Assignment:
        """Start assigning rows and averaging them, from these centres on, at most `passes` times."""

    @abstractmethod
    def seeding(self, k: int, n_trials: int) -> Seeding:
        """Start choosing k centres among the rows, trying `n_trials` at a time."""

    @abstractmethod
    def moments(self, source: Gaussians | Array, anchors: Array, covariance_type: str) -> Moments:
        """Of dense rows about k anchors, shared among them by a mixture, by labels, or by an n × k matrix."""

    def total_weight(self) -> float:
        return self.fold(lambda points: float(points.weights.sum()), add) if self.is_weighted else float(self._n)

    def mean_variance(self) -> float:
        """The unweighted variance of a feature, on average."""
        return self.fold(methodcaller("spread"), Spread.merged).squares / (self._n * self.n_features)


class Points(Dataset):
    """A data set of one part, in a backend's memory. `first_row` is its place in a larger data set."""

    backend: ClassVar[str]
    first_row = 0

    def __init__(self, shape: tuple[int, ...], weights: Array, extremes: Extremes) -> None:
        super().__init__(shape, extremes, is_weighted=len(weights) > 0)
        self.given_weights = weights

    def fold[Statistic](
        self, measure: Callable[..., Statistic], merge: Callable[[Statistic, Statistic], Statistic], *per_row: Array
    ) -> Statistic:
        return measure(self, *per_row)

    def per_row(self, function: Callable[[Points], Array], dtype: DTypeLike) -> Array:
        return function(self)

    def sample(self, k: int, random: np.random.RandomState) -> Array:
        return sampled_rows(self.eligibility, k, random)

    @cached_property
    def weights(self) -> Array:
        return self.given_weights if len(self.given_weights) else np.ones(self._n)

    @cached_property
    def eligibility(self) -> Array:
        """The weights with which rows may become centres. Under cosine, a zero row never does."""
        return self.weights * self._have_directions() if self.spherical else self.weights

    @cached_property
    def origin(self) -> Array:
        """A point amid the rows. A screen's error grows with the distance from it."""
        return self._amid(self.dense(np.arange(0, self._n, self._n // 64 + 1)))

    def take(self, indices: Array, *, weighted: bool = True) -> Self:
        weights = self.given_weights[indices] if weighted and len(self.given_weights) else np.empty(0)
        taken = self._taken(indices, weights)
        taken.origin = self.origin
        return taken

    def private(self) -> Self:
        """The same rows for one thread among several, whose paths must not depend on what the others have built."""
        return self

    @staticmethod
    @abstractmethod
    def _amid(sample: Array) -> Array: ...

    @abstractmethod
    def _taken(self, indices: Array, weights: Array) -> Self: ...

    @abstractmethod
    def _have_directions(self) -> Array: ...

    @abstractmethod
    def nearest(self, centres: Array) -> Labels:
        """The nearest centre to each row."""

    @abstractmethod
    def squared_distances(self, centres: Array, labels: Labels) -> Array:
        """From each row to the centre that it is labelled with, in float64."""

    def assign(self, centres: Array) -> tuple[Labels, Array]:
        """The nearest centre to each row, and the squared distance to it."""
        labels = self.nearest(centres)
        return labels, self.squared_distances(centres, labels)

    def sum_of_squares(self, centres: Array, labels: Labels) -> float:
        """The weighted sum of those squared distances."""
        return self.weighted_sum(self.squared_distances(centres, labels))

    @abstractmethod
    def weighted_sum(self, values: Array) -> float:
        """Of a value per row."""

    @abstractmethod
    def spread(self) -> Spread: ...

    @abstractmethod
    def assignment(self, centres: Array, *, passes: int, room: int | None = None) -> Resumable:
        """`room` limits the bytes per row that are kept between passes, beyond the labels."""

    @abstractmethod
    def totals(self, k: int) -> Totals:
        """Start empty sums for k clusters, of these rows or of some that are taken from them."""

    @abstractmethod
    def posterior(self, mixture: Gaussians, probabilities: DTypeLike | None = None) -> Posterior:
        """What a mixture says of each dense row. `probabilities` is their type, if they are wanted."""
