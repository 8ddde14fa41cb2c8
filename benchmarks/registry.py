"""Every workload, with its target and its peers. A new benchmark is a new row of `WORKLOADS`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.cluster import KMeans

from benchmarks import (
    birch,
    checks,
    density,
    density_checks,
    distances,
    divisive,
    indices,
    kmeans,
    linkage,
    lvq,
    medoids,
    mixtures,
    modes,
    neighbour_checks,
    neighbours,
    spectral,
)
from benchmarks.datasets import (
    Array,
    blobs,
    cities,
    fashion,
    fashion50,
    flights,
    glosses,
    glosses_tfidf,
    pixels,
    uniform,
    walks,
)
from benchmarks.density import GRID_DBSCAN, MLPACK_MEAN_SHIFT, SKLEARN_DBSCAN, SKLEARN_MEAN_SHIFT, SKLEARNEX_DBSCAN
from benchmarks.kmeans import ELKAN, FAISS, FAISS_PREDICT, LLOYD, PREDICT, SUPERKMEANS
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

    check = partial(checks.as_good_as, name, reference, luck)
    return Workload(f"{name}-k{k}", target, problem, contenders, check, lean)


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


def searches(name: str, data: Data, radius: float, without: Sequence[str], **options: Any) -> list[Workload]:
    """Every row's 10 nearest rows, and its rows within the radius, without the named peers."""
    knn = [contender for contender in neighbours.KNN if contender.name not in without]
    within = [contender for contender in neighbours.RADIUS if contender.name not in without]
    return [
        Workload(f"knn-{name}", FLOOR, posed(data, k=10, **options), knn, neighbour_checks.knn),
        Workload(f"radius-{name}", FLOOR, posed(data, radius=radius, **options), within, neighbour_checks.radius),
    ]


# In the density rows ours runs last, so that its answer can be compared with the peers'.


def dbscan(
    name: str, target: float, data: Data, peers: Sequence[Contender], memory: int | None = None, **options: Any
) -> Workload:
    problem, contenders = posed(data, **{"min_samples": 10} | options), [*peers, density.DBSCAN]
    limit = (lambda _: memory) if memory else None
    return Workload(
        f"dbscan-{name}", target, problem, contenders, density_checks.dbscan, limit, density_checks.same_cores
    )


def hdbscan(name: str, target: float, data: Data) -> Workload:
    problem, contenders = posed(data, min_cluster_size=25, min_samples=10), [density.QUITEFASTMST, density.HDBSCAN]
    check, agreement = density_checks.hdbscan, density_checks.same_weights
    return Workload(f"hdbscan-{name}", target, problem, contenders, check, agreement=agreement)


def optics(name: str, target: float, data: Data) -> Workload:
    problem, contenders = posed(data, min_samples=10), [density.SKLEARN_OPTICS, density.OPTICS]
    check, agreement = density_checks.optics, density_checks.same_ordering
    return Workload(f"optics-{name}", target, problem, contenders, check, agreement=agreement)


def mean_shift(name: str, target: float, data: Data, peer: Contender, **options: Any) -> Workload:
    problem, contenders = posed(data, **options), [peer, density.MEAN_SHIFT]
    check, agreement = density_checks.mean_shift, density_checks.same_modes
    return Workload(f"meanshift-{name}", target, problem, contenders, check, agreement=agreement)


def scaling(name: str, n: int, contender: Contender, check: Any, **options: Any) -> list[Workload]:
    """Ours alone, on 2-D walks of n rows and of ten times as many."""
    return [
        Workload(f"scale-{name}-{size}", 0, posed(partial(walks, size, 2), **options), [contender], check)
        for size in (n, 10 * n)
    ]


def posed(data: Data, **options: Any) -> Callable[[], Problem]:
    return lambda: Problem(data(), options=options)


def subset(data: Data, n: int) -> Data:
    """n rows at random: flights are stored by date and cities by country."""
    return lambda: np.random.default_rng(0).choice(data(), n, replace=False)


def fashion50_f32() -> Array:
    return fashion50().astype(np.float32)


def flights1000() -> Array:
    return flights()[::327][:1000].copy()


def categories() -> Array:
    return np.floor(4 * uniform(60_000, 32, np.float32))


