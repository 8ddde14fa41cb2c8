"""The questions of the engine's index, answered from distances that are simply listed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.density import kth_least, serial

BLOCK_SIZE = 1 << 20
"""The distances computed at a time."""

_WORTH_KEEPING = 1 << 23  # Distances. Up to here, a call per row would cost more than computing them.


class Listed(ABC):
    """Distances from some queries to n points. See `Index` for what each question means."""

    shape: tuple[int, int]

    @abstractmethod
    def pairs(self, radius: float, queries: Array) -> Iterator[tuple[Array, Array]]:
        """Blocks of (query, point) within a radius."""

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
        for queries, points in self.pairs(radius, np.arange(len(totals))):
            totals += np.bincount(queries, None if weights is None else weights[points], len(totals))
        return totals >= least

    def components(self, radius: float, members: Array) -> Array:
        sets = np.arange(len(self))
        for a, b in self.pairs(radius, np.flatnonzero(members)):
            new = members[b] & (sets[a] != sets[b])
            sets = _joined(sets, a[new], b[new])
        return serial.number_by_first_row(np.where(members, sets, -1))

    def least_labels(self, radius: float, labels: Array, asked: Array | None = None) -> Array:
        none = len(self)
        found, labels = np.full(self.shape[0], none), np.where(labels < 0, none, labels)
        if asked is None:
            for queries, points in self.pairs(radius, np.arange(len(found))):
                np.minimum.at(found, queries, labels[points])
        else:  # Among the points themselves a label goes out along its own row, which a one-sided graph needs.
            for points, queries in self.pairs(radius, np.flatnonzero(labels < none)):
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
    """Every distance, fetched or computed a block of queries at a time."""

    def __init__(
        self, distances: Callable[[Array], Array], shape: tuple[int, int], n_features: int = 0, *, stored: bool = False
    ) -> None:
        self._distances, self.shape = distances, shape
        self._height = max(1, BLOCK_SIZE // max(shape[1], n_features))
        if not stored and shape[0] * shape[1] <= _WORTH_KEEPING:
            self._distances = np.vstack([block for _, block in self.blocks()]).__getitem__

    def blocks(self, queries: Array | None = None) -> Iterator[tuple[Array, Array]]:
        queries = np.arange(self.shape[0]) if queries is None else queries
        for first in range(0, len(queries), self._height):
            some = queries[first : first + self._height]
            yield some, np.ascontiguousarray(self._distances(some), np.float64)

    def pairs(self, radius: float, queries: Array) -> Iterator[tuple[Array, Array]]:
        for some, block in self.blocks(queries):
            rows, points = np.divmod(np.flatnonzero(block <= radius), len(self))
            yield some[rows], points

    def row(self, query: int) -> tuple[Array | slice, Array]:
        return slice(None), np.asarray(self._distances(np.array([query]))[0], np.float64)

    def nearest(self, k: int) -> tuple[Array, Array]:
        points, distances = np.empty((self.shape[0], k), np.intp), np.empty((self.shape[0], k))
        for some, block in self.blocks():
            rows, near = np.divmod(np.flatnonzero(block <= kth_least(block, k)[:, None]), len(self))
            firsts = rows.searchsorted(np.arange(len(some)))
            points[some] = near[np.lexsort((block[rows, near], rows))[firsts[:, None] + np.arange(k)]]
            distances[some] = np.take_along_axis(block, points[some], axis=1)
        return points, distances

    def kth_distances(self, k: int) -> Array:
        return np.concatenate([kth_least(block, k) for _, block in self.blocks()])

    def spanning_tree(self, min_samples: int, alpha: float) -> tuple[Array, Array, Array]:
        """Edges that include the tree, by Borůvka's algorithm. A row's last offer bounds its next from below."""
        n, cores = len(self), self.kth_distances(min_samples)
        sets, targets, offers, pairs, weights = np.arange(n), np.arange(n), cores.copy(), [], []
        while True:
            best, holds = np.full(n, np.inf), sets[targets] != sets
            np.minimum.at(best, sets[holds], offers[holds])
            seeking = sets != np.bincount(sets).argmax()
            for some, block in self.blocks(np.flatnonzero(seeking & (offers < best[sets]))):
                block = np.maximum(block if alpha == 1 else block / alpha, cores)
                block[sets[some, None] == sets] = np.inf
                targets[some] = block.argmin(axis=1)
                offers[some] = np.maximum(block[np.arange(len(some)), targets[some]], cores[some])
            rows = np.flatnonzero(seeking & (sets[targets] != sets) & (offers < np.inf))
            rows = rows[np.argsort(offers[rows], kind="stable")]
            rows = rows[np.unique(sets[rows], return_index=True)[1]]
            pairs.append(np.column_stack([rows, targets[rows]]))
            weights.append(offers[rows])
            if not len(rows):
                return cores, np.concatenate(pairs), np.concatenate(weights)
            sets = _joined(sets, rows, targets[rows])


def _joined(sets: Array, a: Array, b: Array) -> Array:
    links = coo_array((np.ones(len(a), bool), (sets[a], sets[b])), (len(sets), len(sets)))
    return np.asarray(connected_components(links, directed=False)[1][sets])


class Graph(Listed):
    """The stored entries of a sparse matrix. Other pairs are infinitely far apart."""

    def __init__(self, matrix: Matrix, *, to_itself: bool) -> None:
        entries, self.shape = coo_array(matrix, dtype=np.float64, copy=True), matrix.shape
        entries.sum_duplicates()
        (queries, points), distances = entries.coords, entries.data
        if to_itself:  # A point is its own neighbour, whether or not that is stored.
            missing = np.setdiff1d(np.arange(len(self)), queries[queries == points])
            queries, points = np.append(queries, missing), np.append(points, missing)
            distances = np.append(distances, np.zeros(len(missing)))
        order = np.lexsort((points, distances, queries))
        self._queries, self._points, self._distances = queries[order], points[order], distances[order]
        self._starts = self._queries.searchsorted(np.arange(self.shape[0] + 1))

    def pairs(self, radius: float, queries: Array) -> Iterator[tuple[Array, Array]]:
        near = (self._distances <= radius) & np.isin(self._queries, queries, kind="table")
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
        entries = self._starts[:-1, None] + places
        entries[entries >= self._starts[1:, None]] = -1
        return np.append(self._points, 0)[entries], np.append(self._distances, np.inf)[entries]
