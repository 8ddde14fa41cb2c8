"""Mixtures and medoids, written out in float64."""

import numpy as np
from scipy.special import logsumexp


def as_matrices(covariances, covariance_type, k, d):
    if covariance_type in ("full", "tied"):
        return np.broadcast_to(covariances, (k, d, d))
    return np.reshape(covariances, (k, -1, 1)) * np.eye(d)


def e_step(X, weights, means, matrices):
    """Returns (responsibilities, log densities)."""
    logs = np.column_stack(
        [
            np.log(weight)
            - np.linalg.slogdet(2 * np.pi * matrix)[1] / 2
            - ((X - mean) * np.linalg.solve(matrix, (X - mean).T).T).sum(axis=1) / 2
            for weight, mean, matrix in zip(weights, means, matrices, strict=True)
        ]
    )
    totals = logsumexp(logs, axis=1)
    return np.exp(logs - totals[:, None]), totals


def em(X, weights, means, matrices, covariance_type, n_iter, floor):
    """Returns (weights, means, covariance matrices)."""
    X, eye = X.astype(np.float64), np.eye(X.shape[1])
    for _ in range(n_iter):
        shares = e_step(X, weights, means, matrices)[0]
        counts = shares.sum(axis=0) + 10 * np.finfo(float).eps
        weights, means = counts / counts.sum(), shares.T @ X / counts[:, None]
        matrices = np.array([(r * (X - m).T) @ (X - m) / n for r, m, n in zip(shares.T, means, counts, strict=True)])
        if covariance_type == "tied":
            matrices[:] = np.average(matrices, axis=0, weights=weights)
        elif covariance_type == "diag":
            matrices *= eye
        elif covariance_type == "spherical":
            matrices = np.trace(matrices, axis1=1, axis2=2)[:, None, None] / len(eye) * eye
        matrices = matrices + floor * eye
    return weights, means, matrices


def swap_costs(D, medoids, candidate):
    """The cost after putting the candidate in each slot."""
    others = [np.delete(D[:, medoids], slot, axis=1).min(axis=1, initial=np.inf) for slot in range(len(medoids))]
    return np.minimum(others, D[:, candidate]).sum(axis=1)


def cost(D, medoids):
    return D[:, medoids].min(axis=1).sum()


def build(D, k):
    medoids, nearest = [], np.full(len(D), np.inf)
    for _ in range(k):
        costs = np.minimum(D, nearest[:, None]).sum(axis=0)
        costs[medoids] = np.inf
        medoids.append(np.flatnonzero(costs == costs.min())[-1])
        nearest = np.minimum(nearest, D[:, medoids[-1]])
    return medoids


def pam(D, medoids):
    medoids = list(medoids)
    while True:
        costs = np.array([swap_costs(D, medoids, candidate) for candidate in range(len(D))])
        if costs.min() >= cost(D, medoids) * (1 - 1e-13):
            return medoids
        candidate, slot = np.unravel_index(costs.argmin(), costs.shape)
        medoids[slot] = candidate


def fasterpam(D, medoids, order):
    medoids, turn, unchanged = list(medoids), 0, 0
    while unchanged < len(D):
        candidate, turn, unchanged = order[turn % len(D)], turn + 1, unchanged + 1
        costs = swap_costs(D, medoids, candidate)
        if costs.min() < cost(D, medoids) * (1 - 1e-13):
            medoids[costs.argmin()], unchanged = candidate, 0
    return medoids
