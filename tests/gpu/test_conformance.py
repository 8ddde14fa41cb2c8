"""Both backends against the naive references, at sizes that are no multiple of a tile."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster

from fastcluster_kernels import METRICS, assign, knn, pairwise_distances, radius_neighbors, responsibilities
from fastcluster_nb import DBSCAN, HDBSCAN, GaussianMixture, KMeans, KMedoids, MeanShift, kmeans_plusplus
from tests import naive, naive_density, naive_prototypes
from tests.samples import KINDS, col, distinct_rows, sample

pytestmark = [pytest.mark.usefixtures("backend"), pytest.mark.filterwarnings("ignore:Best performing")]
both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])
every_metric = pytest.mark.parametrize("metric", METRICS)
few_and_many_features = pytest.mark.parametrize("d", [3, 19])


def rows_for(metric, n, d, dtype=np.float64, seed=0):
    """Under the metrics whose ties are exact, a lattice. Some rows repeat."""
    kind = "lattice" if metric in ("sqeuclidean", "manhattan", "chebyshev", "hamming") else "duplicates"
    X = sample(kind, n, 2 if metric == "haversine" else d, dtype, seed)
    return X / 16 if metric == "haversine" else X


@every_metric
@pytest.mark.parametrize(("n", "m", "d"), [(1, 1, 1), (301, 7, 3), (35, 131, 37)])
def test_distances(metric, n, m, d):
    X, Y = rows_for(metric, n, d), rows_for(metric, m, d, seed=1)
    D = naive.distances(X, Y, metric, p=3)
    assert_allclose(pairwise_distances(X, Y, metric, p=3), D, rtol=1e-12)
    labels, distances = assign(X, Y, metric, p=3)
    assert_array_equal(labels, D.argmin(axis=1))
    assert_allclose(distances, D.min(axis=1), rtol=1e-12)


@both_types
@pytest.mark.parametrize(("d", "scale"), [(3, 1), (16, 1e-25), (35, 1e17)])
def test_near_ties_that_no_screen_can_tell_apart(d, scale, dtype):
    rng = np.random.default_rng(d)
    centres = np.repeat(rng.normal(size=(35, d)), 2, axis=0) * (1 + rng.normal(0, 3e-7, (70, d)))
    X, centres = (scale * rng.normal(size=(140, d))).astype(dtype), (scale * rng.permutation(centres)).astype(dtype)
    order = np.argsort(naive.distances(X, centres, "euclidean"), axis=1, kind="stable")
    assert_array_equal(assign(X, centres).labels, order[:, 0])
    assert_array_equal(knn(centres, 3, X).indices, order[:, :3])


def test_queries_far_beyond_the_points():
    X, queries = sample("uniform", 70, 9, np.float32), sample("uniform", 6, 9) * 10.0 ** np.arange(0, 60, 10)[:, None]
    assert_allclose(knn(X, 2, queries).distances, np.sort(naive.distances(queries, X, "euclidean"))[:, :2], rtol=1e-12)


@pytest.mark.parametrize("apart", [0, 30, 1e6])
def test_a_large_matrix_keeps_the_digits_of_close_pairs(apart):
    X = sample("duplicates", 131, 10) + apart * (np.arange(131) % 3)[:, None]
    assert_allclose(pairwise_distances(X), naive.distances(X, X, "euclidean"), rtol=1e-12)


def test_zero_rows_and_subnormal_numbers():
    X = sample("lattice", 200, 2) - 1
    D = naive.distances(X, X, "cosine")
    assert_allclose(assign(X, X[:40], "cosine").distances, D[:, :40].min(axis=1), atol=1e-15)
    np.fill_diagonal(D, 0)
    assert_allclose(pairwise_distances(X, metric="cosine"), D, atol=1e-15)
    assert_allclose(knn(X, 9, metric="cosine").distances, np.sort(D)[:, :9], atol=1e-15)
    assert assign(col(1e-44, 4e-44, dtype="f4"), col(5e-44, 0, dtype="f4")).labels.tolist() == [1, 0]


@both_types
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("d", "k"), [(2, 35), (21, 5)])
def test_lloyd(kind, d, k, dtype):
    X = sample(kind, 333, d, dtype)
    model = KMeans(k, init=(start := distinct_rows(X, k)), max_iter=4, tol=0).fit(X)
    centres, labels, inertia, n_iter = naive.lloyd(X, start, 4)
    assert_array_equal(model.labels_, labels)
    assert_allclose(model.cluster_centers_, centres, rtol=1e-12 if dtype == np.float64 else 2e-7)
    assert (model.inertia_, model.n_iter_) == (pytest.approx(inertia, rel=1e-6), n_iter)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_lloyd_with_weights_and_empty_clusters(metric):
    X, weights = sample("blobs", 300, 5), np.random.default_rng(0).integers(0, 4, 300) / 3
    model = KMeans(9, init=X[[0, 0, 0, *range(6)]], max_iter=5, tol=0, metric=metric).fit(X, sample_weight=weights)
    centres, labels, inertia, _ = naive.lloyd(X, model.init, 5, weights, metric.replace("eu", "sqeu"))
    assert_array_equal(model.labels_, labels)
    assert_allclose(model.cluster_centers_, centres, rtol=1e-12)
    assert model.inertia_ == pytest.approx(inertia)


def test_directions_in_extreme_units():
    X = sample("blobs", 200, 4)
    model = KMeans(4, init=X[:4], max_iter=3, tol=0, metric="cosine").fit(X * 1e140, sample_weight=1e-200)
    assert_allclose(model.cluster_centers_, naive.lloyd(X, X[:4], 3, metric="cosine")[0], rtol=1e-12)


def test_seeding():
    X, weights = sample("blobs", 411, 6), np.random.default_rng(0).integers(0, 4, 411)
    options = {"sample_weight": weights, "random_state": 0}
    assert_array_equal(kmeans_plusplus(X, 37, **options)[1], cluster.kmeans_plusplus(X, 37, **options)[1])
    assert set(kmeans_plusplus(col(0, 0, 4, 9), 3, sample_weight=[1, 1, 1, 0], random_state=0)[0].flat) == {0, 4}


def test_seeding_among_many_rows_and_trials():
    X, options = sample("blobs", 4201, 2), {"n_local_trials": 9, "random_state": 0}
    assert_array_equal(kmeans_plusplus(X, 4, **options)[1], cluster.kmeans_plusplus(X, 4, **options)[1])


@every_metric
@few_and_many_features
def test_neighbours(metric, d):
    X, others = rows_for(metric, 301, d), rows_for(metric, 45, d, seed=1)
    for queries in (None, others):
        D = naive.distances(X if queries is None else queries, X, metric, p=3)
        order, levels = np.argsort(D, axis=1, kind="stable"), np.unique(D)
        found = knn(X, 11, queries, metric, p=3)
        assert_array_equal(found.indices, order[:, :11])
        assert_allclose(found.distances, np.sort(D)[:, :11], rtol=1e-10)
        radius = levels[len(levels) // 9 :][:2].mean()
        found = radius_neighbors(X, radius, queries, metric, p=3, sort=True)
        assert_array_equal(np.diff(found.indptr), (radius >= D).sum(axis=1))
        assert_array_equal(found.indices, order[np.sort(D) <= radius])


@pytest.mark.parametrize(
    ("kind", "d", "eps", "metric"),
    [
        ("lattice", 3, 1, "euclidean"),
        ("far", 2, 0.4, "euclidean"),
        ("uniform", 2, 2, "chebyshev"),
        ("duplicates", 11, 2.5, "euclidean"),
        ("blobs", 20, 0.06, "cosine"),
        ("blobs", 9, 2, "minkowski"),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_dbscan(kind, d, eps, metric, weighted):
    X, weights = sample(kind, 601, d), np.random.default_rng(0).integers(-1, 4, 601) if weighted else None
    model = DBSCAN(eps, min_samples=4, metric=metric, p=3).fit(X, sample_weight=weights)
    D = naive.distances(X, X, metric, p=3)
    expected = cluster.DBSCAN(eps, min_samples=4, metric="precomputed").fit(D, sample_weight=weights)
    assert expected.labels_.max() >= 0
    assert_array_equal(model.core_sample_indices_, expected.core_sample_indices_)
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.predict(X), model.labels_)


@every_metric
@few_and_many_features
def test_spanning_tree(metric, d):
    X = rows_for(metric, 203, d)
    D = naive.distances(X, X, metric, p=3)
    model = HDBSCAN(5, 3, metric=metric, metric_params={"p": 3}, alpha=1.5).fit(X)
    expected = np.sort(naive_density.spanning_weights(naive_density.mutual_reachability(D, 3, 1.5)))
    assert_allclose(model.single_linkage_tree_[:, 2], expected, atol=1e-11)


@pytest.mark.parametrize(("d", "bandwidth"), [(2, 1.5), (10, 5)])
def test_mean_shift(d, bandwidth):
    X = sample("blobs", 270, d)
    model, expected = (kind(bandwidth=bandwidth, seeds=X[:50]).fit(X) for kind in (MeanShift, cluster.MeanShift))
    assert_allclose(model.cluster_centers_, expected.cluster_centers_)
    assert_array_equal(model.labels_, expected.labels_)


@every_metric
def test_medoids(metric):
    X = sample("uniform", 151, 2) if metric != "hamming" else rows_for(metric, 151, 8)
    D = naive.distances(X, X, metric, p=3)
    expected = naive_prototypes.fasterpam(D, range(5), np.random.RandomState(0).permutation(151))
    model = KMedoids(5, metric=metric, metric_params={"p": 3}, init=np.arange(5), random_state=0).fit(X)
    assert model.inertia_ == pytest.approx(naive_prototypes.cost(D, expected), rel=1e-11)


def test_pam_on_a_matrix_that_is_not_symmetric():
    D = np.random.default_rng(0).random((141, 141))
    expected = naive_prototypes.pam(D, naive_prototypes.build(D, 4))
    assert KMedoids(4, metric="precomputed", method="pam").fit(D).medoid_indices_.tolist() == sorted(expected)


@both_types
@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize(("n", "d", "k"), [(301, 1, 2), (301, 4, 35), (150, 19, 3)])
def test_em(kind, n, d, k, dtype):
    X = sample("far", n, d, dtype)
    options = {"covariance_type": kind, "reg_covar": 0.01, "tol": 0, "random_state": 0}
    start = GaussianMixture(k, max_iter=0, **options).fit(X.astype(np.float64))
    parameters = start.weights_, start.means_, naive_prototypes.as_matrices(start.covariances_, kind, k, d)
    found = responsibilities(X, start.weights_, start.means_, start.covariances_, kind)
    for ours, expected in zip(found, naive_prototypes.e_step(X, *parameters), strict=True):
        assert_allclose(ours, expected, rtol=1e-6, atol=1e-30)

    model = GaussianMixture(k, max_iter=3, **options).fit(X)
    weights, means, matrices = naive_prototypes.em(X, *parameters, kind, 3, 0.01)
    assert_allclose(model.weights_, weights, rtol=1e-6)
    assert_allclose(model.means_, means, rtol=1e-7)
    assert_allclose(naive_prototypes.as_matrices(model.covariances_, kind, k, d), matrices, rtol=1e-6, atol=1e-7)
