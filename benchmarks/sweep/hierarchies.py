"""Linkage, DIANA, BIRCH and spectral clustering."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph

from benchmarks import birch, divisive, linkage, spectral
from benchmarks.datasets import Array, Indices
from benchmarks.registry import FLOOR
from benchmarks.sweep.cases import SCIPY_METRICS, Case, Family
from benchmarks.sweep.neighbourhoods import close, dense, search_cost, spanning_cost
from benchmarks.workload import Accuracy, Call, Contender, Problem, Workload, bind, ours

GEOMETRIC = ("ward", "centroid", "median")
METHODS = ("single", "complete", "average", "weighted", *GEOMETRIC)
METRICS = tuple(metric for metric in SCIPY_METRICS if metric != "minkowski")  # `linkage` takes no power.


def merges_every_row(problem: Problem, answer: Array, accuracy: Accuracy) -> None:
    assert np.isfinite(answer).all()
    assert len(answer) == (len(problem.X) - 1 if problem.X.ndim == 2 else int((2 * len(problem.X)) ** 0.5))


def same_heights(problem: Problem, our: Array, peers: Array, accuracy: Accuracy) -> None:
    """Under Hamming's metric most merges are ties, and only the first heights must agree."""
    some = slice(1 if problem.metric == "hamming" else None)
    close(linkage.heights(our)[some], linkage.heights(peers)[some], problem)


def link(case: Case) -> Workload:
    method, metric = case.variant, case.metric.replace("manhattan", "cityblock")

    def problem() -> Problem:
        posed = case.problem(method=method, metric=metric)
        return replace(posed, X=pdist(posed.X, metric)) if case.family == "linkage-condensed" else posed

    peers = [linkage.MATRIX] * (case.n <= 10_000)
    if case.family == "linkage" and method in ("single", *GEOMETRIC):
        has_tree = method == "single" and metric == "euclidean" and case.d > 1
        peers = [linkage.QUITEFASTMST] * has_tree + [linkage.VECTOR] * (case.n <= 30_000) + peers
    return Workload("", FLOOR, problem, [*peers, linkage.OURS], merges_every_row, None, same_heights)


def linkage_cost(case: Case) -> float:
    if case.variant in GEOMETRIC and case.metric != "euclidean":
        return np.inf
    if case.variant == "single" and case.family == "linkage":
        return spanning_cost(case._replace(k=2))
    return case.n**2 * (1.5e-8 + 3e-10 * case.d)


def estimate(estimator: Any, problem: Problem) -> Call:
    model = estimator(compute_distances=True, compute_full_tree=True, **problem.options)
    return lambda: model.fit(problem.X).distances_


def agglomerative(case: Case) -> Workload:
    """With a graph of neighbours, which a path through the rows keeps connected."""

    def problem() -> Problem:
        posed = case.problem(n_clusters=case.k, linkage=case.variant)
        graph = kneighbors_graph(posed.X, 10).tolil()
        graph.setdiag(1, 1)
        return replace(posed, options=posed.options | {"connectivity": graph.tocsr()})

    def same_tops(problem: Problem, our: Array, peers: Array, accuracy: Accuracy) -> None:
        """The order in which copies merge changes the graph."""
        if case.kind != "duplicates":
            same_heights(problem, our, peers, accuracy)

    peer = Contender("scikit-learn", "sklearn", bind(estimate, "sklearn.cluster", "AgglomerativeClustering"))
    contenders = [peer, ours(bind(estimate, "fastcluster_nb", "AgglomerativeClustering"))]
    return Workload("", FLOOR, problem, contenders, merges_every_row, None, same_tops)


def diana(case: Case) -> Workload:
    contenders = [Contender("R", "Rscript", divisive.in_r), ours(divisive.fit)]
    return Workload("", FLOOR, partial(case.problem, **case.measure), contenders, merges_every_row, None, same_heights)


