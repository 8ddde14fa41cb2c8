"""The questions of the engine's index, answered from distances that are simply listed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse import csr_array

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.density import joined, k_least, kth_least, serial, sort_runs
from fastcluster_kernels.slices import in_threads

from ..memory import BLOCK_SIZE

_WORTH_KEEPING = 1 << 23  # Distances. Up to here, a call per row would cost more than computing them.
_MOST_PAIRS = 1 << 22  # That are kept from one question to the next.
_THREADS_SHARE = 1 << 18  # The distances in a block, where each thread has its own.
_LIST_LENGTH = 16


class Listed(ABC):
    """Distances from some queries to n points. See `Index` for what each question means."""

    shape: tuple[int, int]

    @abstractmethod
    def pairs(self, radius: float, asked: Array | None = None) -> Iterator[tuple[Array, Array]]:
        """Blocks of (query, point) within a radius, for all queries or at least those where `asked` holds."""

    @abstractmethod
    def row(self, query: int) -> tuple[Array | slice, Array]:
        """The points that have a distance from a query, and those distances."""

    @abstractmethod
    def nearest(self, k: int) -> tuple[Array, Array]: ...

    @abstractmethod
    def kth_distances(self, k: int) -> Array: ...

    @abstractmethod
    def spanning_tree(self, min_samples: int, alpha: float) -> tuple[Array, Array, Array]: ...

    def __len__(self) -> int:
        return self.shape[1]

    def has_weight(self, radius: float, least: float, weights: Array | None) -> Array:
        totals = np.zeros(self.shape[0])
        for queries, points in self.pairs(radius):
            totals += np.bincount(queries, None if weights is None else weights[points], len(totals))
        return totals >= least

    def components(self, radius: float, members: Array) -> Array:
        sets = np.arange(len(self))
        for a, b in self.pairs(radius, members):
            sets = joined(sets, a, np.where(members[a] & members[b], b, a))
        return serial.number_by_first_row(np.where(members, sets, -1))

    def least_labels(self, radius: float, labels: Array, asked: Array | None = None) -> Array:
        none = len(self)
        found, labels = np.full(self.shape[0], none), np.where(labels < 0, none, labels)
        if asked is None:
            for queries, points in self.pairs(radius):
                np.minimum.at(found, queries, labels[points])
        else:  # Among the points themselves a label goes out along its own row, which a one-sided graph needs.
            for points, queries in self.pairs(radius, labels < none):
                np.minimum.at(found, queries, labels[points])
        return np.where(found == none, -1, found)

    def hierarchy(self, min_samples: int, alpha: float) -> tuple[Array, serial.Merges]:
        cores, pairs, weights = self.spanning_tree(min_samples, alpha)
        return cores, serial.single_linkage(len(self), pairs, weights)

    def reachability(self, min_samples: int, max_eps: float) -> tuple[Array, Array, Array, Array]:
        n, cores = len(self), self.kth_distances(min_samples)
        cores = np.where(cores > max_eps, np.inf, cores.round(15))
        ordering, reachability, predecessors = np.empty(n, np.intp), np.full(n, np.inf), np.full(n, -1, np.intp)
        waiting, everyone = np.ones(n, bool), np.arange(n)
        offers = np.full(n, np.finfo(np.float64).max)  # Unreached points come before processed ones.
        for turn in range(n):
            ordering[turn] = point = int(offers.argmin())
            waiting[point], offers[point] = False, np.inf
            if cores[point] < np.inf:
                others, distances = self.row(point)
                values = np.maximum(distances, cores[point]).round(15)
                better = waiting[others] & (distances <= max_eps) & (values < reachability[others])
                reached = everyone[others][better]
                reachability[reached] = offers[reached] = values[better]
                predecessors[reached] = point
        return ordering, cores, reachability, predecessors


class Blocks(Listed):
    """Every distance, fetched or computed a block of queries at a time: on several threads at once if `shared`."""

    def __init__(
        self,
        distances: Callable[[Array], Array],
        shape: tuple[int, int],
        n_features: int = 0,
        *,
        stored: bool = False,
        shared: bool = False,
    ) -> None:
        self._distances, self.shape, self._width, self._shared = distances, shape, max(shape[1], n_features), shared
        self._near: tuple[float, Array, Array] | None = None
        if not stored and shape[0] * shape[1] <= _WORTH_KEEPING:
            whole = np.empty(shape)
            list(self._over_blocks(whole.__setitem__))
            self._distances, self._width, self._shared = whole.__getitem__, shape[1], True

    def blocks(self, queries: Array | None = None) -> Iterator[tuple[Array, Array]]:
        return ((some, self._block(some)) for some in self._split(queries, BLOCK_SIZE))

    def _over_blocks[Result](
        self, work: Callable[[Array, Array], Result], queries: Array | None = None
    ) -> Iterator[Result]:
        """`work` of the queries and distances of each block, in order."""
        parts = self._split(queries, _THREADS_SHARE if self._shared else BLOCK_SIZE)
        step = 64 if self._shared else 1
        for first in range(0, len(parts), step):
            batch = parts[first : first + step]
            yield from in_threads(
                lambda some: work(some, self._block(some)), batch, 10 * self._width * sum(map(len, batch))
            )

    def _split(self, queries: Array | None, size: int) -> list[Array]:
        queries, height = np.arange(self.shape[0]) if queries is None else queries, max(1, size // self._width)
        return [queries[first : first + height] for first in range(0, len(queries), height)]

    def _block(self, some: Array) -> Array:
        return np.ascontiguousarray(self._distances(some), np.float64)

    def pairs(self, radius: float, asked: Array | None = None) -> Iterator[tuple[Array, Array]]:
        """DBSCAN asks three times, so the first answer is kept if it is small."""

        def near(some: Array, block: Array) -> tuple[Array, Array]:
            places = np.flatnonzero(block <= radius)
            rows = places // len(self)
            return some[rows], places - rows * len(self)

        if self._near and self._near[0] == radius:
            yield self._near[1:]
            return
        kept, count = [], 0
        for found in self._over_blocks(near, None if asked is None else np.flatnonzero(asked)):
            count += len(found[0])
            if count <= _MOST_PAIRS:
                kept.append(found)
            yield found
        if asked is None and count <= _MOST_PAIRS:
            self._near = radius, np.concatenate([a for a, _ in kept]), np.concatenate([b for _, b in kept])

    def row(self, query: int) -> tuple[Array | slice, Array]:
        return slice(None), self._block(np.array([query]))[0]

    def nearest(self, k: int) -> tuple[Array, Array]:
        points, distances = zip(*self._over_blocks(lambda _, block: k_least(block, k)), strict=True)
        return np.concatenate(points), np.concatenate(distances)

    def kth_distances(self, k: int) -> Array:
        return np.concatenate(list(self._over_blocks(lambda _, block: kth_least(block, k))))

    def spanning_tree(self, min_samples: int, alpha: float) -> tuple[Array, Array, Array]:
        """Edges that include the tree, by Borůvka's algorithm on short lists, whose last entries bound the rest."""
        n, k = len(self), min(_LIST_LENGTH, len(self))
        cores, targets, offers = np.empty(n), np.empty((n, k), np.int64), np.empty((n, k))

        def begin(some: Array, block: Array) -> None:
            targets[some], offers[some] = k_least(block, k)
            cores[some] = offers[some, min_samples - 1] if min_samples <= k else kth_least(block, min_samples)

        def refill(some: Array, block: Array) -> None:
            block = np.maximum(block if alpha == 1 else block / alpha, cores)
            block[sets[some, None] == sets] = np.inf
            targets[some], found = k_least(block, k)
            offers[some] = np.maximum(found, cores[some, None])
            floors[some] = offers[some, -1]

        def lightest() -> tuple[Array, Array]:
            offers[sets[targets] == sets[:, None]] = np.inf
            np.minimum.at(best := np.full(n, np.inf), sets, own := offers.min(axis=1))
            return own, best[sets]

        list(self._over_blocks(begin))
        offers = np.maximum(offers / alpha, cores[:, None])
        floors, offers = offers[:, -1].copy(), np.maximum(offers, cores[targets])
        sets, pairs, weights = np.arange(n), [], []
        while True:
            seeking = sets != np.bincount(sets).argmax()
            for share in (8, 1):  # A few go first, so that the rest have a good bound.
                list(self._over_blocks(refill, np.flatnonzero(seeking & (floors < lightest()[1]))[::share]))
            own, best = lightest()
            rows = np.flatnonzero(seeking & (own == best) & (own < np.inf))
            rows = rows[np.unique(sets[rows], return_index=True)[1]]
            others = targets[rows, offers[rows].argmin(axis=1)]
            pairs.append(np.column_stack([rows, others]))
            weights.append(own[rows])
            if not len(rows):
                return cores, np.concatenate(pairs), np.concatenate(weights)
            sets = joined(sets, rows, others)


