"""What a density clustering must pass before its time counts: its definition, and agreement with a peer."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, pdist

from benchmarks import checks
from benchmarks.datasets import Array, Indices
from benchmarks.density import Clusters, Modes, Ordering, Tree
from benchmarks.neighbour_checks import doubt, some
from benchmarks.true_neighbours import true_neighbours
from benchmarks.workload import Accuracy, Problem

ROUNDING = {"rtol": 1e-12, "atol": 2e-15}  # OPTICS rounds to 15 decimals.


def core_mask(clusters: Clusters) -> NDArray[np.bool_]:
    is_core = np.zeros(len(clusters.labels), bool)
    is_core[clusters.cores] = True
    return is_core


def dbscan(problem: Problem, clusters: Clusters, accuracy: Accuracy) -> None:
    """Sampled rows are core, border or noise as their neighbourhoods say, and labelled like their cores.

    An approximate peer may miss cores and links, so only its cores' status is checked; `same_cores` does the rest.
    """
    labels, is_core = clusters.labels, core_mask(clusters)
    eps, min_samples = problem.options["eps"], problem.options["min_samples"]
    margin = eps * doubt(problem, accuracy)
    kinds = [is_core] if accuracy is Accuracy.APPROXIMATE else [is_core, ~is_core & (labels >= 0), labels < 0]
    rows = np.concatenate([some(np.flatnonzero(kind), 300) for kind in kinds])
    for row, (others, distances) in zip(rows, true_neighbours(problem).around(rows, eps), strict=True):
        sure, possible = others[distances <= eps - margin], others[distances <= eps + margin]
        label, in_reach = labels[row], labels[sure[is_core[sure]]]
        assert len(possible) >= min_samples if is_core[row] else len(sure) < min_samples, f"core status of row {row}"
        if is_core[row]:
            assert label >= 0, f"core row {row} is noise"
            assert accuracy is Accuracy.APPROXIMATE or np.all(in_reach == label), (
                f"core row {row} is parted from a core neighbour"
            )
        elif label < 0:
            assert not len(in_reach), f"noise row {row} has a core neighbour"
        else:
            assert label in labels[possible[is_core[possible]]], f"border row {row} has no core of its cluster"
            assert accuracy is not Accuracy.EXACT or np.all(label <= in_reach), f"border row {row} has a lower cluster"


def splinters(our: Clusters, peer: Clusters) -> list[Indices]:
    """Where one side splits a cluster of the other's, the core rows of each part but the largest."""
    shared, base = np.flatnonzero(core_mask(our) & core_mask(peer)), peer.labels.max(initial=0) + 1
    codes = our.labels[shared].astype(np.int64) * base + peer.labels[shared]
    pairs, sizes = np.unique(codes, return_counts=True)
    pairs = pairs[np.argsort(-sizes, kind="stable")]
    lesser = [np.delete(pairs, np.unique(side, return_index=True)[1]) for side in divmod(pairs, base)]
    return [shared[codes == pair] for pair in np.union1d(*lesser)]


def mended(problem: Problem, peer: Clusters, rows: Iterable[int]) -> Clusters:
    """Give a peer the cores and links that it missed at these rows, going by their true neighbourhoods."""
    truth, eps, n, is_core = true_neighbours(problem), problem.options["eps"], len(problem.X), core_mask(peer)
    nodes = np.where(is_core, n + peer.labels, np.arange(n))  # A node for each cluster, and for each other row.
    links = set()
    for row in rows:
        ((others, distances),) = truth.around([row], eps)
        others = others[distances <= eps]
        if len(others) >= problem.options["min_samples"]:
            is_core[row] = True
            links.update((nodes[row], node) for node in np.unique(nodes[others[is_core[others]]]))
    ends = np.array(list(links), np.intp).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), ends), shape=(nodes.max() + 1,) * 2)
    _, components = connected_components(graph, directed=False)
    return Clusters(components[nodes], is_core)


def same_cores(problem: Problem, our: Clusters, peer: Clusters, accuracy: Accuracy) -> None:
    """The cores and their partition are the peer's, except where a distance is within its rounding of eps."""
    if accuracy is Accuracy.APPROXIMATE:
        peer = mended(problem, peer, np.flatnonzero(core_mask(our) & ~core_mask(peer)))
        peer = mended(problem, peer, chain(*splinters(our, peer)))
    disputes = [*np.flatnonzero(core_mask(our) != core_mask(peer))[:, None], *splinters(our, peer)]
    eps = problem.options["eps"]
    for rows in disputes:
        gap = min(np.abs(distances - eps).min() for _, distances in true_neighbours(problem).around(rows[:2000], eps))
        assert gap <= eps * doubt(problem, accuracy), f"differs from the peer at rows {rows}"


