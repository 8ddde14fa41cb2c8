"""The references: each definition written out in float64, with no thought for speed."""

import numpy as np
from scipy.sparse import issparse


def dense(X):
    return np.asarray(X.toarray() if issparse(X) else X, np.float64)


def unit(X):
    lengths = np.linalg.norm(X, axis=1, keepdims=True)
    return X / np.where(lengths > 0, lengths, 1)


def distances(X, Y, metric="euclidean", p=2):
    X, Y = dense(X), dense(Y)
    if metric == "cosine":
        result = distances(unit(X), unit(Y), "sqeuclidean") / 2
        result[~X.any(axis=1)] = result[:, ~Y.any(axis=1)] = 1
        return np.where(np.abs(result - 1) < 2e-15, 1, result)  # Right angles are ties.
    formula = {
        "euclidean": lambda y: np.sqrt(((X - y) ** 2).sum(axis=1)),
        "sqeuclidean": lambda y: ((X - y) ** 2).sum(axis=1),
        "manhattan": lambda y: np.abs(X - y).sum(axis=1),
        "chebyshev": lambda y: np.abs(X - y).max(axis=1),
        "minkowski": lambda y: (np.abs(X - y) ** p).sum(axis=1) ** (1 / p),
        "hamming": lambda y: (y != X).mean(axis=1),
        "haversine": lambda y: haversine(X, y),
    }[metric]
    return np.column_stack([formula(y) for y in Y])


def haversine(X, y):
    north, east = np.sin((X - y) / 2).T ** 2
    return 2 * np.arcsin(np.sqrt(np.clip(north + np.cos(X[:, 0]) * np.cos(y[0]) * east, 0, 1)))


def lloyd(X, centres, max_iter, weights=None, metric="sqeuclidean"):
    """Returns (centres in X's type, their labels, inertia, iterations)."""
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    X, centres, n_iter = dense(X), dense(centres), 0
    X, centres = (unit(X), unit(centres)) if metric == "cosine" else (X, centres)
    weights = np.ones(len(X)) if weights is None else weights
    while n_iter < max_iter:
        losses = distances(X, centres, metric)
        labels, previous, centres = losses.argmin(axis=1), centres, centres.copy()
        refill(labels, losses.min(axis=1) * (weights > 0), weights, len(centres))
        for c in np.unique(labels[weights > 0]):
            centres[c] = np.average(X[labels == c], axis=0, weights=weights[labels == c])
        centres, n_iter = unit(centres) if metric == "cosine" else centres, n_iter + 1
        if np.array_equal(centres, previous):
            break
    losses = distances(X, centres.astype(dtype), metric)
    return centres.astype(dtype), losses.argmin(axis=1), losses.min(axis=1) @ weights, n_iter


def refill(labels, losses, weights, k):
    """Give each empty cluster the farthest row that is not the last of its own."""
    counts = np.bincount(labels[weights > 0], minlength=k)
    empty = list(np.flatnonzero(counts == 0))
    for row in np.argsort(-losses, kind="stable") if empty else ():
        if empty and losses[row] > 0 and counts[labels[row]] > 1:
            counts[labels[row]] -= 1
            labels[row] = empty.pop(0)
