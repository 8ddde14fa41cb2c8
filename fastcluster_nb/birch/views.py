"""The tree as scikit-learn shows it: nodes and subclusters with its attribute names, read from our arrays on demand."""

from dataclasses import dataclass, field

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.cf_tree import Entries, Tree


@dataclass(frozen=True, eq=False)
class Subcluster:
    n_samples_: int
    centroid_: Array
    radius: float
    child_: Node | None = field(repr=False)

    @property
    def linear_sum_(self) -> Array:
        return self.n_samples_ * self.centroid_

    @property
    def sq_norm_(self) -> float:
        return float(self.centroid_ @ self.centroid_)

    @property
    def squared_sum_(self) -> float:
        return self.n_samples_ * (self.sq_norm_ + self.radius**2)


@dataclass(frozen=True, eq=False)
class Node:
    """Number −1 is the empty leaf that comes before the first."""

    tree: Tree = field(repr=False)
    number: int

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and other.tree is self.tree and other.number == self.number

    def __hash__(self) -> int:
        return self.number

    @property
    def is_leaf(self) -> bool:
        return bool((self._entries().children < 0).all())

    @property
    def centroids_(self) -> Array:
        return self.tree.centroids(self._entries())

    @property
    def squared_norm_(self) -> Array:
        return np.asarray(np.square(self.centroids_).sum(axis=1))

    @property
    def subclusters_(self) -> list[Subcluster]:
        _, _, counts, scatters, children = self._entries()
        entries = zip(self.centroids_, counts, scatters, children, strict=True)
        return [
            Subcluster(int(count), centroid, float(scatter / count) ** 0.5, self._node(child))
            for centroid, count, scatter, child in entries
        ]

    @property
    def next_leaf_(self) -> Node | None:
        return self._node(0 if self.number < 0 else self.tree.nodes.next_leaves[self.number])

    @property
    def prev_leaf_(self) -> Node | None:
        if self.number < 0 or not self.is_leaf:
            return None
        return Node(self.tree, int((self.tree.nodes.next_leaves == self.number).argmax()) if self.number else -1)

    def _entries(self) -> Entries:
        size = 0 if self.number < 0 else self.tree.nodes.sizes[self.number]
        return Entries(*(values[self.tree.nodes.slots[self.number, :size]] for values in self.tree.entries))

    def _node(self, number: int) -> Node | None:
        return Node(self.tree, int(number)) if number >= 0 else None
