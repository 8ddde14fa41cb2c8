"""Seeded data of the kinds that break shortcuts."""

import numpy as np


def blobs(rng, n, d):
    return rng.normal(0, 3, (12, d))[rng.integers(0, 12, n)] + rng.normal(size=(n, d))


def outlier(rng, n, d):
    X = blobs(rng, n, d)
    X[n // 2] = 1e9
    return X


KINDS = {
    "blobs": blobs,
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "lattice": lambda rng, n, d: rng.integers(0, 12 if d < 4 else 3, (n, d)).astype(float),
    "duplicates": lambda rng, n, d: blobs(rng, n // 4 + 1, d)[rng.integers(0, n // 4 + 1, n)],
    "far": lambda rng, n, d: blobs(rng, n, d) + 1e5,
    "two scales": lambda rng, n, d: blobs(rng, n, d) + 1e4 * rng.integers(0, 2, (n, 1)),
    "outlier": outlier,
    "heavy tails": lambda rng, n, d: rng.standard_cauchy((n, d)),
    "tiny": lambda rng, n, d: blobs(rng, n, d) * 1e-30,
    "huge": lambda rng, n, d: blobs(rng, n, d) * 1e30,
}


def sample(kind, n, d, dtype=np.float64, seed=0):
    return KINDS[kind](np.random.default_rng(seed), n, d).astype(dtype)


def distinct_rows(X, k):
    """The first k rows that differ from all before them."""
    return X[np.sort(np.unique(X, axis=0, return_index=True)[1])[:k]]


def col(*values, dtype=np.float64):
    return np.array(values, dtype)[:, None]
