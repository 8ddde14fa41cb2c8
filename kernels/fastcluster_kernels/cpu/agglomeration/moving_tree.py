"""A kd-tree whose centroids move and vanish as they merge, searched for one cluster at a time."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..neighbours.geometry import Geometry, place_row
from ..neighbours.tree import AXIS, BEGIN, END, LEAST, RIGHT, Tree, summarise
from ..rows import DenseRows, read_only
from ..simd import at, bits, fma, load, lowest_bit, maximum, minimum, on_stack, splat, store
from .centroids import UNKNOWN, Centroids, reach_of
from .codes import Quantised
from .rules import WARD

_LANES = 16


class MovingTree(NamedTuple):
    """Cluster a is at position a. Boxes only grow, and no cluster is lighter than its node's `lightest`.

    Under centroid and median linkage, a cluster leaves it to younger ones to find it. In many dimensions
    the newest is nearest to all, and each of its merges would send them all searching again.
    """

    clusters: Centroids
    tree: Tree
    rows: DenseRows
    origin: Array
    basis: Array
    blur: float
    lightness: Array
    lightest: Array
    counts: Array
    births: Array
    codes: Quantised

    @classmethod
    def of(cls, clusters: Centroids, geometry: Geometry, tree: Tree) -> MovingTree:
        """`clusters` are in the order of the tree."""
        lightness, counts = clusters.lightness(), tree.nodes[:, END] - tree.nodes[:, BEGIN]
        rows, lightest = DenseRows(read_only(clusters.centres), np.empty(0)), -summarise(tree, -lightness, LEAST)
        blur, padded = 2 * geometry.blur * len(tree.columns) ** 0.5, np.append(lightness, np.ones(_LANES))
        sketch, births = (geometry.origin, geometry.basis, float(blur)), np.zeros(len(lightness), np.int64)
        return cls(
            clusters,
            tree,
            rows,
            *sketch,
            padded,
            lightest,
            counts,
            births,
            Quantised.of(clusters.centres, geometry.origin),
        )

    @inline
    def join(self, a: int, b: int) -> None:
        columns, _, nodes, boxes = self.tree
        self.clusters.absorb(a, b)
        if self.clusters.method == WARD:
            self.lightness[a] = 0.5 / self.clusters.sizes[a]
        else:
            self.births[a] = 1 + len(self.births) - self.counts[0]
        self.codes.encode_row(self.clusters.centres, a)
        place_row(self.rows, a, self.origin, self.basis, columns, a)
        columns[0, b], node = np.nan, 0
        while node >= 0:
            self.counts[node] -= 1
            node = _child_with(nodes, node, b)
        node = 0
        while node >= 0:
            for j in range(len(columns)):
                boxes[node, j, 0] = minimum(at(boxes, (node, j, 0)), at(columns, (j, a)))
                boxes[node, j, 1] = maximum(at(boxes, (node, j, 1)), at(columns, (j, a)))
            node = _child_with(nodes, node, a)

    @inline
    def best_partner(self, a: int) -> tuple[int, float, int]:
        (columns, _, nodes, boxes), own, d = self.tree, at(self.lightness, a), len(self.tree.columns)
        slack = self.clusters.slack_of(a) + self.blur * np.sqrt(1 + at(self.clusters.sizes, a))
        # A pair is in reach if its squared distance is at most `bound` times its lightness.
        partner, best, bound, cycles, both = UNKNOWN, np.inf, np.inf, 0, own + at(self.lightest, 0)
        stack, depth, found = on_stack(np.int64, 1, 64), 1, on_stack(np.float64, 1, _LANES)
        stack[0, 0] = 0
        self.codes.aim_at(self.clusters.centres, a)
        while depth and best > 0:
            depth -= 1
            node, squared = at(stack, depth), 0.0
            begin, end, right = at(nodes, (node, BEGIN)), at(nodes, (node, END)), at(nodes, (node, RIGHT))
            holds_own = (begin <= a) & (a < end)
            for j in range(0 if holds_own else d):
                x, side = at(columns, (j, a)), 2 * (node * d + j)
                gap = x - minimum(maximum(x, at(boxes, side)), at(boxes, side + 1))
                squared += gap * gap
            if at(self.counts, node) == 0 or squared > bound * (own + at(self.lightest, node)):
                continue
            if right:
                axis = at(nodes, (node, AXIS))
                beyond = at(columns, (axis, a)) > at(boxes, (node + 1, axis, 1))
                swap = a >= at(nodes, (right, BEGIN)) if holds_own else beyond
                stack[0, depth], stack[0, depth + 1] = node + 1 if swap else right, right if swap else node + 1
                depth += 2
                continue
            for first in range(begin, end, _LANES):
                ranks, cycles = splat(0.0, _LANES), cycles + 30 + 8 * d
                for j in range(d):
                    gaps = load(columns, (j, first), _LANES) - at(columns, (j, a))
                    ranks = fma(gaps, gaps, ranks)
                hits = bits(ranks <= (load(self.lightness, first, _LANES) + own) * bound)
                hits &= ~(-1 << minimum(end - first, _LANES))
                store(found, 0, ranks)
                while hits:
                    b, hits = first + lowest_bit(hits), hits & hits - 1
                    reach = (at(self.lightness, b) + own) * bound
                    if b == a or at(self.births, b) > at(self.births, a) or at(found, b - first) > reach:
                        continue
                    cycles += 40 + len(self.basis) // 4
                    if len(self.basis) and self.codes.is_beyond(b, reach):
                        continue
                    cost, cycles = self.clusters.cost_between(a, b), cycles + len(self.basis)
                    if cost < best:
                        partner, best, bound = b, cost, reach_of(cost, both, slack) / both
        return partner, best, cycles


@inline
def _child_with(nodes: Array, node: int, position: int) -> int:
    """The child that holds a position, or -1 below a leaf."""
    right = at(nodes, (node, RIGHT))
    return -1 if not right else right if position >= at(nodes, (right, BEGIN)) else node + 1