def birch_fit(case: Case) -> Workload:
    """The threshold is a little under the distance from a typical row to the nearest of k others."""

    def problem() -> Problem:
        posed = case.problem()
        X = dense(posed).X
        gaps = cdist(X[-25:], X[: case.k])
        threshold = 0.6 * float(np.median(np.where(gaps > 0, gaps, np.inf).min(axis=1)))
        return replace(posed, options={"threshold": threshold, "n_clusters": min(case.k, 10)})

    def labels_every_row(problem: Problem, answer: birch.Answer, accuracy: Accuracy) -> None:
        assert len(answer[0]) == case.n

    def same_subclusters(problem: Problem, our: birch.Answer, peers: birch.Answer, accuracy: Accuracy) -> None:
        """scikit-learn's float32 sums, and ties among copies, lead to another tree."""
        if case.dtype == "float64" and case.kind != "duplicates":
            assert adjusted_rand_score(our[0], peers[0]) > 0.99
        np.testing.assert_allclose(len(our[1]), len(peers[1]), rtol=0.2, atol=2)

    contenders = [birch.SKLEARN, ours(bind(birch.fit, "fastcluster_nb", "Birch"))]
    return Workload("", FLOOR, problem, contenders, labels_every_row, None, same_subclusters)


def birch_cost(case: Case) -> float:
    n_subclusters = min(case.n, 3 * case.k) if case.d <= 8 else case.n / 2
    return case.n * (4e-5 + 1e-7 * case.d) + n_subclusters**2 * (2e-8 + 4e-10 * case.d)


def spectral_fit(case: Case) -> Workload:
    """All of scikit-learn's solvers count, although two of them may stop short."""

    def problem() -> Problem:
        posed = case.problem(n_clusters=case.k, affinity=case.variant)
        gamma = float(1 / np.median(pdist(posed.X[:100], "sqeuclidean")))
        return replace(posed, options=posed.options | {"gamma": gamma})

    def as_good(problem: Problem, our: Indices, peers: Indices, accuracy: Accuracy) -> None:
        """Compare the mean share of a cluster's weight that leaves it."""
        if case.variant == "rbf":
            W = rbf_kernel(problem.X, gamma=problem.options["gamma"]) - np.eye(case.n)
        else:
            W = (graph := kneighbors_graph(problem.X, 9)) + graph.T

        def cut(labels: Indices) -> float:
            flows = W @ (members := np.eye(case.k)[labels])
            return 1 - np.mean((members * flows).sum(axis=0) / np.maximum(flows.sum(axis=0), 1e-300))

        assert cut(our) <= cut(peers) + 0.1, f"a cut of {cut(our)}, not {cut(peers)}"

    solvers = ["lobpcg", "arpack"] if case.variant == "rbf" else ["amg", "lobpcg", "arpack"]
    workload = spectral.row("", case.rows, case.k, FLOOR, solvers)
    return workload._replace(problem=problem, agreement=as_good)


def spectral_cost(case: Case) -> float:
    graph = case.n**2 * (6e-8 + case.pair_seconds) if case.variant == "rbf" else search_cost(case._replace(k=10))
    return graph + case.k * (4e-3 + case.n * (1e-5 + 1e-7 * case.k))


FAMILIES = [
    Family("linkage", link, linkage_cost, METHODS, METRICS),
    Family("linkage-condensed", link, linkage_cost, METHODS),
    Family("linkage-graph", agglomerative, lambda c: c.n * (1e-4 + 1e-6 * c.d + 1e-7 * c.n), ("ward", *METHODS[:3])),
    Family("diana", diana, lambda c: c.n**2 * (2e-9 * c.n + 2e-9 * c.d), metrics=("euclidean", "manhattan")),
    Family("birch-fit", birch_fit, birch_cost, takes_sparse=True),
    Family("spectral", spectral_fit, spectral_cost, ("rbf", "nearest_neighbors")),
]
