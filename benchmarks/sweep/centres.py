"""Calls that measure rows against centres: k-means, the two distance kernels, and every `predict` and `transform`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from scipy.sparse import issparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from benchmarks import checks, distances, kmeans, neighbours
from benchmarks.hardware import THREADS
from benchmarks.kmeans import Fit
from benchmarks.registry import FLOOR, PARITY
from benchmarks.sweep.cases import EUCLIDEAN, METRICS, TREE_METRICS, Case, Family
from benchmarks.workload import Accuracy, Call, Contender, Problem, Workload, ours


def has_faiss(case: Case) -> bool:
    return case.dtype == "float32" and not case.is_sparse and case.metric in distances.FAISS_METRICS


def able(case: Case, contenders: Sequence[Contender]) -> list[Contender]:
    """Those that take the case's input, less those that could only be far behind."""
    has_blas = case.metric in EUCLIDEAN
    takes = {
        "faiss": has_faiss(case),
        "scipy": not case.is_sparse and case.metric != "haversine" and (not has_blas or case.n * case.k * case.d < 3e8),
    }
    return [contender for contender in contenders if takes.get(contender.package, True)]


def in_a_tree(count: int, problem: Problem) -> Call:
    return lambda: KDTree(problem.Y).query(problem.X, count, p=neighbours.power(problem), workers=THREADS)


def trees(case: Case, count: int = 1) -> list[Contender]:
    """A kd-tree of the centres, where it has a chance."""
    suits = case.metric in TREE_METRICS and not case.is_sparse and case.d <= 12 and case.k >= 32
    return [Contender("scipy tree", "scipy", partial(in_a_tree, count))] * suits


