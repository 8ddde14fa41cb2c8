"""Joining rows in rounds: DBSCAN's components, and Borůvka's spanning tree. The host waits once a round."""

from typing import TYPE_CHECKING

import cupy
import numpy as np

from ..arrays import Array
from . import search
from .device import Kernel
from .tree import Tree

if TYPE_CHECKING:
    from .neighbours import Index

_NO_ROW = np.iinfo(np.int32).max

_find_roots, _elect, _unite_pairs = (Kernel("components.cu", name) for name in ("find_roots", "elect", "unite_pairs"))


def components(index: Index, reach: float, members: Array) -> Array:
    """In a tree, a row takes one step out of its set each round, so that later rounds skip whole nodes of that set.

    Without a tree nothing can be skipped, and one round takes every step.
    """
    everyone = cupy.arange(len(index), dtype=np.int32)
    parents, unfinished = cupy.where(members, everyone, np.int32(-1)), members.copy()
    while (asked := index.among(unfinished)).n:
        roots, in_steps = _roots(parents), isinstance(index.space, Tree)
        search.join(
            index.space,
            index.gauge,
            asked,
            reach,
            roots,
            index.ranges(roots),
            parents,
            unfinished if in_steps else None,
        )
        if not in_steps:
            break
    roots = _roots(parents)  # A root is its set's first row.
    labels: Array = cupy.where(members, (roots == everyone).cumsum()[cupy.maximum(roots, 0)] - 1, -1)
    return labels


def spanning_tree(index: Index, cores: Array, alpha: float) -> tuple[Array, Array]:
    """Each round, every set takes its lightest edge out. Returns the pairs and their weights, on the host."""
    n, node_cores = len(index), index.ranges(cores)
    parents, weights, targets = cupy.arange(n, dtype=np.int32), cupy.empty(n), cupy.empty(n, np.int32)
    pairs, kept = [cupy.zeros((0, 2), np.int32)], [cupy.zeros(0)]
    while True:
        roots, sources = _roots(parents), cupy.full(n, _NO_ROW, np.int32)
        offers = weights, targets, cupy.full(n, np.inf), sources
        job = roots, index.ranges(roots), cores, node_cores, alpha, offers
        search.lightest_edge(index.space, index.gauge, index.among(None), *job)
        _elect(n, roots, n, offers)
        sources = sources[sources != _NO_ROW]
        _unite_pairs(len(sources), parents, sources, targets[sources], len(sources))
        pairs.append(cupy.stack([sources, targets[sources]], axis=1))
        kept.append(weights[sources])
        if len(sources) <= 3:  # So few sets are now one.
            break
    if n > 1 and int(_roots(parents).max()):
        raise ValueError("The distances, divided by alpha, overflow: rescale the data.")
    return cupy.concatenate(pairs).get(), cupy.concatenate(kept).get()


def _roots(parents: Array) -> Array:
    roots: Array = cupy.empty(len(parents), np.int32)
    _find_roots(len(parents), parents, len(parents), roots)
    return roots
