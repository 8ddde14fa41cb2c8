"""The neighbour kernels and the density estimators. Here `k` is about the number of rows in a neighbourhood."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import issparse
from sklearn.metrics import adjusted_rand_score

from benchmarks import density, density_checks, neighbour_checks, neighbours
from benchmarks.datasets import Array
from benchmarks.density import Clusters, Modes, Ordering, Tree
from benchmarks.hardware import THREADS
from benchmarks.registry import FLOOR
from benchmarks.sweep.cases import METRICS, TREE_METRICS, Case, Family
from benchmarks.sweep.centres import has_faiss, is_right_for
from benchmarks.true_neighbours import AllDistances, true_neighbours
from benchmarks.workload import Accuracy, Call, Contender, Problem, Workload, bind, ours


def dense(problem: Problem) -> Problem:
    return replace(problem, X=problem.X.toarray()) if issparse(problem.X) else problem


def reach(case: Case, problem: Problem) -> float:
    """A radius that holds about k rows beside a typical row's copies, and is clear of ties."""
    whole = dense(replace(problem, options=case.measure))
    truth = AllDistances(whole) if case.metric == "euclidean" else true_neighbours(whole)
    positive = (each[each > 1e-9] for each in (truth.distances(row, slice(None)) for row in range(7)))
    return 1.001 * float(np.median([np.partition(each, k := min(case.k, len(each) - 1))[k] for each in positive]))


def within(case: Case, name: str, **options: Any) -> Problem:
    problem = case.problem()
    return replace(problem, options={name: reach(case, problem), **options})


def searchers(case: Case, contenders: Sequence[Contender]) -> list[Contender]:
    has_tree = case.metric in TREE_METRICS and (case.d <= 20 or case.n**2 * case.d < 3e8)
    may_scan = case.n**2 * case.pair_seconds < 2
    takes = {"scipy": has_tree, "faiss": may_scan and has_faiss(case), "sklearnex": may_scan and not case.is_sparse}
    return [each for each in contenders if takes.get(each.package, True)]


def sklearnex_knn(problem: Problem) -> Call:
    from sklearnex.neighbors import NearestNeighbors

    model = NearestNeighbors(metric=problem.metric, p=neighbours.power(problem), n_jobs=THREADS)
    return lambda: model.fit(problem.X).kneighbors(problem.X, problem.options["k"])[::-1]


def right_lists(problem: Problem, answer: Any, accuracy: Accuracy) -> None:
    """The neighbours of twenty rows, against all their distances."""
    truth = true_neighbours(problem)
    for row in neighbour_checks.some(len(problem.X), 20):
        every = truth.distances(row, slice(None))
        if "k" in problem.options:
            assert_allclose(every[answer[0][row]], np.sort(every)[: problem.options["k"]], rtol=1e-9, atol=1e-14)
        else:
            assert_array_equal(np.sort(answer.of(row)[0]), np.flatnonzero(every <= problem.options["radius"]))


def knn(case: Case) -> Workload:
    return Workload(
        "",
        FLOOR,
        partial(case.problem, k=case.k, **case.measure),
        searchers(case, [*neighbours.KNN, Contender("sklearnex", "sklearnex", sklearnex_knn)]),
        right_lists,
    )


def radius(case: Case) -> Workload:
    problem = partial(within, case, "radius", **case.measure)
    return Workload("", FLOOR, problem, searchers(case, neighbours.RADIUS), right_lists)


def search_cost(case: Case) -> float:
    """A tree's cost doubles with about every feature, until it measures every pair."""
    scan = case.n * (case.pair_seconds + (2e-8 if case.metric in ("cosine", "hamming") or case.is_sparse else 0))
    tree = (1e-6 + 1e-7 * case.k**0.5) * 1.6 ** min(case.d, 40) * {"euclidean": 1, "minkowski": 20}.get(case.metric, 4)
    has_tree = case.metric in (*TREE_METRICS, "haversine") and not case.is_sparse
    return case.n * ((min(scan, tree) if has_tree else scan) + (4e-7 if case.kind == "heavy-tailed" else 1e-7) * case.k)


def labels_every_row(problem: Problem, answer: Any, accuracy: Accuracy) -> None:
    """The peer's answer is the reference."""
    assert len(answer[0]) >= problem.X.shape[0] - 1


def same_cores(problem: Problem, our: Clusters, peer: Clusters, accuracy: Accuracy) -> None:
    """The peers' rounding may move a few rows across eps."""
    mine, theirs = density_checks.core_mask(our), density_checks.core_mask(peer)
    assert np.mean(mine != theirs) <= 0.005
    assert adjusted_rand_score(our.labels[mine & theirs], peer.labels[mine & theirs]) > 0.98


def dbscan(case: Case) -> Workload:
    """The dbscan package is exact in the plane."""
    is_plain = case.metric == "euclidean" and not case.is_sparse
    problem = partial(within, case, "eps", min_samples=case.k, **({} if is_plain else case.measure))
    peers = [density.GRID_DBSCAN] * (is_plain and case.d == 2 and not case.is_weighted) + [density.SKLEARN_DBSCAN]
    peers += [density.SKLEARNEX_DBSCAN] * (is_plain and case.n**2 * case.pair_seconds < 2)
    return Workload("", FLOOR, problem, [*peers, density.DBSCAN], labels_every_row, None, same_cores)