def some_rows(problem: Problem, centres: Any) -> tuple[Problem, slice]:
    """As many rows as can be checked in a moment."""
    rows = slice(None, None, 1 + problem.X.shape[0] // min(1000, 20 + 10**7 // centres.size))
    return replace(problem, X=problem.X[rows], Y=centres), rows


def is_right(problem: Problem, answer: Any, accuracy: Accuracy) -> None:
    """Of labels or of a matrix. The references for sparse rows and haversine are only as good as the peers."""
    part, rows = some_rows(problem, problem.Y)
    if issparse(part.X):
        part = replace(part, X=part.X.toarray())
    if part.metric in ("cosine", "haversine"):  # Near zero, their errors are not relative.
        accuracy = Accuracy.ROUNDED
    if isinstance(answer, tuple):
        checks.assignment(part, (answer[0][rows], answer[1][rows]), accuracy)
    else:
        (checks.nearest if answer.ndim == 1 else checks.matrix)(part, answer[rows], accuracy)


def is_right_for(problem: Problem, answer: tuple[Any, Any], accuracy: Accuracy) -> None:
    """The same, for an answer that comes with the model's own centres."""
    is_right(replace(problem, Y=answer[1]), answer[0], accuracy)


def labels_are_nearest(problem: Problem, fits: Fit | list[Fit], accuracy: Accuracy) -> None:
    fit = fits[0] if isinstance(fits, list) else fits
    assert len(fit.centres) == problem.options["n_clusters"]
    if fit.labels is not None:
        is_right_for(problem, (fit.labels, fit.centres), accuracy)


def as_good(luck: float, problem: Problem, our: Any, peers: Any, accuracy: Accuracy) -> None:
    def cost(fits: Fit | list[Fit]) -> float:
        if isinstance(fits, list):
            return float(np.mean([cost(fit) for fit in fits]))
        X, centres = problem.X.astype(np.float64), fits.centres.astype(np.float64)
        if problem.metric == "cosine":
            centres = normalize(centres)
        return np.average(metrics.pairwise_distances_argmin_min(X, centres)[1] ** 2, weights=problem.weights)

    mine, theirs = cost(our), cost(peers)
    if mine > theirs:
        assert_allclose(mine, theirs, rtol=luck, err_msg="the objective is above the peer's")


def lloyd(case: Case) -> Workload:
    """Spherical k-means has faiss beside it, and the plain one on rows of unit length."""
    is_spherical = case.metric == "cosine"

    def problem() -> Problem:
        posed = case.with_centres(n_clusters=case.k, max_iter=20, **(case.measure if is_spherical else {}))
        return replace(posed, X=normalize(posed.X), Y=normalize(posed.Y)) if is_spherical else posed

    contenders = kmeans.SPHERICAL if is_spherical else [*kmeans.LLOYD, kmeans.FAISS, kmeans.ELKAN]
    return Workload("", FLOOR, problem, able(case, contenders), labels_are_nearest, None, partial(as_good, 0.02))


def seeded(contenders: Sequence[Contender], case: Case) -> Workload:
    """Three seeds. On heavy tails, the draw of one outlier can move the objective severalfold."""
    agreement = partial(as_good, 3 if case.kind == "heavy-tailed" else 0.25)
    problem = partial(case.problem, n_clusters=case.k)
    return Workload("", FLOOR, problem, contenders, labels_are_nearest, None, agreement)


def kmeans_method(case: Case) -> Workload:
    if case.variant == "transform":
        return Workload("", PARITY, case.with_centres, kmeans.TRANSFORM, is_right)
    contenders = able(case, [*kmeans.PREDICT, kmeans.FAISS_PREDICT]) + trees(case)
    return Workload("", FLOOR, case.with_centres, contenders, is_right)


def kernel_peers(case: Case, is_matrix: bool) -> list[Contender]:
    return able(case, distances.PAIRWISE[1:]) if is_matrix else able(case, distances.ASSIGN[1:]) + trees(case)


def kernel(case: Case) -> Workload:
    is_matrix = case.family == "pairwise"
    contenders = [(distances.PAIRWISE if is_matrix else distances.ASSIGN)[0], *kernel_peers(case, is_matrix)]
    return Workload(
        "", PARITY if is_matrix else FLOOR, partial(case.with_centres, **case.measure), contenders, is_right
    )


def our_model(case: Case, problem: Problem) -> Call:
    """A method of a model whose centres are `Y`."""
    import fastcluster_nb

    Y = problem.Y
    if case.family == "birch-apply":
        model = fastcluster_nb.Birch(threshold=1e-9, n_clusters=None).fit(Y)
        Y = model.subcluster_centers_
    elif case.family == "lvq-apply":  # Each prototype is drawn to itself, and stays.
        model = fastcluster_nb.LVQ("lvq1", init=(Y, np.arange(len(Y))), max_iter=1).fit(Y, np.arange(len(Y)))
        Y = model.prototypes_
    elif case.family == "kmedoids-apply":
        model = fastcluster_nb.KMedoids(1, **case.measure_params).fit(Y[:2])
        model.cluster_centers_ = Y
    else:
        model = fastcluster_nb.MeanShift(bandwidth=1).fit(Y[:2])
        model.cluster_centers_ = Y
    method = model.transform if case.variant == "transform" else model.predict
    return lambda: (method(problem.X), Y)


def other_method(case: Case) -> Workload:
    """The other libraries' estimators only validate, and call these peers."""
    is_matrix, problem = case.variant == "transform", partial(case.with_centres, **case.measure)
    contenders = [ours(partial(our_model, case)), *kernel_peers(case, is_matrix)]
    return Workload("", PARITY if is_matrix else FLOOR, problem, contenders, is_right_for)


def density_method(case: Case) -> Workload:
    """DBSCAN and HDBSCAN, fitted to `Y`, beside the search for one neighbour or ten that a peer would start with."""
    if case.variant == "MeanShift":
        return other_method(case)

    def eps(problem: Problem) -> float:
        return 1.001 * float(np.median(cdist(problem.X[:20], problem.Y).min(axis=1)))

    def predict(problem: Problem) -> Call:
        from fastcluster_nb import DBSCAN, HDBSCAN

        model = (DBSCAN(eps(problem), min_samples=1) if case.variant == "DBSCAN" else HDBSCAN()).fit(problem.Y)
        return lambda: (model.predict(problem.X), model.labels_)

    def scan(problem: Problem) -> Call:
        return lambda: NearestNeighbors(n_neighbors=10, n_jobs=THREADS).fit(problem.Y).kneighbors(problem.X)

    def follows_a_neighbour(problem: Problem, answer: tuple[Any, Any], accuracy: Accuracy) -> None:
        reach = eps(problem)
        for label, row in zip(answer[0], cdist(problem.X[:50], problem.Y), strict=False):
            if case.variant == "DBSCAN":
                assert label == min(answer[1][row <= reach], default=-1)
            else:
                assert label in [-1, *answer[1][row <= np.sort(row)[9]]]

    scanner = Contender("scikit-learn", "sklearn", scan)
    peers = kernel_peers(case, False) if case.variant == "DBSCAN" else [*trees(case, 10), scanner]
    return Workload("", FLOOR, case.with_centres, [ours(predict), *peers], follows_a_neighbour)


def density_cost(case: Case) -> float:
    if case.variant != "HDBSCAN":
        return one_pass(case)
    return 2 * one_pass(case) + 2e-6 * case.n if case.k >= 10 else np.inf


def passes(count: float, case: Case) -> float:
    return count * case.n * (case.k * case.pair_seconds + 1e-9 * case.d + 1e-8)


def one_pass(case: Case) -> float:
    """A matrix costs its memory too."""
    is_matrix = case.variant == "transform" or case.family == "pairwise"
    return passes(1, case) + is_matrix * 2e-8 * case.n * case.k


def seeding_cost(case: Case) -> float:
    return 3 * case.k * (2e-4 + case.n * (5e-8 + 1e-9 * case.d))


def mini_batch_cost(case: Case) -> float:
    return seeding_cost(case._replace(n=min(case.n, max(3072, 3 * case.k)))) + passes(10, case)


BOTH = ("predict", "transform")
ANY_ROWS = {"takes_weights": True, "takes_sparse": True}

FAMILIES = [
    Family("kmeans-fit", lloyd, partial(passes, 12), metrics=("euclidean", "euclidean", "cosine"), **ANY_ROWS),
    Family("kmeans-defaults", partial(seeded, kmeans.SEEDED), lambda c: seeding_cost(c) + passes(60, c), **ANY_ROWS),
    Family("kmeans-plusplus", partial(seeded, kmeans.SEEDING), seeding_cost, **ANY_ROWS),
    Family("kmeans-apply", kmeans_method, one_pass, BOTH, takes_sparse=True),
    Family("minibatch-fit", partial(seeded, kmeans.MINI_BATCH), mini_batch_cost, **ANY_ROWS),
    Family(
        "minibatch-partial_fit",
        partial(seeded, kmeans.PARTIAL_FIT),
        lambda c: mini_batch_cost(c) + 2e-6 * c.n if c.k <= kmeans.BATCH_SIZE else np.inf,
        takes_sparse=True,
    ),
    Family("assign", kernel, one_pass, metrics=METRICS, takes_sparse=True),
    Family("pairwise", kernel, one_pass, metrics=METRICS, takes_sparse=True),
    Family("kmedoids-apply", other_method, one_pass, BOTH, METRICS),
    Family("birch-apply", other_method, one_pass, BOTH, takes_sparse=True),
    Family("density-apply", density_method, density_cost, ("MeanShift", "DBSCAN", "HDBSCAN")),
]
