"""From the same start, the answers of a naive float64 Lloyd and of scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import cluster

from fastcluster_kernels.dispatch import prepare
from fastcluster_kernels.metrics import Metric
from fastcluster_nb import KMeans, MiniBatchKMeans, config_context, kmeans_plusplus
from fastcluster_nb.kmeans.batches import _locator
from tests import naive
from tests.samples import KINDS, distinct_rows, sample

SHAPES = {
    "one compiled call": (400, 5, 7),
    "few dimensions": (6000, 2, 60),
    "one group": (9000, 6, 30),
    "many groups": (2500, 9, 250),
    "bytes": (1500, 150, 90),
}


def assert_like_naive(X, start, max_iter, weights=None, metric="euclidean"):
    model = KMeans(len(start), init=start, max_iter=max_iter, tol=0, metric=metric).fit(X, sample_weight=weights)
    centres, labels, inertia, n_iter = naive.lloyd(X, start, max_iter, weights, metric.replace("euc", "sqeuc"))
    assert np.array_equal(model.labels_, labels)
    assert np.array_equal(model.predict(X), labels)
    assert model.n_iter_ == n_iter
    assert model.cluster_centers_.dtype == centres.dtype
    tolerance = 1e-12 if centres.dtype == np.float64 else 2e-7
    assert np.all(np.abs(model.cluster_centers_ - centres) <= tolerance * np.abs(centres).max(axis=1, keepdims=True))
    assert model.inertia_ == pytest.approx(inertia, rel=1e-8, abs=0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("path", SHAPES)
def test_every_path_on_every_kind_of_data(path, kind, dtype):
    n, d, k = SHAPES[path]
    X = sample(kind, n, d, dtype)
    assert_like_naive(X, distinct_rows(X, k), max_iter=6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("path", SHAPES)
def test_fill_values_among_ordinary_ones(path, dtype):
    n, d, k = SHAPES[path]
    X = sample("blobs", n, d, dtype)
    X[500::97, 1], X[5::701, 0] = 2.0**100, -(2.0**70)  # Their sums are exact, so the naive means are too.
    assert_like_naive(X, distinct_rows(X, k), max_iter=8)


@pytest.mark.parametrize(
    ("kind", "n", "d", "k"), [("uniform", 60_000, 2, 70), ("two scales", 30_000, 8, 40), ("blobs", 12_000, 24, 300)]
)
def test_vicinities_and_the_short_screen_which_take_many_rows(kind, n, d, k):
    X = sample(kind, n, d, np.float32)
    assert_like_naive(X, X[:k], max_iter=5)


@pytest.mark.parametrize(("n", "d", "k"), [(1000, 3, 9), (8000, 3, 40), (6000, 12, 120), (4000, 70, 60)])
def test_bounds_last_until_convergence(n, d, k):
    X = (sample("uniform", n, 3) @ sample("uniform", 3, d, seed=1) + 0.01 * sample("uniform", n, d, seed=2)).astype(
        "f4"
    )
    assert_like_naive(X, X[:k], max_iter=300)


@pytest.mark.parametrize("path", SHAPES)
def test_weights_and_empty_clusters(path):
    n, d, k = SHAPES[path]
    X, rng = sample("blobs", n, d), np.random.default_rng(0)
    start = np.vstack([X[: k - 3], X[:1], X[:2] + 1e3])
    assert_like_naive(X, start, 6, weights=rng.random(n) * (rng.random(n) < 0.8))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("path", SHAPES)
def test_spherical(path, dtype):
    n, d, k = SHAPES[path]
    X = (sample("blobs", n, d) * np.random.default_rng(0).lognormal(0, 3, (n, 1))).astype(dtype)
    assert_like_naive(X, X[:k], 6, metric="cosine")


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("n", "d", "k"), [(200, 30, 4), (2500, 120, 70)])
def test_sparse(n, d, k, metric):
    X = sparse.random_array((n, d), density=0.2, format="csr", rng=0)
    assert_like_naive(X, X[:k].toarray(), 8, metric=metric)


@pytest.mark.parametrize("estimator", ["KMeans", "MiniBatchKMeans"])
@pytest.mark.parametrize("options", [{}, {"init": "random"}, {"n_init": 3, "tol": 1e-2}])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_seed_gives_scikit_learns_result(estimator, options, weighted):
    X, weights = sample("blobs", 4000, 7), sample("uniform", 4000, 1).ravel() if weighted else None
    ours = {"KMeans": KMeans, "MiniBatchKMeans": MiniBatchKMeans}[estimator](15, random_state=1, **options)
    theirs = getattr(cluster, estimator)(15, random_state=1, **options)
    ours.fit(X, sample_weight=weights), theirs.fit(X, sample_weight=weights)
    assert np.array_equal(ours.labels_, theirs.labels_)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.cluster_centers_ == pytest.approx(theirs.cluster_centers_)
    assert ours.transform(X[:50]) == pytest.approx(theirs.transform(X[:50]))
    assert ours.score(X, sample_weight=weights) == pytest.approx(theirs.score(X, sample_weight=weights))


@pytest.mark.parametrize(
    ("n", "d", "k", "trials"), [(500, 3, 6, None), (30_000, 4, 25, None), (5000, 200, 50, None), (3000, 5, 5, 70)]
)
def test_seeding_is_scikit_learns(n, d, k, trials):
    X = sample("blobs", n, d)
    for rows in [X, sparse.csr_array(X)]:
        centres, indices = kmeans_plusplus(rows, k, random_state=0, n_local_trials=trials)
        assert np.array_equal(indices, cluster.kmeans_plusplus(X, k, random_state=0, n_local_trials=trials)[1])
        assert np.array_equal(centres, X[indices])


@pytest.mark.parametrize("estimator", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize(("n", "d", "k"), [(150_000, 2, 20), (60_000, 7, 5), (9000, 100, 80)])
def test_the_same_bits_on_any_number_of_threads(estimator, n, d, k):
    X, weights, results = sample("blobs", n, d), sample("uniform", n, 1).ravel(), set()
    for n_threads in (1, 2, 7):
        with config_context(n_threads=n_threads):
            model = estimator(k, random_state=0, max_iter=15).fit(X, sample_weight=weights)
            results.add((model.cluster_centers_.tobytes(), model.labels_.tobytes(), model.inertia_, model.n_iter_))
    assert len(results) == 1


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_restarts_side_by_side_give_the_best_of_those_starts_in_turn(init):
    X, random = sample("uniform", 500, 4), np.random.RandomState(3)
    fits = (KMeans(9, init=init, n_init=1, random_state=random).fit(X) for _ in range(40))
    best = min(fits, key=lambda model: model.inertia_)
    following = random.random_sample()
    for n_threads in (1, 5):
        with config_context(n_threads=n_threads):
            model = KMeans(9, init=init, n_init=40, random_state=(random := np.random.RandomState(3))).fit(X)
        assert np.array_equal(model.cluster_centers_, best.cluster_centers_)
        assert random.random_sample() == following


@pytest.mark.parametrize("n", [1, 7, 3000, 200_000])
def test_batches_are_drawn_by_weight_as_a_plain_search_would(n):
    rng = np.random.default_rng(0)
    weights = np.append(rng.pareto(0.7, n - 1) * (rng.random(n - 1) < 0.7), 1)
    ends = weights.cumsum() / weights.cumsum()[-1]
    uniforms = np.concatenate([[0, 0.5, 1 - 2.0**-53], ends[ends < 1][:50], rng.random(5000)])
    locate = _locator(prepare(np.zeros((n, 1)), Metric("euclidean"), weights))
    assert np.array_equal(locate(uniforms), ends.searchsorted(uniforms, side="right"))
