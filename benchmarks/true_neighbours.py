"""True neighbourhoods of some rows, in float64: an index shortlists, and direct differences decide."""

from functools import lru_cache, partial

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from benchmarks.datasets import Array, Indices
from benchmarks.workload import Problem

TREE_DIMENSIONS = 8  # Beyond these, brute force is quicker.


class TrueNeighbours:
    """Every row is its own neighbour. Cosine and haversine are searched by the chord between unit vectors."""

    def __init__(self, problem: Problem) -> None:
        self.metric, self.X = problem.metric, problem.X.astype(np.float64, copy=False)
        if self.metric == "cosine":
            self.X = normalize(self.X)
        elif self.metric == "haversine":
            latitude, longitude = self.X.T
            ring = np.cos(latitude)
            self.X = np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
        self.has_tree = self.X.shape[1] <= TREE_DIMENSIONS
        if self.has_tree:
            self.index = KDTree(self.X, leafsize=64, balanced_tree=False, compact_nodes=False)
        else:
            self.index = NearestNeighbors(algorithm="brute").fit(self.X)

    def distances(self, row: int, others: Indices | slice) -> Array:
        differences = self.X[others] - self.X[row]
        squares = np.einsum("ij,ij->i", differences, differences)
        if self.metric == "cosine":
            return squares / 2
        return 2 * np.arcsin(np.sqrt(squares) / 2) if self.metric == "haversine" else np.sqrt(squares)

    def nearest(self, rows: Indices, k: int) -> Array:
        """Each row's k least distances, in order."""
        search = self.index.query if self.has_tree else self.index.kneighbors
        _, shortlists = search(self.X[rows], min(k + 5, len(self.X)))
        return np.sort([self.distances(*each) for each in zip(rows, shortlists, strict=True)])[:, :k]

    def around(self, rows: Indices, radius: float) -> list[tuple[Indices, Array]]:
        """For each row, the indices and distances of all rows within the radius, and of some just beyond it."""
        chord = 1.001 * (np.sqrt(2 * radius) if self.metric == "cosine" else radius)  # An arc exceeds its chord.
        if self.has_tree:
            shortlists = map(np.array, self.index.query_ball_point(self.X[rows], chord))
        else:
            shortlists = self.index.radius_neighbors(self.X[rows], chord, return_distance=False)
        return [(others, self.distances(row, others)) for row, others in zip(rows, shortlists, strict=True)]


class AllDistances:
    """The same under any other metric of SciPy's, from every distance."""

    def __init__(self, problem: Problem) -> None:
        self.X = problem.X.astype(np.float64, copy=False)
        power = {"p": problem.options["p"]} if problem.metric == "minkowski" else {}
        self.measure = partial(cdist, metric=problem.metric.replace("manhattan", "cityblock"), **power)

    def distances(self, row: int, others: Indices | slice) -> Array:
        return self.measure(self.X[[row]], self.X[others])[0]

    def nearest(self, rows: Indices, k: int) -> Array:
        return np.sort([np.partition(self.distances(row, slice(None)), k - 1)[:k] for row in rows])

    def around(self, rows: Indices, radius: float) -> list[tuple[Indices, Array]]:
        every = (self.distances(row, slice(None)) for row in rows)
        return [(near := np.flatnonzero(each <= 1.001 * radius), each[near]) for each in every]


@lru_cache(maxsize=1)
def true_neighbours(problem: Problem) -> TrueNeighbours | AllDistances:
    return (TrueNeighbours if problem.metric in ("euclidean", "cosine", "haversine") else AllDistances)(problem)
