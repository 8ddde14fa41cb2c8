"""Listing the items that have each label."""

import numpy as np

from ..arrays import Array, Labels
from .compiler import kernel


def sorted_by_label(labels: Labels, k: int) -> tuple[Array, Array]:
    """Label c has the items `order[starts[c] : starts[c + 1]]`, ascending. Those of label −1 come before all."""
    order, bounds = np.empty(len(labels), np.int32), np.zeros(k + 2, np.int64)
    _sort(labels, order, bounds)
    return order, bounds[:-1]


@kernel
def _sort(labels: Labels, order: Array, bounds: Array) -> None:
    """Label c is counted at c + 2 and placed through c + 1, which leaves its start at c."""
    for label in labels:
        bounds[label + 2] += 1
    for c in range(2, len(bounds)):
        bounds[c] += bounds[c - 1]
    for i in range(len(labels)):
        order[bounds[labels[i] + 1]] = i
        bounds[labels[i] + 1] += 1
