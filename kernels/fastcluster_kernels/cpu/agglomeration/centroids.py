"""Ward, centroid and median linkage need only centroids and sizes: the passes that merge those, in linear memory."""

from collections.abc import Iterator

import numpy as np

from ...arrays import Array
from ...metrics import Metric
from ..compiler import kernel
from ..disjoint_sets import find
from ..neighbours.geometry import Geometry
from ..neighbours.tree import Tree
from ..points import Points
from ..scan import extremes
from ..simd import at
from .closest_pairs import merge_closest_pairs
from .clusters import UNKNOWN, Clusters
from .journal import Journal
from .moving_tree import MovingTree
from .partners import find_partners
from .rules import METHODS


class Centroids:
    """The clusters that remain. Each pass builds a tree over them, and leaves the survivors in its order."""

    def __init__(self, X: Array, method: str, journal: Journal) -> None:
        self._clusters, self._journal = Clusters.of(X, METHODS.index(method)), journal

    def __len__(self) -> int:
        return len(self._clusters.sizes)

    def worth_a_pass(self, n_searches: int) -> bool:
        """Whether so many searches would take longer one at a time than together, with a new tree built for them."""
        m, d = self._clusters.centres.shape
        one_search = min(400 * 1.5 ** min(d, 24), m * (2 + d / 8))
        return bool(n_searches * one_search > m * (150 + 20 * d) + 2e6 + (2e5 * d if d > 12 else 0))

    def find_partners(self) -> Array:
        """Give every cluster its cheapest partner, and return an order that keeps neighbours together."""
        points, geometry, tree = self._index()
        find_partners(self._clusters, geometry.space(tree, tree, points))
        return tree.order

    def merge_mutual_pairs(self) -> int:
        """Merge all the clusters that are each other's cheapest partners, and return how many merges that made."""
        before, order = len(self), self.find_partners()
        _merge_mutual(self._clusters, np.arange(before), np.zeros(before, bool), self._journal)
        self._clusters = self._clusters.select(order[self._clusters.sizes[order] > 0])
        return before - len(self)

    def merge_closest_pairs(self, n_merges: int) -> Iterator[None]:
        """Merge the closest pair of all so many times, pausing now and then."""
        geometry, tree = self._index()[1:]
        self._clusters = clusters = self._clusters.select(tree.order)
        layout = MovingTree.of(clusters, geometry, tree)
        del geometry  # It holds the centroids in their old order.
        yield from merge_closest_pairs(layout, self._journal, n_merges)
        self._clusters = clusters.select(np.flatnonzero(clusters.sizes))

    def _index(self) -> tuple[Points, Geometry, Tree]:
        centres = self._clusters.centres
        points = Points.of(centres, None, extremes(centres), spherical=False)
        geometry = Geometry(points, Metric("sqeuclidean"), None, direct=False)
        return points, geometry, geometry.tree(points)


@kernel
def _merge_mutual(clusters: Clusters, parents: Array, changed: Array, journal: Journal) -> None:
    """Clusters that coincide merge too, however many they are."""
    sizes, partners, costs = clusters.sizes, clusters.partners, clusters.costs
    for i in range(len(sizes)):
        if at(partners, at(partners, i)) == i or at(costs, i) == 0:
            a, b = find(parents, i), find(parents, at(partners, i))
            if a != b:
                journal.enter_merge(clusters.method, at(clusters.names, a), at(clusters.names, b), at(costs, i))
                if at(sizes, b) > at(sizes, a):
                    a, b = b, a
                clusters.absorb(a, b)
                parents[b], changed[a], changed[b] = a, True, True
    for i in range(len(sizes)):
        if changed[i] or changed[at(partners, i)]:
            partners[i] = UNKNOWN
