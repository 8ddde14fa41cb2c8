"""Pairwise distances and the nearest centre in each library."""

from functools import partial

import numpy as np
from scipy.cluster.vq import vq
from scipy.spatial.distance import cdist
from sklearn import metrics

from benchmarks.datasets import Array
from benchmarks.hardware import THREADS
from benchmarks.workload import Call, Contender, Problem, ours

FAISS_METRICS = {
    "euclidean": "METRIC_L2",
    "sqeuclidean": "METRIC_L2",
    "cosine": "METRIC_INNER_PRODUCT",
    "manhattan": "METRIC_L1",
    "chebyshev": "METRIC_Linf",
    "minkowski": "METRIC_Lp",
}


def our_kernel(name: str, problem: Problem) -> Call:
    import fastcluster_kernels

    return partial(getattr(fastcluster_kernels, name), problem.X, problem.Y, **problem.options)


def sklearn_pairwise(problem: Problem, n_jobs: int | None = None) -> Call:
    if problem.metric == "sqeuclidean":  # Under that name scikit-learn calls SciPy, which is much slower.
        return partial(metrics.pairwise_distances, problem.X, problem.Y, n_jobs=n_jobs, squared=True)
    return partial(metrics.pairwise_distances, problem.X, problem.Y, n_jobs=n_jobs, **problem.options)


def sklearn_assign(problem: Problem) -> Call:
    keywords = {name: value for name, value in problem.options.items() if name != "metric"}
    nearest = partial(metrics.pairwise_distances_argmin_min, metric=problem.metric, metric_kwargs=keywords)
    return partial(nearest, problem.X, problem.Y)


def scipy_pairwise(problem: Problem) -> Call:
    options = problem.options | ({"metric": "cityblock"} if problem.metric == "manhattan" else {})
    return partial(cdist, problem.X, problem.Y, **options)


def scipy_assign(problem: Problem) -> Call:
    if problem.metric == "euclidean":
        return partial(vq, problem.X, problem.Y)
    pairwise = scipy_pairwise(problem)

    def assign() -> tuple[Array, Array]:
        distances = pairwise()
        labels = distances.argmin(axis=1)
        return labels, distances[np.arange(len(labels)), labels]

    return assign


def faiss_arguments(problem: Problem) -> dict[str, object]:
    import faiss

    X, Y = problem.X, problem.Y
    if problem.metric == "cosine":
        X, Y = X.copy(), Y.copy()
        faiss.normalize_L2(X)
        faiss.normalize_L2(Y)
    metric = getattr(faiss, FAISS_METRICS[problem.metric])
    return {"xq": X, "xb": Y, "metric": metric, "metric_arg": problem.options.get("p", 0)}


def from_faiss(problem: Problem, scores: Array) -> Array:
    """Turn faiss's similarities and powers of distances into distances, in place."""
    if problem.metric == "cosine":
        np.subtract(1, scores, out=scores)
    elif problem.metric in ("euclidean", "minkowski"):
        scores **= 1 / problem.options.get("p", 2)
    return scores


def faiss_pairwise(problem: Problem) -> Call:
    import faiss

    return lambda: from_faiss(problem, faiss.pairwise_distances(**faiss_arguments(problem)))


def faiss_assign(problem: Problem) -> Call:
    import faiss

    def assign() -> tuple[Array, Array]:
        scores, labels = faiss.knn(k=1, **faiss_arguments(problem))
        return labels.ravel(), from_faiss(problem, scores.ravel())

    return assign


PAIRWISE = [
    ours(partial(our_kernel, "pairwise_distances")),
    Contender("scikit-learn", "sklearn", sklearn_pairwise),
    Contender("scikit-learn n_jobs", "sklearn", partial(sklearn_pairwise, n_jobs=THREADS)),
    Contender("faiss", "faiss", faiss_pairwise),
    Contender("scipy", "scipy", scipy_pairwise),
]
ASSIGN = [
    ours(partial(our_kernel, "assign")),
    Contender("scikit-learn", "sklearn", sklearn_assign),
    Contender("faiss", "faiss", faiss_assign),
    Contender("scipy", "scipy", scipy_assign),
]
