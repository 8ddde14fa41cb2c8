"""The tree from outside: making room, inserting in runs that let Ctrl-C through, and reading the leaves."""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..alignment import aligned_zeros
from .entries import NONE, STEP, Entries
from .insertion import DEPTH, N_ENTRIES, N_NODES, ROOT, insert_run, merged_squares
from .nodes import WIDTH, Nodes

_RUN = 1e8  # Cycles.
_SAMPLE = 1000


class Tree(NamedTuple):
    """Every node but the root has an entry that stands for it. The other entries are the subclusters."""

    nodes: Nodes
    entries: Entries
    state: Array
    branching: int
    n_features: int

    @classmethod
    def empty(cls, n_features: int, branching: int) -> Tree:
        """Its root is a leaf. It has no room yet."""
        d, numbers = pool.blocks(n_features, STEP) * STEP, np.empty(0, np.int64)
        rows, panels = np.empty((0, d)), np.empty((0, pool.blocks(branching + 1, WIDTH), d, WIDTH), np.float32)
        nodes = Nodes(np.empty((0, branching + 1), np.int64), numbers, rows, panels, numbers)
        entries = Entries(rows, rows, np.empty(0), np.empty(0), numbers)
        return cls(nodes, entries, np.array([0, 1, 0, 1]), branching, n_features)

    @property
    def root(self) -> int:
        return int(self.state[ROOT])

    @property
    def n_subclusters(self) -> int:
        return int(self.state[N_ENTRIES] - self.state[N_NODES] + 1)

    @property
    def needs(self) -> Array:
        """With room for this many nodes and entries, one more insertion is safe."""
        return np.asarray(self.state[[N_NODES, N_ENTRIES]] + self.state[DEPTH] + [1, 2])

    @property
    def is_full(self) -> bool:
        return bool((self.needs > [len(self.nodes.sizes), len(self.entries.counts)]).any())

    def bytes_for(self, n_nodes: int, n_entries: int) -> int:
        parts = (self.nodes, int(n_nodes)), (self.entries, int(n_entries))
        return sum(n * values.itemsize * math.prod(values.shape[1:]) for part, n in parts for values in part)

    def with_room(self, n_nodes: int, n_entries: int) -> Tree:
        """A copy. Its spare room takes no memory until it is used."""
        used = self.trimmed()
        nodes = Nodes(*(_lengthened(values, n_nodes) for values in used.nodes))
        entries = Entries(*(_lengthened(values, n_entries) for values in used.entries))
        nodes.next_leaves[len(used.nodes.sizes) :] = NONE
        return self._replace(nodes=nodes, entries=entries, state=np.array(self.state))

    def trimmed(self) -> Tree:
        """A view without the spare room."""
        nodes = Nodes(*(values[: self.state[N_NODES]] for values in self.nodes))
        entries = Entries(*(values[: self.state[N_ENTRIES]] for values in self.entries))
        return self._replace(nodes=nodes, entries=entries)

    def insert(self, source: Entries, begin: int, threshold: float, most: int) -> int:
        """Insert some entries from `begin` on, and return the next.

        It stops early if the tree is full, or has more than `most` subclusters.
        """
        cost = self.state[DEPTH] * min(self.branching, len(self.entries.counts)) * (self.n_features + 4)
        end = min(len(source.anchors), begin + 1 + int(_RUN / cost))
        n_splits = int(_RUN / self.branching**2 / (self.n_features + 4))
        n_nodes = min(len(self.nodes.sizes), int(self.needs[0]) + n_splits)
        return insert_run(self, source, begin, end, threshold * threshold, most, n_nodes)

    def subclusters(self) -> Entries:
        """From the first leaf to the last."""
        members = self._leaves()
        order = members[members != NONE]
        return Entries(*(values.take(order, axis=0) for values in self.entries))

    def centroids(self, entries: Entries) -> Array:
        return np.asarray(entries.anchors[:, : self.n_features] + entries.offsets[:, : self.n_features])

    def merged_radii(self) -> Array:
        """The radii that about a thousand subclusters would have with the nearest other in their leaf."""
        leaves = self._leaves()[:, :_SAMPLE]
        leaves = leaves[leaves[:, 1] != NONE]
        sample = np.ascontiguousarray(leaves[:: pool.blocks(int(np.sum(leaves != NONE)), _SAMPLE)])
        squares = np.empty(sample.shape)
        merged_squares(self.entries, sample, squares)
        return np.asarray(np.sqrt(squares[sample != NONE]))

    def _leaves(self) -> Array:
        """A row of entries for each, filled up with NONE."""
        leaves, following = [0], self.nodes.next_leaves.tolist()
        while following[leaves[-1]] != NONE:
            leaves.append(following[leaves[-1]])
        sizes = self.nodes.sizes[leaves]
        return np.where(np.arange(sizes.max()) < sizes[:, None], self.nodes.slots[leaves, : sizes.max()], NONE)


def _lengthened(values: Array, length: int) -> Array:
    """A longer copy that ends in zeros."""
    longer = aligned_zeros((length, *values.shape[1:]), values.dtype)
    longer[: len(values)] = values
    return longer
