"""The validity indices beside scikit-learn's."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.cluster import KMeans

from benchmarks.datasets import Array, blobs, fashion, fashion50, uniform
from benchmarks.workload import Accuracy, Call, Contender, Problem, Workload, bind, ours

Check = Callable[[Problem, Any, Accuracy], None]


def call(function: Callable[..., Any], problem: Problem) -> Call:
    return partial(function, problem.X, problem.Y, **problem.options)


def clustered(data: Callable[[], Array], k: int, **options: Any) -> Callable[[], Problem]:
    def problem() -> Problem:
        X = np.ascontiguousarray(data())
        return Problem(X, KMeans(k, max_iter=20, random_state=0).fit_predict(X), options)

    return problem


def labellings(n: int, k: int) -> Problem:
    """Two labellings that are the same for about 70% of the items."""
    rng = np.random.default_rng(0)
    labels = rng.integers(0, k, n)
    return Problem(labels, np.where(rng.random(n) < 0.7, labels, rng.integers(0, k, n)))


def silhouettes(problem: Problem, rows: Array) -> Array:
    X, labels, sizes = problem.X.astype(np.float64), problem.Y, np.bincount(problem.Y)
    found = np.empty(len(rows))
    for place, i in enumerate(rows):
        sums = np.bincount(labels, cdist(X[i : i + 1], X, problem.metric)[0])
        a, b = sums[labels[i]] / (sizes[labels[i]] - 1), np.delete(sums / sizes, labels[i]).min()
        found[place] = (b - a) / max(a, b)
    return found


def right_silhouettes(problem: Problem, found: Array, accuracy: Accuracy) -> None:
    rows = np.linspace(0, len(found) - 1, 200).astype(int)
    tolerance = 1e-5 if problem.X.dtype == np.float32 else 1e-12 if accuracy is Accuracy.EXACT else 1e-8
    np.testing.assert_allclose(found[rows], silhouettes(problem, rows), rtol=0, atol=tolerance)


def right_sample(problem: Problem, found: float, accuracy: Accuracy) -> None:
    rows = np.random.RandomState(0).permutation(len(problem.X))[: problem.options["sample_size"]]
    assert abs(found - silhouettes(problem, rows).mean()) < 1e-12


def as_scikit_learn(function: str, problem: Problem, found: float, accuracy: Accuracy) -> None:
    if accuracy is Accuracy.EXACT:
        np.testing.assert_allclose(found, getattr(metrics, function)(problem.X, problem.Y), rtol=1e-9)


def row(
    name: str, function: str, problem: Callable[[], Problem], target: float, check: Check | None = None
) -> Workload:
    """With no target, ours runs alone."""
    peers = [Contender("scikit-learn", "sklearn", bind(call, "sklearn.metrics", function))] * bool(target)
    contenders = [*peers, ours(bind(call, "fastcluster_nb.metrics", function))]
    return Workload(name, target, problem, contenders, check or partial(as_scikit_learn, function), linear)


def linear(problem: Problem) -> int:
    return int(problem.X.nbytes + 200 * len(problem.X) + 2 * 10**7)


def silhouette(name: str, data: Callable[[], Array], k: int, target: float, **options: str) -> Workload:
    problem = clustered(data, k, **options)
    return row(f"silhouette-{name}-k{k}", "silhouette_samples", problem, target, right_silhouettes)


SAMPLED = clustered(partial(blobs, 1_000_000, 8, 10), 10, sample_size=1000, random_state=0)
MILLION = clustered(partial(blobs, 1_000_000, 16, 20), 20)

WORKLOADS = [
    silhouette("fashion50-40k", lambda: fashion50()[:40_000], 16, 12),
    silhouette("uniform32-15k", partial(uniform, 15_000, 32), 16, 2),
    silhouette("fashion-10k", lambda: fashion()[:10_000], 2, 2),
    silhouette("cosine-fashion-10k", lambda: fashion()[:10_000], 10, 2, metric="cosine"),
    row("silhouette-sampled-blobs8-1M-k10", "silhouette_score", SAMPLED, 0, right_sample),
    row("adjusted-rand-10M-k100", "adjusted_rand_score", partial(labellings, 10_000_000, 100), 20),
    row("adjusted-rand-2M-k1M", "adjusted_rand_score", partial(labellings, 2_000_000, 1_000_000), 2),
    row("adjusted-mutual-info-100k-k100", "adjusted_mutual_info_score", partial(labellings, 100_000, 100), 2),
    row("davies-bouldin-blobs16-1M-k20", "davies_bouldin_score", MILLION, 2),
    row("calinski-harabasz-blobs16-1M-k20", "calinski_harabasz_score", MILLION, 2),
]
