"""A data set indexed for neighbourhood queries. Arguments and results go by row; positions stay inside."""

from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Array
from ...metrics import Metric
from ...reaches import gaussian_window, grid_for, padded_radius
from .. import pool
from ..points import Points
from ..selection import sort_runs
from ..serial import Merges, link_tree, number_by_first_row
from ..slices import counting, each_slice, filled, gathered, in_slices, scattered
from .all_pairs import all_pairs_for, sieve_for
from .components import components
from .gauges import rank_within, to_distances
from .geometry import Geometry
from .k_nearest import KNearest
from .many_nearest import nearest_lists
from .reachability import reachability_order
from .spaces import ScreenedSpace, Space
from .spanning_tree import spanning_tree
from .tree import ABSENT, LEAST, SUM, Tree, summarise
from .walk import NO_TAGS, walk
from .windows import Reached, Vote, WindowMean, keep_apart, sum_nodes
from .within import Collect, CountPairs, LeastLabel, Weigh, both_ways, copy_lists

_MIRRORING_PAYS = 12  # Above so many features, measuring a pair again costs more than copying it.


class Index:
    """Answers questions about the dense `points` around each of `queries`, which by default are those points.

    A radius includes its boundary, and a point is its own neighbour.
    """

    def __init__(self, points: Points, metric: Metric, queries: Points | None = None, *, direct: bool = False) -> None:
        self._points, self._metric, self._queries = points, metric, points if queries is None else queries
        self._others, self._direct = queries, direct
        self._everyone = counting(len(self._queries), np.uint32)
        self._last_subset: tuple[Array, Tree] | None = None  # DBSCAN asks about its cores twice.

    def __len__(self) -> int:
        return len(self._points)

    @cached_property
    def _geometry(self) -> Geometry:
        return Geometry(self._points, self._metric, self._others, direct=self._direct)

    @cached_property
    def _tree(self) -> Tree:
        return self._geometry.whole_tree()

    @cached_property
    def _query_tree(self) -> Tree:
        return self._tree if self._others is None else self._geometry.tree(self._others)

    @cached_property
    def _space(self) -> Space:
        return self._geometry.space(self._tree, self._query_tree, self._queries)

    def nearest(self, k: int) -> tuple[Array, Array]:
        """The row numbers of the k nearest points, nearest first, and their distances."""
        if pairs := all_pairs_for(self._points, self._queries, self._metric, k):
            return pairs.nearest(k)
        lists = nearest_lists(len(self._queries), k, kept=k, by_row=True)
        walk(self._space.for_nearest(k), lists, self._everyone)
        each_slice(lambda ids: np.right_shift(ids, 32, out=ids), lists.ids.reshape(-1))
        return lists.ids, to_distances(self._geometry.gauge, lists.keys)

    def kth_distances(self, k: int) -> Array:
        """The distance to the k-th nearest point."""
        if pairs := all_pairs_for(self._points, self._queries, self._metric, k):
            return pairs.kth_distances(k)
        lists = nearest_lists(len(self._queries), k, kept=0, by_row=True)
        walk(self._space.for_nearest(k), lists, self._everyone)
        return to_distances(self._geometry.gauge, lists.last)

    def neighbours(self, radius: float, *, sort: bool) -> tuple[Array, Array, Array]:
        """The points within a radius, as (where each query's list starts, row numbers, distances)."""
        space, rank, m = self._space, self._rank(radius), len(self._queries)
        one_way = self._queries is self._points and self._points.n_features > _MIRRORING_PAYS

        def collect(sizes: Array, positions: Array) -> Collect:
            starts = np.concatenate(([0], np.cumsum(sizes)))
            lists = Collect(
                rank, one_way, starts, np.zeros(m, np.int64), np.empty(starts[-1], np.int64), np.empty(starts[-1])
            )
            walk(space, lists, positions)
            return lists

        # A sample sizes the lists. Queries that overflow theirs are searched again, which many features make dear.
        sample = self._everyone[:: max(32, m // 512)].copy()
        counts = collect(np.zeros(m, np.int64), sample).counts[self._query_tree.order[sample]]
        size = int(min(1.5 * counts.max(), 3 * counts.mean() + self._points.n_features // 2)) + 4
        draft = collect(np.full(m, size), self._everyone)
        lists = collect(draft.counts, self._everyone[draft.counts[self._query_tree.order] > size])
        pool.run(copy_lists, pool.blocks(m, 256), 4 * len(lists.rows), draft, lists)
        lists = both_ways(lists._replace(counts=draft.counts)) if one_way else lists
        if sort:
            sort_runs(lists.starts, lists.ranks, lists.rows)
        return lists.starts, lists.rows, to_distances(self._geometry.gauge, lists.ranks)

    def has_weight(self, radius: float, least: float, weights: Array | None) -> Array:
        """Whether the points within a radius weigh at least so much; each weighs 1 by default."""
        if weights is None and self._pairs_are_rare(radius, least):
            pairs = CountPairs(self._rank(radius), np.ones(len(self), np.int64))
            walk(self._space.without_ranks(), pairs, self._everyone)
            return self._by_row(pairs.counts >= least)
        ordered = np.empty(0) if weights is None else gathered(weights, self._tree.order)
        enough = float(least) if ordered.min(initial=0) >= 0 else np.inf
        by_node = np.empty(0)
        if enough > 32 * (1 if weights is None else ordered.mean()):
            by_node = summarise(self._tree, filled(len(self), 1, float) if weights is None else ordered, SUM)
        weigh = Weigh(self._rank(radius), enough, ordered, by_node, np.empty(len(self._queries)))
        walk(self._space.without_ranks(), weigh, self._everyone)
        return self._by_row(in_slices(lambda totals: totals >= least, weigh.totals, cycles=1))

    def components(self, radius: float, members: Array) -> Array:
        """Labels for the sets of members that steps within a radius join, in the order of their first rows; else -1."""
        if not members.any():
            return np.full(len(self), -1, np.intp)
        tree = self._tree_for(members)
        space = self._space if tree is self._tree else self._geometry.space(tree, tree, self._points)
        roots = components(space.without_ranks(), self._rank(radius), gathered(members, tree.order))
        others = None if tree is self._tree else filled(len(self), ABSENT, np.int32)
        return number_by_first_row(scattered(roots, tree.order, into=others))

    def least_labels(self, radius: float, labels: Array, asked: Array | None = None) -> Array:
        """The least label within a radius of each query, or of those `asked`; else -1. Label -1 is none."""
        if asked is None and (pairs := sieve_for(self._points, self._queries, self._metric)):
            return pairs.least_labels(self._rank(radius), labels)
        found, positions = filled(len(self._queries), -1, np.int64), self._everyone
        present = in_slices(lambda some: some >= 0, labels, cycles=1)
        if asked is not None:
            positions = np.flatnonzero(gathered(asked, self._query_tree.order)).astype(np.uint32)
        if present.any() and len(positions):
            tree = self._tree_for(present)
            space = self._space if tree is self._tree else self._geometry.space(tree, self._query_tree, self._queries)
            ordered = gathered(in_slices(lambda some: some.astype(np.uint32), labels, cycles=1), tree.order)
            least = LeastLabel(self._rank(radius), ordered, summarise(tree, ordered, LEAST), found)
            walk(space.without_ranks(), least, positions)
        return found

    def spanning_tree(self, min_samples: int, alpha: float) -> tuple[Array, Array, Array]:
        """The core distances, and the minimum spanning tree under mutual reachability as (pairs, weights)."""
        cores, pairs, weights = spanning_tree(self._space, min_samples, float(alpha))
        return self._by_row(cores), gathered(self._tree.order, pairs), weights

    def hierarchy(self, min_samples: int, alpha: float) -> tuple[Array, Merges]:
        """The core distances, and the single linkage of that tree."""
        cores, pairs, weights = spanning_tree(self._space, min_samples, float(alpha))
        return self._by_row(cores), link_tree(self._tree.order, pairs, weights)

    def reachability(self, min_samples: int, max_eps: float) -> tuple[Array, Array, Array, Array] | None:
        """The ordering, core distances, reachability and predecessors of OPTICS.

        None if searching has come to cost more than taking every row of distances would.
        """
        all_rows = len(self) * (1e5 + len(self) * (8 + self._points.n_features))
        if (order := reachability_order(self._space, min_samples, float(max_eps), all_rows)) is None:
            return None
        cores, turns, values, sources = order
        ordering = self._tree.order[turns].astype(np.intp)
        reachability, predecessors = np.empty(len(self)), np.empty(len(self), np.intp)
        reachability[ordering], predecessors[ordering] = values, np.where(sources < 0, -1, self._tree.order[sources])
        return ordering, self._by_row(cores), reachability, predecessors

    def window_means(
        self, centres: Any, bandwidth: float, *, gaussian: bool, moves: int = 1
    ) -> tuple[Array, Array, Array]:
        """The mean of a flat or Gaussian window at each of some `Points`, its weight, and whether it holds a point.

        Each window may go on to its mean, up to `moves` in all: the results of one move follow those of the last.
        The index must be Euclidean and `direct`.
        """
        tree, m = self._geometry.tree(centres), len(centres)
        space, everyone = self._geometry.space(self._tree, tree, centres), np.arange(m, dtype=np.uint32)
        moves, grid, made = 1 if gaussian else moves, grid_for(bandwidth), np.zeros(m, np.int64)
        means = np.empty((moves * m, centres.n_features + 1))
        if gaussian:
            nearest = KNearest.of(m, 1, kept=0)
            walk(space, nearest, everyone)
            window = WindowMean(
                *gaussian_window(bandwidth, len(self)), grid, nearest.last, np.empty((0, 0)), made, means
            )
        else:
            window = WindowMean(self._rank(bandwidth), 0.0, grid, np.empty(0), self._node_sums, made, means)
        walk(space, window, everyone, nearest_first=False, repeats=moves)
        weights, occupied = means[:, -1], means[:, -1] > 0
        if gaussian:
            with np.errstate(over="ignore"):
                weights[tree.order] *= np.exp(window.decay * window.nearest)
        return means[:, :-1], weights, occupied

    def kept_apart(self, radius: float) -> Array:
        """Which rows remain if each in turn removes the later ones within a radius."""
        cover, kept = Reached(self._rank(radius), np.zeros(len(self), bool)), np.empty(len(self), bool)
        positions, step = self._by_row(self._everyone), max(1, int(1e8 / (len(self) * self._space.pair_cost)))
        for first in range(0, len(self), step):
            keep_apart(self._space, cover, positions[first : first + step], NO_TAGS, kept[first : first + step])
        return kept

    def votes(self, radius: float, labels: Array, weights: Array) -> Array:
        """The label with the most weight within a radius of each query, the lowest on ties; else -1."""
        order, winners = self._tree.order, np.empty(len(self._queries), np.int64)
        vote = Vote(
            self._rank(radius),
            int(labels.max()) + 1,
            labels[order].astype(np.int64),
            weights[order].astype(np.float64),
            winners,
        )
        walk(self._space, vote, self._everyone)
        return winners

    @cached_property
    def _node_sums(self) -> Array:
        sums = np.empty(self._tree.boxes.shape[:2])
        sum_nodes(self._tree, sums)
        return sums

    def _rank(self, radius: float) -> float:
        return rank_within(self._geometry.gauge, padded_radius(radius, self._metric))

    def _pairs_are_rare(self, radius: float, least: float) -> bool:
        """Whether a sample shows that most queries would not stop early, and that few pairs pass a screen."""
        space, n = self._space, len(self)
        if not isinstance(space, ScreenedSpace) or self._queries is not self._points or n < 128 * space.lanes:
            return False
        sample = self._everyone[self._everyone // 16 % (n // 256) == 0]
        weigh = Weigh(self._rank(radius), n / 50, np.empty(0), np.empty(0), np.empty(n))
        walk(space.without_ranks(), weigh, sample)
        return bool(np.mean(weigh.totals[sample] >= least) < 0.4 and weigh.totals[sample].mean() < n / 1000)

    def _tree_for(self, members: Array) -> Tree:
        """A tree that holds the members: one of their own, unless they are most of the points."""
        if 2 * np.count_nonzero(members) > len(members):
            return self._tree
        if self._last_subset is None or not np.array_equal(self._last_subset[0], members):
            self._last_subset = members.copy(), self._geometry.tree(self._points, np.flatnonzero(members))
        return self._last_subset[1]

    def _by_row(self, values: Array) -> Array:
        return scattered(values, self._query_tree.order)
