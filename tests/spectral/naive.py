"""Graph cuts in plain float64."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import issparse
from scipy.spatial.distance import cdist


def weights(affinities):
    W = np.array(affinities.toarray() if issparse(affinities) else affinities, float)
    np.fill_diagonal(W, 0)
    return W


def neighbour_graph(X, k):
    one_way = np.zeros((len(X), len(X)))
    np.put_along_axis(one_way, np.argsort(cdist(X, X, "sqeuclidean"), kind="stable")[:, :k], 0.5, axis=1)
    return one_way + one_way.T


def eigenpairs(W, masses):
    return eigh(np.diag(W.sum(axis=1)) - W, np.diag(masses))


def minimum_cut(W):
    """Stoer and Wagner (1997). Returns the weight, and the vertices on one side."""
    W, members, best = W.copy(), [[i] for i in range(len(W))], (np.inf, [])
    while len(W) > 1:
        attached, order = np.zeros(len(W)), []
        for _ in range(len(W)):
            order.append(attached.argmax())
            attached += W[order[-1]]
            attached[order[-1]] = -np.inf
        a, b = order[-2:]
        best = min(best, (W[b].sum(), list(members[b])))
        members[a] += members[b]
        W[a] += W[b]
        W[:, a], W[a, a] = W[a], 0
        W = np.delete(np.delete(W, b, 0), b, 1)
        del members[b]
    return best


def repeated_minimum_cuts(W, k):
    labels = np.zeros(len(W), int)
    for new in range(1, k):
        parts = [np.flatnonzero(labels == part) for part in range(new)]
        (_, side), part = min(((minimum_cut(W[np.ix_(p, p)]), p) for p in parts), key=lambda cut: cut[0][0])
        labels[part[side]] = new
    return labels


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))
