"""Clustering features, and what is done with the entries of one node.

A feature is a count, a centroid and the scatter about it (Lang and Schubert, 2020). The centroid is kept as an
*anchor*, which is one of its rows, plus an *offset*. So only differences of rows are ever rounded: no digit is lost
far from the origin, and an exact shift of the data changes no decision.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..simd import Vector, at, fma, least, load, minimum, splat, store, where

WIDTH = 8
"""The entries of a panel. It is the same on every processor, since fitted models hold panels."""

ANCHOR, OFFSET = 0, 1
ROOT, N_NODES, N_SUBCLUSTERS, DEPTH = range(4)
NONE = -1


class Tree(NamedTuple):
    """`panels[node, p, j]` has coordinate j of WIDTH anchors, then of their offsets. Node 0 is the first leaf."""

    panels: Array
    counts: Array  # By node and slot, as are the next two. A free slot counts 0.
    scatters: Array
    children: Array
    sizes: Array  # By node.
    next_leaves: Array
    state: Array
    branching: int

    @property
    def root(self) -> int:
        return int(self.state[ROOT])

    @property
    def n_nodes(self) -> int:
        return int(self.state[N_NODES])

    @property
    def n_subclusters(self) -> int:
        return int(self.state[N_SUBCLUSTERS])

    @property
    def nodes_needed(self) -> int:
        """With room for this many, one more insertion is safe."""
        return self.n_nodes + int(self.state[DEPTH]) + 1


class Features(NamedTuple):
    """Features to insert, in float64. If the other arrays are empty, each anchor is a single row."""

    anchors: Array
    offsets: Array
    counts: Array
    scatters: Array


class Feature(NamedTuple):
    """The feature in hand. `centroid` has a line for the anchor and one for the offset."""

    centroid: Array
    weight: float
    scatter: float


@inline
def _place(tree: Tree, node: int, slot: int) -> int:
    """The flat offset of an anchor's first coordinate."""
    _, n_panels, d, _, _ = tree.panels.shape
    return int((node * n_panels + (slot >> 3)) * d * 2 * WIDTH + (slot & 7))


@inline
def take(tree: Tree, node: int, slot: int, room: Array) -> Feature:
    first = _place(tree, node, slot)
    for j in range(room.shape[1]):
        room[ANCHOR, j] = at(tree.panels, first + 2 * j * WIDTH)
        room[OFFSET, j] = at(tree.panels, first + (2 * j + 1) * WIDTH)
    return Feature(room, at(tree.counts, (node, slot)), at(tree.scatters, (node, slot)))


@inline
def put(tree: Tree, node: int, slot: int, feature: Feature, child: int) -> None:
    first = _place(tree, node, slot)
    for j in range(feature.centroid.shape[1]):
        store(tree.panels, first + 2 * j * WIDTH, load(feature.centroid, (ANCHOR, j), 1))
        store(tree.panels, first + (2 * j + 1) * WIDTH, load(feature.centroid, (OFFSET, j), 1))
    tree.counts[node, slot], tree.scatters[node, slot] = feature.weight, feature.scatter
    tree.children[node, slot] = child


@inline
def _gaps(tree: Tree, first: int, j: int, feature: Feature, like: Vector) -> Vector:
    anchors, offsets = (
        load(tree.panels, first + 2 * j * WIDTH, like),
        load(tree.panels, first + (2 * j + 1) * WIDTH, like),
    )
    return (at(feature.centroid, (ANCHOR, j)) - anchors) + (at(feature.centroid, (OFFSET, j)) - offsets)


@inline
def squared_distances(tree: Tree, node: int, slot: int, feature: Feature, zero: Vector) -> Vector:
    """To the centroids from a slot on, as many as `zero` has lanes. They must lie in one panel."""
    first, squares = _place(tree, node, slot), zero
    for j in range(feature.centroid.shape[1]):
        gaps = _gaps(tree, first, j, feature, zero)
        squares = fma(gaps, gaps, squares)
    return squares


@inline
def nearest(tree: Tree, node: int, feature: Feature, lanes: Vector, but: int) -> tuple[int, float]:
    """The first of the nearest entries, but for one, and its squared distance. `lanes` counts from 0 to WIDTH − 1."""
    zero = splat(0.0, WIDTH)
    lows, slots = zero + np.inf, lanes
    for slot in range(0, at(tree.sizes, node), WIDTH):
        squares = squared_distances(tree, node, slot, feature, zero)
        squares = where((load(tree.counts, (node, slot), WIDTH) > 0) & (lanes + slot != but), squares, np.inf)
        lows, slots = minimum(squares, lows), where(squares < lows, lanes + slot, slots)
    low = least(lows)
    return least(where(lows == low, slots, 2**62)), low


@inline
def merged(tree: Tree, node: int, slot: int, feature: Feature, squared: float) -> tuple[float, float]:
    """The count and the scatter that an entry would have with a feature at this squared distance."""
    count = at(tree.counts, (node, slot))
    weight = count + feature.weight
    return weight, at(tree.scatters, (node, slot)) + feature.scatter + squared * (count * feature.weight / weight)


@inline
def absorb(tree: Tree, node: int, slot: int, feature: Feature, squared: float) -> None:
    weight, scatter = merged(tree, node, slot, feature, squared)
    tree.counts[node, slot], tree.scatters[node, slot] = weight, scatter
    first, share = _place(tree, node, slot), feature.weight / weight
    for j in range(feature.centroid.shape[1]):
        offset = load(tree.panels, first + (2 * j + 1) * WIDTH, 1)
        store(tree.panels, first + (2 * j + 1) * WIDTH, fma(_gaps(tree, first, j, feature, offset), share, offset))
