"""k-prototypes the slow and obvious way, on integer categories and float64 numbers."""

import numpy as np


def distances(categories, numbers, modes, means, gamma):
    squares = ((numbers[:, None].astype(np.float64) - means) ** 2).sum(axis=2)
    return squares + gamma * (categories[:, None] != modes).sum(axis=2)


def mode(column, members, weights):
    """The members' heaviest value. On ties, the one that comes first in the whole column."""
    values, firsts, codes = np.unique(column, return_index=True, return_inverse=True)
    counts = np.bincount(codes[members], weights[members], len(values))
    return column[firsts[counts == counts.max()].min()]


def update(categories, numbers, labels, weights, k):
    modes = [[mode(column, labels == c, weights) for column in categories.T] for c in range(k)]
    means = [weights[labels == c] @ numbers[labels == c] / weights[labels == c].sum() for c in range(k)]
    return np.array(modes), np.array(means)


def cao(categories, weights, k):
    density = sum(np.bincount(column, weights)[column] for column in categories.T) * (weights > 0)
    seeds = [density.argmax()]
    while len(seeds) < k:
        seeds.append((density * (categories[:, None] != categories[seeds]).sum(axis=2).min(axis=1)).argmax())
    return categories[seeds]


def planted(n, sizes, k=5, seed=0):
    """Copies of k rows with half their values redrawn, from columns of these sizes."""
    rng = np.random.default_rng(seed)
    copies = rng.integers(0, sizes, (k, len(sizes)))[rng.integers(0, k, n)]
    return np.where(rng.random(copies.shape) < 0.5, copies, rng.integers(0, sizes, copies.shape))
