"""What an answer must pass before its time counts. The references are float64 and use none of our code."""

from functools import lru_cache

import numpy as np
from joblib import Memory
from numpy.testing import assert_allclose
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from benchmarks.datasets import CACHE, Array
from benchmarks.kmeans import Fit
from benchmarks.workload import Accuracy, Contender, Problem

Labels = NDArray[np.integer]

on_disk = Memory(CACHE, verbose=0).cache  # Keyed by the function's source and its arguments' contents.

SAMPLE_SIZE = {Accuracy.EXACT: 5000, Accuracy.ROUNDED: 500, Accuracy.APPROXIMATE: 500}
OBJECTIVE_TOLERANCE = {Accuracy.EXACT: 1e-7, Accuracy.ROUNDED: 1e-3, Accuracy.APPROXIMATE: 2e-2}


def sample(problem: Problem, Y: Array, accuracy: Accuracy) -> tuple[Labels, Array]:
    """Some rows of the problem, and their true distances to `Y`."""
    rows = np.random.default_rng(0).permutation(problem.X.shape[0])[: SAMPLE_SIZE[accuracy]]
    X, Y = problem.X[rows].astype(np.float64), Y.astype(np.float64)
    if issparse(X) or problem.metric == "haversine":
        return rows, metrics.pairwise_distances(X, Y, metric=problem.metric)
    if problem.metric == "cosine":  # One minus the dot product would cancel.
        return rows, cdist(normalize(X), normalize(Y), "sqeuclidean") / 2
    if problem.metric == "minkowski":
        return rows, cdist(X, Y, "minkowski", p=problem.options["p"])
    return rows, cdist(X, Y, problem.metric.replace("manhattan", "cityblock"))


def agree(found: Array, true: Array, accuracy: Accuracy, *, rtol: float, scale: float) -> None:
    """Ours are held to a relative error. The peers' errors grow with the data's scale, so theirs may too."""
    if accuracy is Accuracy.EXACT:
        assert_allclose(found, true, rtol=rtol)
    else:
        assert_allclose(found, true, rtol=0, atol=1e-3 * scale)


def contract(problem: Problem) -> float:
    """The relative error that we promise for a distance."""
    return 1e-5 if problem.X.dtype == np.float32 else 1e-12


def matrix(problem: Problem, distances: Array, accuracy: Accuracy) -> None:
    rows, true = sample(problem, problem.Y, accuracy)
    agree(distances[rows], true, accuracy, rtol=contract(problem), scale=true.mean())


def nearest(problem: Problem, labels: Labels, accuracy: Accuracy, centres: Array | None = None) -> None:
    rows, true = sample(problem, problem.Y if centres is None else centres, accuracy)
    agree(true[np.arange(len(rows)), labels[rows]], true.min(axis=1), accuracy, rtol=1e-12, scale=true.mean())


def assignment(problem: Problem, answer: tuple[Labels, Array], accuracy: Accuracy) -> None:
    labels, distances = answer
    nearest(problem, labels, accuracy)
    rows, true = sample(problem, problem.Y, accuracy)
    agree(distances[rows], true.min(axis=1), accuracy, rtol=contract(problem), scale=true.mean())


def objective(problem: Problem, fit: Fit, accuracy: Accuracy) -> float:
    """The cost of a fit's centres on all rows, having checked that its labels and inertia belong to them."""
    X, centres = problem.X.astype(np.float64), fit.centres.astype(np.float64)
    if problem.metric == "cosine":
        X, centres = normalize(X), normalize(centres)
    cost = float(np.sum(metrics.pairwise_distances_argmin_min(X, centres)[1] ** 2))
    if accuracy is Accuracy.EXACT and fit.labels is not None:
        nearest(problem, fit.labels, accuracy, fit.centres)
        if problem.metric == "euclidean":
            assert_allclose(fit.inertia, cost, rtol=max(contract(problem), 1e-9))
    return cost


def spherical_lloyd(X: Array, centres: Array, max_iter: int) -> Fit:
    X, centres = normalize(X), normalize(centres)
    for _ in range(max_iter):
        labels = np.argmax(X @ centres.T, axis=1)
        members = csr_array((np.ones(len(X)), (labels, np.arange(len(X)))), shape=(len(centres), len(X)))
        centres = normalize(members @ X)
    return Fit(centres, max_iter)


@lru_cache(maxsize=1)
@on_disk
def reference_lloyd(problem: Problem) -> tuple[float, int | None]:
    X, start = problem.X.astype(np.float64), problem.Y.astype(np.float64)
    if problem.metric == "cosine":
        fit = spherical_lloyd(X, start, problem.options["max_iter"])
    else:
        fit = Fit.of(KMeans(init=start, n_init=1, tol=0, **problem.options).fit(X))
    return objective(problem, fit, Accuracy.ROUNDED), fit.n_iter


def same_start(problem: Problem, fit: Fit, accuracy: Accuracy) -> None:
    """The fit ran as many iterations as the reference, and reached its objective."""
    cost, n_iter = reference_lloyd(problem)
    assert fit.n_iter == n_iter, f"ran {fit.n_iter} iterations of {n_iter}"
    assert_allclose(objective(problem, fit, accuracy), cost, rtol=OBJECTIVE_TOLERANCE[accuracy])


@lru_cache(maxsize=1)
@on_disk(ignore=["reference"])
def reference_seeded(name: str, reference: Contender, problem: Problem) -> float:
    """The name of the workload stands for the reference, which cannot be hashed."""
    fits = reference.prepare(Problem(problem.X.astype(np.float64), options=problem.options))()
    return float(np.mean([objective(problem, fit, Accuracy.ROUNDED) for fit in fits]))


def as_good_as(
    name: str, reference: Contender, luck: float, problem: Problem, fits: list[Fit], accuracy: Accuracy
) -> None:
    """Averaged over the seeds, the objective is no worse than the reference's, give or take `luck`."""
    cost = np.mean([objective(problem, fit, accuracy) for fit in fits])
    excess = cost / reference_seeded(name, reference, problem) - 1
    assert excess <= luck, f"the objective is {excess:.1%} above {reference.name}'s"
