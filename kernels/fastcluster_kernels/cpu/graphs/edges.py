"""The two ways to store a graph. An edge is a flat offset into `weights`, and a weight of 0 is no edge."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...config import config_context
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed, items_of
from ..simd import allocate, at, fma, load, load_first, minimum, splat, store, total
from ..slices import gathered
from .blocks import STRIP, combine
from .groups import Groups

_TASK_ROWS = 256


class SparseEdges(NamedTuple):
    """Compressed rows, with 64-bit starts and 32-bit targets."""

    weights: Array
    targets: Array
    starts: Array

    @inline
    def first_edge(self, vertex: int) -> int:
        return int(at(self.starts, vertex))

    @inline
    def far_end(self, vertex: int, edge: int) -> int:
        return int(at(self.targets, edge))

    def contracted(self, groups: Groups) -> SparseEdges:
        """Each task writes its groups' edges where there is room for all of their members'. Then the gaps close."""
        n, edges_before = groups.n_groups, np.append(0, gathered(np.diff(self.starts), groups.members).cumsum())
        rooms, size = edges_before[groups.starts[:-1:_TASK_ROWS]], edges_before[-1]
        out = SparseEdges(np.empty(size), np.empty(size, np.int32), np.zeros(n + 1, np.int64))
        with config_context(n_threads=min(pool.allowed_threads(), 1 + int(size) // (2 * n + 1))):  # Each has scratch.
            pool.run(_contract_sparse, len(rooms), 20 * size, self, groups, rooms, out)
        _close_gaps(rooms, out)
        for values in (out.weights, out.targets):
            values.resize(out.starts[-1], refcheck=False)
        return out

    def product(self, diagonal: Array, x: Array, steps: Array, b: Array, out: Array) -> None:
        """`Graph.relax`. With no steps it is `Graph.residual`, and with no b either, `Graph.times`."""
        cost = (len(self.weights) + 2 * len(x)) * x.shape[1] / 2
        pool.run(_sparse_product, pool.blocks(len(x), _TASK_ROWS), cost, self, diagonal, x, steps, b, out)


class DenseEdges(NamedTuple):
    weights: Array

    @inline
    def first_edge(self, vertex: int) -> int:
        return vertex * len(self.weights)

    @inline
    def far_end(self, vertex: int, edge: int) -> int:
        return edge - vertex * len(self.weights)

    def contracted(self, groups: Groups) -> DenseEdges:
        out = np.zeros((groups.n_groups, groups.n_groups))
        pool.run(_contract_dense, len(out), 2 * self.weights.size, self.weights, groups, out)
        return DenseEdges(out)

    def product(self, diagonal: Array, x: Array, steps: Array, b: Array, out: Array) -> None:
        combine(self.weights[None], x, out[None])
        np.subtract(diagonal[:, None] * x, out, out=out)
        if len(b):
            np.subtract(b, out, out=out)
        if len(steps):
            np.add(x, steps[:, None] * out, out=out)


Edges = SparseEdges | DenseEdges


@kernel
def sum_weights(tickets: Array, edges: Edges, n_tasks: int, degrees: Array) -> None:
    n = len(degrees)
    for task in claimed(tickets):
        for i in range(task * n // n_tasks, (task + 1) * n // n_tasks):
            sums, end = splat(0.0, STRIP), edges.first_edge(i + 1)
            for edge in range(edges.first_edge(i), end, STRIP):
                sums += load_first(edges.weights, edge, STRIP, end - edge)
            degrees[i] = total(sums)


@kernel
def _sparse_product(
    tickets: Array, edges: SparseEdges, diagonal: Array, x: Array, steps: Array, b: Array, out: Array
) -> None:
    n, width = x.shape
    for task in claimed(tickets):
        for i in items_of(task, _TASK_ROWS, n):
            for j in range(0, width, 2 * STRIP):  # Two strips at a time, or the last one twice.
                k, left, right = minimum(j + STRIP, width - STRIP), splat(0.0, STRIP), splat(0.0, STRIP)
                for edge in range(edges.first_edge(i), edges.first_edge(i + 1)):
                    weight, other = at(edges.weights, edge), edges.far_end(i, edge)
                    left = fma(load(x, (other, j), STRIP), weight, left)
                    right = fma(load(x, (other, k), STRIP), weight, right)
                for column, pull in ((j, left), (k, right)):
                    own = load(x, (i, column), STRIP)
                    image = own * at(diagonal, i) - pull
                    image = load(b, (i, column), STRIP) - image if len(b) else image
                    store(out, (i, column), fma(image, at(steps, i), own) if len(steps) else image)


@kernel
def _contract_sparse(tickets: Array, edges: SparseEdges, groups: Groups, rooms: Array, out: SparseEdges) -> None:
    """Writes where each group's edges end. The first group of a task begins at its place in `rooms`."""
    n = len(out.starts) - 1
    latest = allocate(np.int64, (n,))  # The last new edge that led to each group.
    for g in range(n):
        latest[g] = -1
    for task in claimed(tickets):
        end = at(rooms, task)
        for g in items_of(task, _TASK_ROWS, n):
            begin = end
            for place in range(at(groups.starts, g), at(groups.starts, g + 1)):
                i = at(groups.members, place)
                for edge in range(edges.first_edge(i), edges.first_edge(i + 1)):
                    other, weight = at(groups.labels, edges.far_end(i, edge)), at(edges.weights, edge)
                    if other < 0 or other == g:
                        continue
                    if begin <= at(latest, other) < end:
                        out.weights[at(latest, other)] += weight
                    else:
                        latest[other], out.targets[end], out.weights[end] = end, other, weight
                        end += 1
            out.starts[g + 1] = end


@kernel
def _close_gaps(rooms: Array, out: SparseEdges) -> None:
    weights, targets, starts = out
    for task in range(len(rooms)):
        first = end = at(starts, task * _TASK_ROWS)
        gap = at(rooms, task) - first
        for g in items_of(task, _TASK_ROWS, len(starts) - 1):
            starts[g + 1] = end = at(starts, g + 1) - gap
        for edge in range(first, end if gap else first):
            weights[edge], targets[edge] = at(weights, edge + gap), at(targets, edge + gap)


@kernel
def _contract_dense(tickets: Array, weights: Array, groups: Groups, out: Array) -> None:
    n = len(weights)
    sums = allocate(np.float64, (n + STRIP,))
    for g in claimed(tickets):
        for place in range(groups.starts[g], groups.starts[g + 1]):
            for j in range(0, n, STRIP):
                row = load_first(weights, (at(groups.members, place), j), STRIP, n - j)
                store(sums, j, row + load(sums, j, STRIP) if place > groups.starts[g] else row)
        for j in range(n):
            if at(groups.labels, j) >= 0:
                out[g, at(groups.labels, j)] += sums[j]
        out[g, g] = 0