def hdbscan(problem: Problem, tree: Tree, accuracy: Accuracy) -> None:
    """A sampled row joins the tree at its least mutual reachability, which takes in its neighbours' core distances."""
    truth, n = true_neighbours(problem), len(problem.X)
    assert len(tree.weights) == n - 1
    joins = np.full(2 * n, np.inf)
    np.minimum.at(joins, tree.ends.astype(np.intp), tree.weights[:, None])
    for row in some(n, 100):
        ((others, distances),) = truth.around([row], joins[row])
        cores = truth.nearest(others, problem.options["min_samples"])[:, -1]
        reachability = np.maximum(np.maximum(cores, cores[others == row]), distances)
        assert_allclose(joins[row], reachability[others != row].min(initial=np.inf), rtol=1e-12, err_msg=f"row {row}")


def same_weights(problem: Problem, our: Tree, peer: Tree, accuracy: Accuracy) -> None:
    assert_allclose(our.weights, np.sort(peer.weights), rtol=1e-12)


def optics(problem: Problem, ordering: Ordering, accuracy: Accuracy) -> None:
    """Replay the ordering: each row had the least reachability of those left. Takes quadratic time."""
    truth, n = true_neighbours(problem), len(problem.X)
    cores = truth.nearest(np.arange(n), problem.options["min_samples"])[:, -1]
    assert_allclose(ordering.core_distances, cores, **ROUNDING)
    assert_array_equal(np.sort(ordering.rows), np.arange(n))
    reachability, least = np.full(n, np.inf), np.empty(n)  # By place in the ordering.
    for place, row in enumerate(ordering.rows):
        least[place] = reachability[place:].min()
        later = reachability[place + 1 :]
        np.minimum(later, np.maximum(cores[row], truth.distances(row, ordering.rows[place + 1 :])), out=later)
    assert_allclose(ordering.reachability[ordering.rows], reachability, **ROUNDING)
    assert_allclose(reachability, least, **ROUNDING)


def large_optics(problem: Problem, ordering: Ordering, accuracy: Accuracy) -> None:
    """Where a replay would take too long: sampled rows have the best offer of the rows before them."""
    truth, places = true_neighbours(problem), np.argsort(ordering.rows)
    rows = some(ordering.rows[1:], 300)
    cores = truth.nearest(rows, problem.options["min_samples"])[:, -1]
    assert_allclose(ordering.core_distances[rows], cores, **ROUNDING)
    for row in rows:
        ((others, distances),) = truth.around([row], ordering.reachability[row] + 1e-14)
        offers = np.maximum(distances, ordering.core_distances[others])[places[others] < places[row]]
        assert_allclose(ordering.reachability[row], offers.min(), **ROUNDING)


def same_ordering(problem: Problem, our: Ordering, peer: Ordering, accuracy: Accuracy) -> None:
    assert_array_equal(our.rows, peer.rows)
    assert_allclose(our.reachability, peer.reachability, **ROUNDING)


def window_mean(X: Array, centre: Array, bandwidth: float) -> Array:
    return X[cdist([centre], X)[0] <= bandwidth].mean(axis=0)


def climb(X: Array, centre: Array, bandwidth: float) -> Array:
    for _ in range(300):
        previous, centre = centre, window_mean(X, centre, bandwidth)
        if np.linalg.norm(centre - previous) <= 1e-3 * bandwidth:
            break
    return centre


def mean_shift(problem: Problem, modes: Modes, accuracy: Accuracy) -> None:
    """Modes are at rest and label their nearest rows. Ours are also apart, and cover where sampled seeds end."""
    X, bandwidth = problem.X.astype(np.float64), problem.options["bandwidth"]
    checks.nearest(problem, modes.labels, accuracy, modes.centres)
    for centre in modes.centres[some(len(modes.centres), 100)]:
        assert np.linalg.norm(window_mean(X, centre, bandwidth) - centre) <= 0.02 * bandwidth, f"{centre} is no mode"
    if accuracy is Accuracy.EXACT:
        assert np.all(pdist(modes.centres) > bandwidth), "two modes share a window"
        seeds = np.unique(np.round(X / bandwidth), axis=0) * bandwidth if problem.options.get("bin_seeding") else X
        ends = [climb(X, seed, bandwidth) for seed in seeds[some(len(seeds), 20)]]
        assert cdist(ends, modes.centres).min(axis=1).max() <= 1.01 * bandwidth, "a seed's mode is missing"


def same_modes(problem: Problem, our: Modes, peer: Modes, accuracy: Accuracy) -> None:
    """A peer with its own seeds and merging rule need only put most rows' modes in a window of one of ours."""
    bandwidth, gaps = problem.options["bandwidth"], cdist(peer.centres, our.centres).min(axis=1)
    if accuracy is Accuracy.APPROXIMATE:
        assert np.mean(gaps[peer.labels] <= bandwidth) >= 0.9
    else:
        assert len(our.centres) == len(peer.centres)
        assert gaps.max() <= 1e-3 * bandwidth
