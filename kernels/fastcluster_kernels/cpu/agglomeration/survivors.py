"""Ward, centroid and median linkage need only centroids and sizes: the passes that merge those, in linear memory."""

from collections.abc import Iterator

import numpy as np

from ...arrays import Array
from ...metrics import Metric
from .. import pool
from ..compiler import kernel
from ..neighbours.geometry import Geometry
from ..neighbours.tree import Tree
from ..pairwise import pairwise
from ..points import Points
from ..pool import claimed
from ..scan import extremes
from ..simd import at
from ..slices import gathered
from .centroids import Centroids
from .closest_pairs import merge_closest_pairs
from .journal import Journal
from .moving_tree import MovingTree
from .mutual_pairs import merge_mutual_pairs
from .partners import find_partners
from .rules import METHODS
from .triangle import Triangle

_SQUARED = Metric("sqeuclidean")
_MOST_IF_SLOW = 4096  # Centroids in a matrix: 134 MB.


class Survivors:
    """The clusters that remain. Each pass builds a tree over them, and leaves the survivors in its order."""

    def __init__(self, X: Array, method: str, journal: Journal) -> None:
        self._clusters, self._journal = Centroids.of(X, METHODS.index(method)), journal
        self._are_slow = False

    def __len__(self) -> int:
        return len(self._clusters.sizes)

    def suit_a_matrix(self) -> bool:
        """Whether their distances take 34 MB at most, or about what the centroids do, and less time than trees.

        Somewhat more will do once merging has proved slow, as it does where many clusters want the same partner.
        """
        m, d = self._clusters.centres.shape
        return self._are_slow or bool(m <= min(max(2048, 4 * d), 100 * 1.5 ** min(d, 24)))

    def worth_a_pass(self, n_searches: int) -> bool:
        """Whether so many searches would take longer one at a time than together, with a new tree built for them."""
        m, d = self._clusters.centres.shape
        one_search = min(400 * 1.5 ** min(d, 24), m * (2 + d / 8))
        return bool(n_searches * one_search > m * (150 + 20 * d) + 2e6 + (2e5 * d if d > 12 else 0))

    def find_partners(self) -> None:
        """Give every cluster its cheapest partner."""
        points, geometry, tree = self._index()
        find_partners(self._clusters, geometry.space(tree, tree, points), 1)

    def merge_mutual_pairs(self) -> int:
        """Merge the clusters that are each other's cheapest partners, and return how many merges that made."""
        (points, geometry, tree), clusters, before = self._index(), self._clusters, len(self)
        # The more features, the more clusters share a partner, and the more it costs to search for another.
        k = min(max(3, points.n_features), 8, before - 1)
        merge_mutual_pairs(clusters, find_partners(clusters, geometry.space(tree, tree, points), k), self._journal)
        self._clusters = clusters.select(tree.order.compress(gathered(clusters.sizes > 0, tree.order)))
        return before - len(self)

    def merge_closest_pairs(self, n_merges: int) -> Iterator[None]:
        """Merge the closest pair of all so many times, or until a matrix would be faster, pausing now and then."""
        geometry, tree = self._index()[1:]
        self._clusters = clusters = self._clusters.select(tree.order)
        layout = MovingTree.of(clusters, geometry, tree)
        del geometry  # It holds the centroids in their old order.
        yield from merge_closest_pairs(layout, self._journal, n_merges, self._proves_slow)
        self._clusters = clusters.select(np.flatnonzero(clusters.sizes))

    def as_matrix(self) -> tuple[Triangle, Array, Array]:
        """The height at which each pair would merge, and the clusters' names and sizes."""
        points, rests = self._points(), self._clusters.rests
        squares, errors = pairwise(points, points, _SQUARED), np.einsum("ij,ij->i", rests, rests)
        pool.run(_to_heights, len(self), 3 * squares.size, self._clusters, errors, squares)
        return Triangle.of(squares, len(self)), self._clusters.names, self._clusters.sizes

    def _proves_slow(self, cycles_a_merge: float) -> bool:
        m, d = self._journal.n_clusters, self._clusters.centres.shape[1]
        self._are_slow = m <= _MOST_IF_SLOW and cycles_a_merge > m * (20 + d / 4)
        return self._are_slow

    def _points(self) -> Points:
        return Points.of(self._clusters.centres, None, extremes(self._clusters.centres), spherical=False)

    def _index(self) -> tuple[Points, Geometry, Tree]:
        points = self._points()
        geometry = Geometry(points, _SQUARED, None, direct=False)
        return points, geometry, geometry.tree(points)


@kernel
def _to_heights(tickets: Array, clusters: Centroids, errors: Array, squares: Array) -> None:
    """From squared distances between `centres`. Where the rests could reach their 14th digit, the pair is redone."""
    for a in claimed(tickets):
        for b in range(a + 1, len(squares)):
            squared = at(squares, (a, b))
            is_good = squared * 1e-28 >= at(errors, a) + at(errors, b)
            squares[a, b] = np.sqrt(squared * clusters.factor_for(a, b) if is_good else clusters.cost_between(a, b))
