"""k-means in each library: fitting, seeding and using a fitted model."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets import Array
from benchmarks.hardware import THREADS
from benchmarks.workload import Accuracy, Call, Contender, Problem, bind, ours

SEEDS = range(3)
BATCH_SIZE = 1024


class Fit(NamedTuple):
    """As much of a fitted model as the library reports."""

    centres: Array
    n_iter: int | None = None
    labels: NDArray[np.integer] | None = None
    inertia: float | None = None

    @classmethod
    def of(cls, model: Any) -> Fit:
        return cls(model.cluster_centers_, model.n_iter_, model.labels_, model.inertia_)


def fit_to(problem: Problem, model: Any) -> Fit:
    return Fit.of(model.fit(problem.X, sample_weight=problem.weights))


# Libraries with scikit-learn's interface share these: each takes the class, or function, and the problem.


def lloyd(estimator: Any, problem: Problem) -> Call:
    return lambda: fit_to(problem, estimator(init=problem.Y, n_init=1, tol=0, **problem.options))


def euclidean_lloyd(estimator: Any, problem: Problem) -> Call:
    """The usual substitute for spherical k-means: the plain one, on rows of unit length."""
    options = {name: value for name, value in problem.options.items() if name != "metric"}
    return lloyd(estimator, Problem(problem.X, problem.Y, options))


def seeded(estimator: Any, problem: Problem) -> Call:
    return lambda: [fit_to(problem, estimator(random_state=seed, **problem.options)) for seed in SEEDS]


def streamed(estimator: Any, problem: Problem) -> Call:
    def fit(seed: int) -> Fit:
        model = estimator(random_state=seed, **problem.options)
        for first in range(0, problem.X.shape[0], BATCH_SIZE):
            model.partial_fit(problem.X[first : first + BATCH_SIZE])
        return Fit(model.cluster_centers_)

    return lambda: [fit(seed) for seed in SEEDS]


def seeding(function: Any, problem: Problem) -> Call:
    draw = partial(function, problem.X, sample_weight=problem.weights, **problem.options)
    return lambda: [Fit(draw(random_state=seed)[0]) for seed in SEEDS]


def fitted(method: str, estimator: Any, problem: Problem) -> Call:
    """Call a method of a model whose centres are `Y`: a fit to two copies of them leaves them in place."""
    model = estimator(len(problem.Y), init=problem.Y, n_init=1).fit(np.repeat(problem.Y, 2, axis=0))
    return partial(getattr(model, method), problem.X)


def drop_ins(task: Callable[[Any, Problem], Call], name: str = "KMeans") -> list[Contender]:
    """Ours and scikit-learn's `name`, and sklearnex's where it has one, each set to the task."""
    contenders = [
        ours(bind(task, "fastcluster_nb", name)),
        Contender("scikit-learn", "sklearn", bind(task, "sklearn.cluster", name)),
    ]
    if name == "KMeans":
        sklearnex = bind(task, "sklearnex.cluster", name, n_jobs=THREADS)
        contenders.append(Contender("sklearnex", "sklearnex", sklearnex))
    return contenders


def elkan(task: Callable[[Any, Problem], Call]) -> Contender:
    prepare = bind(task, "sklearn.cluster", "KMeans", algorithm="elkan")
    return Contender("scikit-learn elkan", "sklearn", prepare)


def faiss_lloyd(problem: Problem) -> Call:
    """Train on every row. faiss is spared the last pass, in which the others label the rows."""
    import faiss

    (n, d), k, n_iter = problem.X.shape, len(problem.Y), problem.options["max_iter"]

    def fit() -> Fit:
        model = faiss.Kmeans(d, k, niter=n_iter, max_points_per_centroid=n, spherical=problem.metric == "cosine")
        model.train(problem.X, weights=problem.weights, init_centroids=problem.Y)
        return Fit(model.centroids, len(model.obj))

    return fit


def faiss_predict(problem: Problem) -> Call:
    import faiss

    index = faiss.IndexFlatL2(problem.X.shape[1])
    index.add(problem.Y)
    return lambda: index.search(problem.X, 1)[1].ravel()


def superkmeans_lloyd(problem: Problem) -> Call:
    """Train on every row, from its own start, as it takes none. It too is spared the labelling pass."""
    from superkmeans import SuperKMeans

    (n, d), k, n_iter = problem.X.shape, len(problem.Y), problem.options["max_iter"]
    every_row = {"sampling_fraction": 1.0, "max_points_per_cluster": n, "hierarchical": False}

    def fit() -> Fit:
        model = SuperKMeans(k, d, iters=n_iter, early_termination=False, n_threads=THREADS, **every_row)
        return Fit(model.train(problem.X), len(model.iteration_stats))

    return fit


FAISS = Contender("faiss", "faiss", faiss_lloyd)
SUPERKMEANS = Contender("superkmeans", "superkmeans", superkmeans_lloyd, Accuracy.APPROXIMATE)
ELKAN = elkan(lloyd)

LLOYD = drop_ins(lloyd)
SPHERICAL = [
    ours(bind(lloyd, "fastcluster_nb", "KMeans")),
    Contender("scikit-learn", "sklearn", bind(euclidean_lloyd, "sklearn.cluster", "KMeans"), Accuracy.APPROXIMATE),
    FAISS,
]
SEEDED = [*drop_ins(seeded), elkan(seeded)]
MINI_BATCH = drop_ins(seeded, "MiniBatchKMeans")
PARTIAL_FIT = drop_ins(streamed, "MiniBatchKMeans")
SEEDING = drop_ins(seeding, "kmeans_plusplus")
PREDICT = drop_ins(partial(fitted, "predict"))
FAISS_PREDICT = Contender("faiss", "faiss", faiss_predict)
TRANSFORM = drop_ins(partial(fitted, "transform"))
