"""External indices that count pairs of items. The counts are Python integers, so no product overflows."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastcluster_kernels.arrays import Array

from .contingency import MOST_FOR_PRODUCTS, table_of


class Pairs(NamedTuple):
    """Ordered pairs of different items, by the labellings that put them together."""

    neither: int
    only_predicted: int
    only_true: int
    both: int

    @classmethod
    def of(cls, labels_true: ArrayLike, labels_pred: ArrayLike) -> Pairs:
        table = table_of(labels_true, labels_pred)
        n, counts = table.n, (table.counts, table.row_sizes, table.column_sizes)
        exact = [sizes.astype(object) for sizes in counts] if n > MOST_FOR_PRODUCTS else counts
        both, true, predicted = (int(sizes @ sizes) - n for sizes in exact)
        return cls(n * (n - 1) - true - predicted + both, predicted - both, true - both, both)

    @property
    def disputed(self) -> int:
        return self.only_predicted + self.only_true


def pair_confusion_matrix(labels_true: ArrayLike, labels_pred: ArrayLike) -> Array:
    """Count the ordered pairs of items: `[1, 0]` has those that only the true labels put together, and so on."""
    pairs = Pairs.of(labels_true, labels_pred)
    return np.array(pairs, np.int64 if max(pairs) < 2**63 else object).reshape(2, 2)


def rand_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """The share of pairs that two labellings agree on, together or apart (Rand, 1971)."""
    pairs = Pairs.of(labels_true, labels_pred)
    return (pairs.both + pairs.neither) / sum(pairs) if pairs.disputed else 1.0


def adjusted_rand_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """The Rand index, rescaled so that chance gives 0 and agreement 1 (Hubert and Arabie, 1985)."""
    neither, predicted, true, both = pairs = Pairs.of(labels_true, labels_pred)
    if not pairs.disputed:
        return 1.0
    scale = (both + true) * (true + neither) + (both + predicted) * (predicted + neither)
    return 2 * (both * neither - true * predicted) / scale


def fowlkes_mallows_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """The geometric mean of precision and recall over pairs (Fowlkes and Mallows, 1983). Equal partitions score 1."""
    _, predicted, true, both = pairs = Pairs.of(labels_true, labels_pred)
    if not pairs.disputed:
        return 1.0
    return math.sqrt(both**2 / ((both + predicted) * (both + true))) if both else 0.0


def pair_jaccard_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """Of the pairs that either labelling puts together, the share that both do. Equal partitions score 1."""
    pairs = Pairs.of(labels_true, labels_pred)
    return pairs.both / (pairs.both + pairs.disputed) if pairs.disputed else 1.0
