"""The indices by their definitions, in float64 or in exact fractions."""

from collections import Counter
from decimal import Decimal, localcontext
from math import comb

import numpy as np


def silhouettes(D, labels):
    found = np.zeros(len(labels))
    for i, label in enumerate(labels):
        if (size := np.sum(labels == label)) > 1:
            a = (D[i, labels == label].sum() - D[i, i]) / (size - 1)
            b = min(D[i, labels == other].mean() for other in set(labels) - {label})
            found[i] = (b - a) / max(a, b) if max(a, b) else 0
    return found


def dunn(D, labels):
    together = labels[:, None] == labels
    return D[~together].min() / D[together].max()


def centroid_indices(X, labels):
    """The sum of squares, and the indices of Caliński and Harabasz and of Davies and Bouldin."""
    X = X.astype(np.longdouble) - X[0]
    parts = [X[labels == label] for label in np.unique(labels)]
    means, k = [part.mean(axis=0) for part in parts], len(parts)
    radii = [np.linalg.norm(part - mean, axis=1) for part, mean in zip(parts, means, strict=True)]
    within = sum((each**2).sum() for each in radii)
    between = sum(len(part) * ((mean - X.mean(axis=0)) ** 2).sum() for part, mean in zip(parts, means, strict=True))
    gaps = np.linalg.norm(np.array(means)[:, None] - means, axis=2) + np.diag([np.inf] * k)
    widths = np.array([each.mean() for each in radii])
    likeness = ((widths[:, None] + widths) / gaps).max(axis=1) if gaps.all() else np.inf
    return float(within), float(between / (k - 1) / within * (len(X) - k)), float(np.mean(likeness))


def adjusted_mutual_information(a, b):
    """With the arithmetic mean, to 50 digits."""
    with localcontext(prec=50):
        n, rows, columns = len(a), Counter(a), Counter(b)

        def term(x, row, column):
            return Decimal(x) / n * (Decimal(n * x) / (row * column)).ln()

        cells = Counter((x, rows[i], columns[j]) for (i, j), x in Counter(zip(a, b, strict=True)).items())
        mutual = sum(times * term(*cell) for cell, times in cells.items())
        row_sizes, column_sizes = Counter(rows.values()), Counter(columns.values())
        entropies = sum(times * term(size, size, size) for size, times in (row_sizes + column_sizes).items())
        expected = sum(
            times * often * term(x, r, c) * comb(r, x) * comb(n - r, c - x) / comb(n, c)
            for r, times in row_sizes.items()
            for c, often in column_sizes.items()
            for x in range(max(1, r + c - n), min(r, c) + 1)
        )
        return float((mutual - expected) / (entropies / 2 - expected))