def close(found: Array, peers: Array, problem: Problem) -> None:
    """In float32, and through dot products, the peers' distances are good only beside the largest."""
    assert_allclose(found, peers, rtol=1e-6, atol=np.max(peers) * (2e-3 if problem.X.dtype == np.float32 else 1e-6))


def sklearn_hdbscan(problem: Problem) -> Call:
    from sklearn.cluster import HDBSCAN

    def fit() -> Tree:
        tree = HDBSCAN(n_jobs=THREADS, copy=True, **problem.options).fit(problem.X)._single_linkage_tree_
        return Tree(tree["left_node"], tree["value"])

    return fit


def hdbscan(case: Case) -> Workload:
    def same_weights(problem: Problem, our: Tree, peer: Tree, accuracy: Accuracy) -> None:
        close(our.weights, np.sort(peer.weights), problem)

    peer = (
        density.QUITEFASTMST
        if case.metric == "euclidean" and case.d > 1
        else Contender("scikit-learn", "sklearn", sklearn_hdbscan)
    )
    problem = partial(case.problem, min_cluster_size=max(5, case.k), min_samples=case.k, **case.measure_params)
    return Workload("", FLOOR, problem, [peer, density.HDBSCAN], labels_every_row, None, same_weights)


def spanning_cost(case: Case) -> float:
    if case.metric == "euclidean" and 1 < case.d <= 20:
        return 2 * search_cost(case) + 1e-9 * case.n * case.k**2
    return case.n**2 * (5e-9 + max(2 * case.pair_seconds, 5e-10 * case.d)) + 1e-9 * case.n * case.k**2


def optics(case: Case) -> Workload:
    def same_cores(problem: Problem, our: Ordering, peer: Ordering, accuracy: Accuracy) -> None:
        """Ties, which the peer's rounding breaks, can change the order."""
        close(our.core_distances, peer.core_distances, problem)

    problem = partial(case.problem, min_samples=case.k, **case.measure)
    return Workload("", FLOOR, problem, [density.SKLEARN_OPTICS, density.OPTICS], labels_every_row, None, same_cores)


def optics_cost(case: Case) -> float:
    return case.n * (1e-3 + case.n * (5e-8 + 2e-9 * case.d + case.pair_seconds))


def mean_shift(case: Case) -> Workload:
    def labels_are_nearest(problem: Problem, modes: Modes, accuracy: Accuracy) -> None:
        is_right_for(problem, (modes.labels, modes.centres), accuracy)

    def same_modes(problem: Problem, our: Modes, peer: Modes, accuracy: Accuracy) -> None:
        density_checks.same_modes(problem, our, peer, Accuracy.APPROXIMATE)

    def in_processes(problem: Problem) -> Call:
        shift = density.SKLEARN_MEAN_SHIFT.prepare
        shift(Problem(problem.X[:4], options={"bandwidth": 1}))()  # Starts them.
        return shift(problem)

    shared = Contender("scikit-learn n_jobs", "joblib", in_processes)
    serial = Contender("scikit-learn", "sklearn", bind(density.mean_shift, "sklearn.cluster", "MeanShift"))
    problem = partial(within, case, "bandwidth", bin_seeding=case.variant == "bins")
    return Workload("", FLOOR, problem, [shared, serial, density.MEAN_SHIFT], labels_are_nearest, None, same_modes)


def mean_shift_cost(case: Case) -> float:
    """In many dimensions a bin's centre is out of reach of its rows, and scikit-learn finds no mode."""
    n_seeds = case.n if case.variant == "rows" else min(case.n, 2**case.d * case.n / case.k) if case.d <= 8 else np.inf
    return 3e-6 * case.n + 8 * n_seeds * (3e-4 + 2e-8 * case.k + 1e-9 * case.n * case.d * (case.d > 8))


def bandwidth(case: Case) -> Workload:
    def call(function: Any, problem: Problem) -> Call:
        return lambda: np.array([function(problem.X, quantile=case.k / case.n, n_jobs=THREADS)])

    def is_a_width(problem: Problem, width: Array, accuracy: Accuracy) -> None:
        assert width[0] >= 0

    def same_width(problem: Problem, our: Array, peer: Array, accuracy: Accuracy) -> None:
        assert_allclose(our, peer, atol=1e-3 * problem.X.std() * case.d**0.5)

    peer = Contender("scikit-learn", "sklearn", bind(call, "sklearn.cluster", "estimate_bandwidth"))
    contenders = [peer, ours(bind(call, "fastcluster_nb", "estimate_bandwidth"))]
    return Workload("", FLOOR, case.problem, contenders, is_a_width, None, same_width)


FAMILIES = [
    Family("knn", knn, search_cost, metrics=METRICS),
    Family("radius", radius, search_cost, metrics=METRICS),
    Family(
        "dbscan", dbscan, lambda case: 2 * search_cost(case), metrics=METRICS, takes_weights=True, takes_sparse=True
    ),
    Family("hdbscan", hdbscan, spanning_cost, metrics=METRICS),
    Family("optics", optics, optics_cost, metrics=METRICS),
    Family("meanshift-fit", mean_shift, mean_shift_cost, ("rows", "bins")),
    Family("meanshift-bandwidth", bandwidth, lambda case: 3 * search_cost(case) + 3e-5 * case.n),
]
