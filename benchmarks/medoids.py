"""k-medoids beside the kmedoids package, which needs the matrix of distances first."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import issparse
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances

from benchmarks.datasets import Array, Indices, blobs, fashion, fashion50
from benchmarks.distances import sklearn_pairwise
from benchmarks.hardware import THREADS
from benchmarks.workload import Accuracy, Call, Contender, Problem, Workload, ours


def fit(problem: Problem) -> Call:
    from fastcluster_nb import KMedoids

    return lambda: KMedoids(random_state=0, **problem.options).fit(problem.X).medoid_indices_


def with_matrix(problem: Problem) -> Call:
    import kmedoids

    search = {
        "fasterpam": partial(kmedoids.fasterpam, n_cpu=THREADS),
        "pam": partial(kmedoids.fastpam1, init="build"),  # PAM's result, k times as fast.
        "alternate": kmedoids.alternating,
    }[problem.options["method"]]
    k = problem.options["n_clusters"]
    matrix = sklearn_pairwise(Problem(problem.X, options={"metric": problem.metric, **keywords(problem)}))
    return lambda: search(matrix(), k, random_state=0).medoids


def keywords(problem: Problem) -> dict[str, float]:
    return problem.options.get("metric_params") or {}


def distances(problem: Problem, rows: Indices) -> Array:
    X = problem.X.astype(np.float64)
    measure = pairwise_distances if issparse(X) or problem.metric == "haversine" else cdist
    return measure(X, X[rows], metric=problem.metric.replace("manhattan", "cityblock"), **keywords(problem))


def is_an_optimum(problem: Problem, medoids: Indices, accuracy: Accuracy) -> None:
    """No swap with one of 200 rows helps. Alternation and CLARA promise only distinct medoids."""
    assert len(set(medoids)) == problem.options["n_clusters"]
    if problem.options["method"] in ("pam", "fasterpam"):
        to_medoids, tried = distances(problem, medoids), np.linspace(0, problem.X.shape[0] - 1, 200).astype(int)
        (nearest, second), labels = np.sort(to_medoids)[:, :2].T, to_medoids.argmin(axis=1)
        for column in distances(problem, tried).T:
            kept = np.minimum(column, nearest)
            swapped = kept.sum() + np.bincount(labels, np.minimum(column, second) - kept).min()
            assert swapped >= nearest.sum() * (1 - (1e-12 if accuracy is Accuracy.EXACT else 1e-5))


def as_good(problem: Problem, medoids: Indices, peers: Indices, accuracy: Accuracy) -> None:
    luck = {"pam": 1e-6, "fasterpam": 0.003, "alternate": 0.02}[problem.options["method"]]
    our_cost, their_cost = (distances(problem, rows).min(axis=1).sum() for rows in (medoids, peers))
    assert our_cost <= their_cost * (1 + luck)


def row(name: str, data: Callable[[], Array], k: int, method: str, target: float, **options: str) -> Workload:
    """With no target, ours runs alone."""
    contenders = [Contender("kmedoids", "kmedoids", with_matrix)] * bool(target) + [ours(fit)]

    def problem() -> Problem:
        return Problem(data(), options={"n_clusters": k, "method": method, **options})

    limit = None if target else lambda _: 10**9
    return Workload(f"kmedoids-{method}-{name}-k{k}", target, problem, contenders, is_an_optimum, limit, as_good)


def fashion50_f32(n: int) -> Callable[[], Array]:
    return lambda: fashion50()[:n].astype(np.float32)


WORKLOADS = [
    row("fashion50-20k", fashion50_f32(20_000), 50, "fasterpam", 5),
    row("manhattan-fashion50-5k", fashion50_f32(5000), 10, "fasterpam", 2, metric="manhattan"),
    row("fashion-5k", lambda: fashion()[:5000].copy(), 20, "fasterpam", 2),
    row("fashion50-3k", fashion50_f32(3000), 20, "pam", 2),
    row("fashion50-8k", fashion50_f32(8000), 10, "alternate", 2),
    row("blobs8-100k", partial(blobs, 100_000, 8, 20), 20, "fasterpam", 0),
    row("blobs8-5M", partial(blobs, 5_000_000, 8, 20), 20, "clara", 0),
]