def places() -> Array:
    """Latitudes and longitudes, in radians."""
    return (uniform(60_000, 2) - 0.5) * [np.pi, 2 * np.pi]


TREES = ["scipy", "scipy dual tree"]

# faiss and superkmeans compute in float32 only, so they sit out the float64 rows.
# scikit-learn's elkan sits out the rows where it takes twice as long as its lloyd, or longer.
WORKLOADS = [
    lloyd("kmeans-pixels", 6, pixels, 64, [*LLOYD, FAISS, ELKAN]),
    lloyd("kmeans-flights", 3, flights, 16, LLOYD),
    lloyd("kmeans-blobs", 4, partial(blobs, 1_000_000, 32, 100, np.float32), 100, [*LLOYD, FAISS]),
    lloyd("kmeans-uniform", 2.5, partial(uniform, 300_000, 64, np.float32), 256, [*LLOYD, FAISS]),
    lloyd("kmeans-fashion", 3, fashion, 256, [*LLOYD, FAISS, SUPERKMEANS, ELKAN]),
    lloyd("kmeans-glosses", 2.5, glosses, 1024, [*LLOYD, FAISS, SUPERKMEANS]),
    seeded("defaults-fashion50", 5, fashion50_f32, 100, kmeans.SEEDED, luck=0.005),
    seeded("restarts-flights1000", 2, flights1000, 8, kmeans.SEEDED, luck=0.02, n_init=10),
    lloyd("sparse-tfidf", FLOOR, glosses_tfidf, 64, [*LLOYD, ELKAN]),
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
    *searches("cities", cities, 0.1, without=["faiss"]),
    *searches("uniform8-25k", partial(uniform, 25_000, 8, np.float32), 0.37, without=["scipy dual tree"]),
    *searches("fashion50-12k", subset(fashion50_f32, 12_000), 3, without=["scipy dual tree"]),
    *searches("glosses-10k", subset(glosses, 10_000), 0.6, without=TREES, metric="cosine"),
    *searches("fashion-8k", subset(fashion, 8000), 5, without=TREES),
    dbscan("cities", 3, cities, [GRID_DBSCAN], eps=0.3),
    dbscan("walks-5M", 4, partial(walks, 5_000_000), [GRID_DBSCAN], memory=600_000_000, eps=5),
    dbscan("flights-100k", 8, subset(flights, 100_000), [GRID_DBSCAN], eps=0.6),
    dbscan("fashion50", 6, fashion50, [SKLEARN_DBSCAN, SKLEARNEX_DBSCAN], eps=2.5),
    dbscan("glosses-50k", 8, subset(glosses, 50_000), [SKLEARN_DBSCAN], eps=0.3, min_samples=5, metric="cosine"),
    dbscan("haversine-cities", 50, lambda: np.radians(cities()), [SKLEARN_DBSCAN], eps=0.004, metric="haversine"),
    hdbscan("cities", 2, cities),
    hdbscan("flights-100k", 2, subset(flights, 100_000)),
    hdbscan("fashion50-20k", 10, subset(fashion50, 20_000)),
    optics("cities-10k", 200, subset(cities, 10_000)),
    mean_shift("pixels-204k", 20, lambda: pixels()[::10].copy(), MLPACK_MEAN_SHIFT, bandwidth=20.5, bin_seeding=True),
    mean_shift("cities-10k", 200, subset(cities, 10_000), SKLEARN_MEAN_SHIFT, bandwidth=5),
    *scaling("dbscan", 1_000_000, density.DBSCAN, density_checks.dbscan, eps=1, min_samples=10),
    *scaling("hdbscan", 250_000, density.HDBSCAN, density_checks.hdbscan, min_cluster_size=25, min_samples=10),
    *scaling("optics", 100_000, density.OPTICS, density_checks.large_optics, min_samples=10),
    *mixtures.WORKLOADS,
    *medoids.WORKLOADS,
    *modes.WORKLOADS,
    *lvq.WORKLOADS,
    *linkage.WORKLOADS,
    *divisive.WORKLOADS,
    *birch.WORKLOADS,
    *spectral.WORKLOADS,
    *indices.WORKLOADS,
]