class Graph(Listed):
    """The stored entries of a sparse matrix. Other pairs are infinitely far apart."""

    def __init__(self, matrix: Matrix, *, to_itself: bool) -> None:
        entries, self.shape = csr_array(matrix, dtype=np.float64, copy=True), matrix.shape
        entries.sum_duplicates()
        starts, points, distances = entries.indptr.astype(np.int64), entries.indices.astype(np.int64), entries.data
        everyone = np.arange(self.shape[0])
        if to_itself:  # A point is its own neighbour, whether or not that is stored.
            is_missing = np.ones(len(self), bool)
            is_missing[points[points == everyone.repeat(np.diff(starts))]] = False
            places = starts[:-1][is_missing]
            points, distances = np.insert(points, places, everyone[is_missing]), np.insert(distances, places, 0)
            starts[1:] += is_missing.cumsum()
        self._starts, self._points, self._distances = starts, points, distances
        self._queries = everyone.repeat(np.diff(starts))

    def pairs(self, radius: float, asked: Array | None = None) -> Iterator[tuple[Array, Array]]:
        near = self._distances <= radius
        yield self._queries[near], self._points[near]

    def row(self, query: int) -> tuple[Array | slice, Array]:
        entries = slice(self._starts[query], self._starts[query + 1])
        return self._points[entries], self._distances[entries]

    def nearest(self, k: int) -> tuple[Array, Array]:
        return self._at_places(np.arange(k))

    def kth_distances(self, k: int) -> Array:
        return self._at_places(np.array([k - 1]))[1].ravel()

    def spanning_tree(self, min_samples: int, alpha: float) -> tuple[Array, Array, Array]:
        """All the edges, for Kruskal's algorithm to choose from."""
        cores = self.kth_distances(min_samples)
        weights = np.maximum(self._distances / alpha, np.maximum(cores[self._queries], cores[self._points]))
        return cores, np.column_stack([self._queries, self._points]), weights

    def _at_places(self, places: Array) -> tuple[Array, Array]:
        sort_runs(self._starts, self._distances, self._points)
        entries = self._starts[:-1, None] + places
        entries[entries >= self._starts[1:, None]] = -1
        return np.append(self._points, 0)[entries], np.append(self._distances, np.inf)[entries]
