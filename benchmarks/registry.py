"""Every workload, with its target and its peers. A new benchmark is a new row of `WORKLOADS`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.cluster import KMeans

from benchmarks import checks, distances, kmeans
from benchmarks.datasets import Array, blobs, fashion, fashion50, flights, glosses, glosses_tfidf, pixels, uniform
from benchmarks.kmeans import FAISS, FAISS_PREDICT, LLOYD, PREDICT, SUPERKMEANS
from benchmarks.workload import Contender, Problem, Workload, lean

Data = Callable[[], Array]

FLOOR = 2  # Over the fastest peer, wherever no higher target is set.
PARITY = 1  # For calls that only fill a large matrix.


def start(X: Array, k: int) -> Array:
    """Random rows, nudged: exact ties would let rounding send each library down a path of its own."""
    rng = np.random.default_rng(0)
    rows = X[rng.choice(X.shape[0], k, replace=False)]
    rows = rows.toarray() if issparse(rows) else rows
    return (rows + rng.normal(0, 0.01 * rows.std(), rows.shape)).astype(X.dtype)


def lloyd(name: str, target: float, data: Data, k: int, contenders: Sequence[Contender], **options: Any) -> Workload:
    """Twenty iterations from one start, with `tol=0`."""

    def problem() -> Problem:
        X = data()
        return Problem(X, start(X, k), {"n_clusters": k, "max_iter": 20, **options})

    return Workload(f"{name}-k{k}", target, problem, contenders, checks.same_start, lean)


def seeded(
    name: str, target: float, data: Data, k: int, contenders: Sequence[Contender], luck: float, **options: Any
) -> Workload:
    """A run for each of three seeds, which decide how long it takes and move its objective by `luck`."""
    reference = next(contender for contender in contenders if contender.name == "scikit-learn")

    def problem() -> Problem:
        return Problem(data(), options={"n_clusters": k, **options})

    return Workload(f"{name}-k{k}", target, problem, contenders, partial(checks.as_good_as, reference, luck), lean)


def trained(data: Data, k: int) -> Problem:
    """The data, and the centres of a short fit to a part of it."""
    X = data()
    part = X[:: 1 + X.shape[0] // 20_000]
    return Problem(X, KMeans(k, init=start(part, k), max_iter=5).fit(part).cluster_centers_)


def predict(name: str, data: Data, k: int, contenders: Sequence[Contender]) -> Workload:
    return Workload(f"predict-{name}-k{k}", FLOOR, partial(trained, data, k), contenders, checks.nearest)


def transform(name: str, data: Data, k: int) -> Workload:
    return Workload(f"transform-{name}-k{k}", PARITY, partial(trained, data, k), kmeans.TRANSFORM, checks.matrix)


def kernels(
    name: str, data: Data, metric: str, without: Sequence[str] = (), n: int = 50_000, **options: Any
) -> list[Workload]:
    """`assign` of n rows to 256, and `pairwise_distances` of n/10 rows to 2,000, without the named peers."""

    def problem(n_rows: int, n_columns: int) -> Problem:
        X = data()
        return Problem(X[:n_rows], X[-n_columns:], {"metric": metric, **options})

    assign = [contender for contender in distances.ASSIGN if contender.name not in without]
    pairwise = [contender for contender in distances.PAIRWISE if contender.name not in without]
    return [
        Workload(f"assign-{metric}-{name}", FLOOR, partial(problem, n, 256), assign, checks.assignment),
        Workload(f"pairwise-{metric}-{name}", PARITY, partial(problem, n // 10, 2000), pairwise, checks.matrix),
    ]


def fashion50_f32() -> Array:
    return fashion50().astype(np.float32)


def flights1000() -> Array:
    return flights()[::327][:1000].copy()


def categories() -> Array:
    return np.floor(4 * uniform(60_000, 32, np.float32))


def places() -> Array:
    """Latitudes and longitudes, in radians."""
    return (uniform(60_000, 2) - 0.5) * [np.pi, 2 * np.pi]


# faiss and superkmeans compute in float32 only, so they sit out the float64 rows.
WORKLOADS = [
    lloyd("kmeans-pixels", 6, pixels, 64, [*LLOYD, FAISS]),
    lloyd("kmeans-flights", 3, flights, 16, LLOYD),
    lloyd("kmeans-blobs", 4, partial(blobs, 1_000_000, 32, 100, np.float32), 100, [*LLOYD, FAISS]),
    lloyd("kmeans-uniform", 2.5, partial(uniform, 300_000, 64, np.float32), 256, [*LLOYD, FAISS]),
    lloyd("kmeans-fashion", 3, fashion, 256, [*LLOYD, FAISS, SUPERKMEANS]),
    lloyd("kmeans-glosses", 2.5, glosses, 1024, [*LLOYD, FAISS, SUPERKMEANS]),
    seeded("defaults-fashion50", 5, fashion50_f32, 100, kmeans.SEEDED, luck=0.005),
    seeded("restarts-flights1000", 2, flights1000, 8, kmeans.SEEDED, luck=0.02, n_init=10),
    lloyd("sparse-tfidf", FLOOR, glosses_tfidf, 64, LLOYD),
    lloyd("spherical-glosses", FLOOR, glosses, 256, kmeans.SPHERICAL, metric="cosine"),
    seeded("minibatch-fashion50", FLOOR, fashion50_f32, 100, kmeans.MINI_BATCH, luck=0.01),
    seeded("partial_fit-fashion50", FLOOR, fashion50_f32, 100, kmeans.PARTIAL_FIT, luck=0.01),
    seeded("plusplus-fashion50", FLOOR, fashion50_f32, 100, kmeans.SEEDING, luck=0.02),
    predict("pixels", pixels, 64, [*PREDICT, FAISS_PREDICT]),
    predict("flights", flights, 16, PREDICT),
    predict("glosses", glosses, 1024, [*PREDICT, FAISS_PREDICT]),
    predict("sparse-tfidf", glosses_tfidf, 64, PREDICT),
    transform("flights", flights, 16),
    transform("fashion", fashion, 256),
    *kernels("fashion50", fashion50_f32, "euclidean"),
    *kernels("fashion50-f64", fashion50, "euclidean", without=["faiss"]),
    *kernels("fashion50", fashion50_f32, "sqeuclidean"),
    *kernels("glosses", glosses, "cosine", n=20_000),
    *kernels("fashion50", fashion50_f32, "manhattan"),
    *kernels("fashion50", fashion50_f32, "chebyshev"),
    *kernels("fashion50", fashion50_f32, "minkowski", n=5000, p=3),
    *kernels("categories", categories, "hamming", without=["faiss"]),
    *kernels("places", places, "haversine", without=["faiss", "scipy"]),
]
