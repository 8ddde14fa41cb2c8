import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

from fastcluster_nb import DBSCAN, dbscan
from tests import naive, naive_density
from tests.density.cases import case, every_case, radius_for
from tests.samples import col, sample


def assert_same(model, expected):
    assert np.array_equal(model.core_sample_indices_, expected[0])
    assert np.array_equal(model.labels_, expected[1])


@every_case
def test_like_naive(kind, path, metric):
    X, D = case(kind, path, metric)
    for neighbours, min_samples in [(2, 1), (4, 4), (6, 12), (15, 5), (90, 80)]:
        eps = radius_for(D, metric, neighbours)
        model = DBSCAN(eps, min_samples=min_samples, metric=metric, p=3).fit(X)
        assert_same(model, naive_density.dbscan(D, eps, min_samples))
    assert np.array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("lowest", [0, -2])
@pytest.mark.parametrize("path", ["plane", "float screen"])
def test_weights(path, lowest):
    X, D = case("blobs", path, "euclidean")
    weights = np.random.default_rng(0).integers(lowest, 5, len(X)) / 2
    for neighbours in (8, 120):
        eps = radius_for(D, "euclidean", neighbours)
        model = DBSCAN(eps, min_samples=neighbours // 2).fit(X, sample_weight=weights)
        assert_same(model, naive_density.dbscan(D, eps, neighbours // 2, weights))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("d", "eps"), [(1, 2e-4), (2, 0.06), (3, 0.3), (3, 1.2)])
def test_like_scikit_learn_on_more_rows(d, eps, dtype):
    X = sample("blobs", 40_000, d, dtype)
    theirs = cluster.DBSCAN(eps, min_samples=6, algorithm="kd_tree").fit(X)
    ours = DBSCAN(eps, min_samples=6).fit(X)
    assert_same(ours, (theirs.core_sample_indices_, theirs.labels_))
    assert np.array_equal(ours.components_, theirs.components_)


def test_counting_each_pair_once_where_neighbours_are_rare():
    X = sample("duplicates", 9000, 40)
    theirs = cluster.DBSCAN(4, min_samples=7).fit(X)
    assert 0 < len(theirs.core_sample_indices_) < 3000
    assert_same(DBSCAN(4, min_samples=7).fit(X), (theirs.core_sample_indices_, theirs.labels_))


def test_precomputed_and_every_fallback():
    X = sample("blobs", 400, 4)
    D = naive.distances(X, X)
    expected = naive_density.dbscan(D, 1.2, 5)
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((400, 600))], format="csr")
    for rows, metric in [
        (D, "precomputed"),
        (radius_neighbors_graph(X, 2, mode="distance", include_self=True), "precomputed"),
        (X, lambda a, b: np.linalg.norm(a - b)),
        (sparse.csr_array(X), "l2"),
        (wide, "euclidean"),
    ]:
        model = DBSCAN(1.2, metric=metric).fit(rows)
        assert_same(model, expected)
        assert np.array_equal(model.predict(rows[:90]), expected[1][:90])
    for metric, eps in [("canberra", 0.5), ("seuclidean", 0.4), ("mahalanobis", 0.5)]:
        assert np.array_equal(DBSCAN(eps, metric=metric).fit_predict(X), reference(X, metric, eps))
    for metric, eps in [("manhattan", 2), ("chebyshev", 0.9), ("cosine", 0.02)]:
        assert np.array_equal(DBSCAN(eps, metric=metric).fit_predict(wide), DBSCAN(eps, metric=metric).fit_predict(X))


def reference(X, metric, eps):
    return naive_density.dbscan(squareform(pdist(X, metric)), eps, 5)[1]


def test_a_one_sided_graph_and_stored_zeros():
    X = col(0, 0, 0, 0.5, 9, 9.1, 9.2, 20)
    graph = kneighbors_graph(X, 2, mode="distance")
    assert DBSCAN(1, min_samples=3, metric="precomputed").fit_predict(graph).tolist() == [0, 0, 0, 0, 1, 1, 1, -1]


def test_far_from_the_origin():
    assert dbscan(col(0, 1, 5, 6, 20) + 1.7e9, 1.5, min_samples=2)[1].tolist() == [0, 0, 1, 1, -1]


def test_one_huge_cluster_needs_no_neighbour_lists():
    assert not DBSCAN(2).fit_predict(sample("uniform", 100_000, 2)).any()
    assert not DBSCAN(2, min_samples=90_000).fit_predict(sample("uniform", 100_000, 2)).any()


def test_all_noise():
    model = DBSCAN(1e-9).fit(X := sample("uniform", 300, 3))
    assert (set(model.labels_), set(model.predict(X)), model.components_.shape) == ({-1}, {-1}, (0, 3))


def test_predict():
    model = DBSCAN(1, min_samples=3).fit(col(3, 3.1, 3.2, 1, 0.9, 0.8))
    assert model.predict(col(2, 1.9, 4.2, 4.3, -1e9)).tolist() == [0, 1, 0, -1, -1]


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"eps": 0}, col(1), "eps"),
        ({"min_samples": 0}, col(1), "min_samples"),
        ({"n_jobs": 0}, col(1), "n_jobs"),
        ({"metric": "taxi"}, col(1), "Metric: taxi"),
        ({}, col(1, np.nan), "NaN"),
        ({"metric": "canberra"}, col(1, np.inf), "infinity"),
        ({}, col(1e308, -1e308), "overflow"),
        ({"metric": "haversine"}, [[48.9, 2.4]], "radians"),
        ({"metric": "precomputed"}, col(1, 2), "square"),
        ({"metric": "precomputed"}, -np.eye(2), "Negative"),
        ({"metric": "precomputed"}, col(np.nan), "NaN"),
    ],
)
def test_bad_input_is_named(options, X, message):
    with pytest.raises(ValueError, match=message):
        DBSCAN(**options).fit(X)
