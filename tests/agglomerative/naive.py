"""Agglomerative clustering by the book, on a whole matrix in float64."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import is_valid_linkage


def to_union(method, x, y, between, a, b, sizes):
    """Lance and Williams's recurrence."""
    if method in ("single", "complete"):
        return np.minimum(x, y) if method == "single" else np.maximum(x, y)
    if method == "ward":
        return np.sqrt(((a + sizes) * x**2 + (b + sizes) * y**2 - sizes * between**2) / (a + b + sizes))
    share = 0.5 if method in ("weighted", "median") else b / (a + b)
    if method in ("average", "weighted"):
        return (1 - share) * x + share * y
    return np.sqrt(np.maximum((1 - share) * x**2 + share * y**2 - share * (1 - share) * between**2, 0))


def assert_valid(Z, distances, method):
    """Replay the merges: each must join a closest pair of its time, at their distance. Ties may go either way."""
    assert is_valid_linkage(Z)
    D, n = distances.copy(), len(distances)
    np.fill_diagonal(D, np.inf)
    slots, sizes = list(range(n)), np.ones(n)
    for left, right, height, size in Z:
        a, b = slots[int(left)], slots[int(right)]
        assert height == pytest.approx(D[a, b], rel=1e-10, abs=0)
        assert height <= D.min() * (1 + 1e-10)
        assert (left < right, size) == (True, sizes[a] + sizes[b])
        D[a] = D[:, a] = to_union(method, D[a], D[b], D[a, b], sizes[a], sizes[b], sizes)
        D[b] = D[:, b] = D[a, a] = np.inf
        sizes[a] = size
        slots.append(a)
