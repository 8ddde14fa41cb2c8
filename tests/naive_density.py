"""The density algorithms written out on a full float64 distance matrix D."""

import numpy as np
from scipy.sparse.csgraph import connected_components


def renumbered(labels):
    """The same partition with clusters numbered by their first row."""
    numbers = {}
    return np.array([label if label < 0 else numbers.setdefault(label, len(numbers)) for label in labels])


def dbscan(D, eps, min_samples, weights=None):
    near = eps >= D
    core = near @ (np.ones(len(D)) if weights is None else weights) >= min_samples
    labels = np.full(len(D), -1)
    labels[core] = renumbered(connected_components(near[core][:, core])[1])
    for row in np.flatnonzero(~core & (near & core).any(axis=1)):
        labels[row] = labels[near[row] & core].min()
    return np.flatnonzero(core), labels


def mutual_reachability(D, min_samples, alpha=1):
    cores = np.sort(D, axis=1)[:, min_samples - 1]
    return np.maximum(np.maximum(D / alpha, cores), cores[:, None])


def spanning_weights(M):
    best, outside, weights = M[0].copy(), np.arange(len(M)) > 0, []
    while outside.any():
        row = np.flatnonzero(outside)[best[outside].argmin()]
        weights.append(best[row])
        best, outside[row] = np.minimum(best, M[row]), False
    return np.sort(weights)


def hdbscan(M, min_size, method="eom"):
    """From the definition: remove the heaviest edges, all at once, and see what holds together."""
    levels = np.unique(spanning_weights(M))[::-1]

    def best_choice(rows, birth, level, is_root):
        members, stability, below, chosen = rows, 0.0, 0.0, []
        for step in range(level, len(levels)):
            density = 1 / levels[step] if levels[step] else np.inf
            parts = connected_components(M[np.ix_(rows, rows)] < levels[step])[1]
            large = [rows[parts == part] for part in np.flatnonzero(np.bincount(parts) >= min_size)]
            leaving = len(rows) - (len(large[0]) if len(large) == 1 else 0)
            stability += leaving * (density - birth) if leaving else 0
            if len(large) != 1:
                for value, clusters in (best_choice(part, density, step + 1, False) for part in large):
                    below, chosen = below + value, chosen + clusters
                break
            rows = large[0]
        keep = not chosen if method == "leaf" else stability * (1 + 1e-11) >= below
        return (stability, [members]) if keep and not is_root else (below, chosen)

    labels = np.full(len(M), -1)
    for label, rows in enumerate(best_choice(np.arange(len(M)), 0, 0, True)[1]):
        labels[rows] = label
    return renumbered(labels)


def optics(D, min_samples, max_eps=np.inf):
    n, cores = len(D), np.sort(D, axis=1)[:, min_samples - 1]
    cores = np.where(cores > max_eps, np.inf, cores.round(15))
    ordering, reachability, predecessors, waiting = [], np.full(n, np.inf), np.full(n, -1), np.ones(n, bool)
    while waiting.any():
        ordering.append(row := np.flatnonzero(waiting)[reachability[waiting].argmin()])
        waiting[row], offers = False, np.maximum(D[row], cores[row]).round(15)
        better = waiting & (D[row] <= max_eps) & (offers < reachability)
        reachability[better], predecessors[better] = offers[better], row
    return np.array(ordering), cores, reachability, predecessors


def mean_shift(X, bandwidth, kernel):
    """With every row a seed. Returns the modes, and how often each mode's windows covered each row."""
    ends, weights, covers = [], [], []
    for window in X:
        cover, shift = np.zeros(len(X)), np.inf
        while shift > 1e-3 * bandwidth:
            distances = np.linalg.norm(X - window, axis=1)
            weight = distances <= bandwidth if kernel == "flat" else np.exp(-0.5 * (distances / bandwidth) ** 2)
            mean = weight @ X / weight.sum()
            cover, shift, window = cover + (distances <= bandwidth), np.linalg.norm(mean - window), mean
        ends.append(window), weights.append(weight.sum()), covers.append(cover)
    modes = []
    for _, end in sorted(zip(weights, map(tuple, ends), strict=True), reverse=True):
        if all(np.linalg.norm(np.subtract(end, mode)) > bandwidth for mode in modes):
            modes.append(end)
    visits = np.zeros((len(X), len(modes)))
    for end, cover in zip(ends, covers, strict=True):
        visits[:, np.linalg.norm(modes - end, axis=1).argmin()] += cover
    return np.array(modes), visits
