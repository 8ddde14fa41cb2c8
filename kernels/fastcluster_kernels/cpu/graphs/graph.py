"""An undirected graph, and the passes that can be asked of it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Array, Matrix
from ...config import config_context
from .. import pool
from .adjacency import maximum_adjacency, pair_off
from .edges import DenseEdges, Edges, SparseEdges, sum_weights
from .groups import Groups
from .searches import aggregate, breadth_first


class Graph:
    """Its weights are float64, symmetric and not negative, and no edge joins a vertex to itself."""

    def __init__(self, edges: Edges) -> None:
        self.edges = edges

    @classmethod
    def of(cls, matrix: Matrix) -> Graph:
        """From a C-contiguous array or a CSR matrix, whose weights it shares."""
        if isinstance(matrix, np.ndarray):
            return cls(DenseEdges(matrix))
        return cls(
            SparseEdges(matrix.data, matrix.indices.astype(np.int32, copy=False), matrix.indptr.astype(np.int64))
        )

    def __len__(self) -> int:
        return len(self.edges.starts) - 1 if isinstance(self.edges, SparseEdges) else len(self.edges.weights)

    @property
    def size(self) -> int:
        """How many weights are stored."""
        return self.edges.weights.size

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.edges, SparseEdges)

    @cached_property
    def degrees(self) -> Array:
        degrees, n_tasks = np.empty(len(self)), self.size // 65536 + 1
        pool.run(sum_weights, n_tasks, self.size + 10 * len(self), self.edges, n_tasks, degrees)
        return degrees

    def to_array(self) -> Array:
        """All n × n weights, which may be the graph's own."""
        if isinstance(self.edges, DenseEdges):
            return self.edges.weights
        (weights, targets, starts), n = self.edges, len(self)
        return np.bincount(np.arange(0, n * n, n).repeat(np.diff(starts)) + targets, weights, n * n).reshape(n, n)

    def contracted(self, groups: Groups) -> Graph:
        """A vertex for each group. Edges between two groups add up, and all others go."""
        return Graph(self.edges.contracted(groups))

    def times(self, diagonal: Array, x: Array, out: Array) -> None:
        """Write A x, where A is the diagonal less the weights: with the degrees there, the Laplacian."""
        self.edges.product(diagonal, x, np.empty(0), np.empty((0, 0)), out)

    def residual(self, diagonal: Array, x: Array, b: Array, out: Array) -> None:
        """Write b − A x, with A as in `times`."""
        self.edges.product(diagonal, x, np.empty(0), b, out)

    def relax(self, diagonal: Array, x: Array, steps: Array, b: Array, out: Array) -> None:
        """Write x + steps × (b − A x), with A as in `times`."""
        self.edges.product(diagonal, x, steps, b, out)

    def components(self, faint: Array) -> tuple[Array, Array]:
        """Each vertex's component, numbered by first vertex, and a breadth-first order.

        Edges that weigh at most `faint` at both ends do not count.
        """
        labels, order = np.full(len(self), -1, np.int32), np.empty(len(self), np.int32)
        self._in_turn(breadth_first, len(self), faint, labels, order)
        return labels, order

    def aggregates(self) -> Groups:
        """Small groups of strongly joined vertices."""
        labels = np.full(len(self), -1, np.int32)
        self._in_turn(aggregate, 2 * len(self), labels)
        return Groups.of(labels)

    def inseparable(self, bound: float) -> Groups:
        """Fewer groups than vertices, whose contraction keeps a minimum cut if that is below the bound.

        The graph must be connected, with no degree below the bound.
        """
        sets = np.arange(len(self), dtype=np.int32)
        self._in_turn(pair_off, len(self), self.degrees, sets)
        self._in_turn(maximum_adjacency, len(self), self.degrees, bound, sets)
        while not np.array_equal(above := sets[sets], sets):
            sets = above
        return Groups.of((np.cumsum(sets == np.arange(len(self))) - 1)[sets])

    def _in_turn(self, kernel: Callable[..., Any], n_turns: int, *args: Any) -> None:
        with config_context(n_threads=1):
            pool.run(kernel, n_turns, (20 if self.is_sparse else 4) * self.size, self.edges, *args)
