import numpy as np
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import is_valid_linkage
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score

import fastcluster_nb
from fastcluster_nb import HDBSCAN
from tests import naive, naive_density
from tests.density.cases import case, every_case
from tests.naive_density import renumbered
from tests.samples import col, sample

SELECTIONS = [
    {},
    {"cluster_selection_method": "leaf"},
    {"cluster_selection_epsilon": 0.6},
    {"cluster_selection_epsilon": 0.45, "cluster_selection_method": "leaf"},
    {"cluster_selection_epsilon": 50.0, "allow_single_cluster": True},
    {"max_cluster_size": 30},
    {"allow_single_cluster": True},
]


@every_case
def test_the_spanning_tree_is_minimal(kind, path, metric):
    X, D = case(kind, path, metric)
    for min_samples, alpha in [(1, 1), (5, 1), (12, 0.7), (60, 1.5)]:
        params = {"p": 3} if metric == "minkowski" else None
        tree = HDBSCAN(5, min_samples, metric=metric, metric_params=params, alpha=alpha).fit(X).single_linkage_tree_
        expected = naive_density.spanning_weights(naive_density.mutual_reachability(D, min_samples, alpha))
        np.testing.assert_allclose(tree[:, 2], expected, rtol=1e-11, atol=1e-28)
        assert is_valid_linkage(tree)


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize("kind", ["blobs", "uniform", "lattice", "duplicates", "outlier"])
def test_labels_follow_the_definition_in_any_row_order(kind, method):
    for seed, (size, min_samples) in enumerate([(5, 5), (8, 3), (2, 1), (4, 9)]):
        X = sample(kind, 150, 2, seed=seed)
        D = naive.distances(X, X)
        expected = naive_density.hdbscan(naive_density.mutual_reachability(D, min_samples), size, method)
        model = HDBSCAN(size, min_samples, cluster_selection_method=method)
        assert np.array_equal(model.fit_predict(X), expected)
        probabilities, scores = model.probabilities_, model.outlier_scores_
        assert np.array_equal(renumbered(model.fit_predict(X[::-1])[::-1]), expected)
        assert np.array_equal(model.probabilities_[::-1], probabilities)
        assert np.array_equal(model.outlier_scores_[::-1], scores)
        for matrix in (D, sparse.csr_array((D.ravel(), np.indices(D.shape).reshape(2, -1)))):
            assert np.array_equal(model.set_params(metric="precomputed").fit_predict(matrix), expected)


@pytest.mark.parametrize("options", SELECTIONS)
def test_selection_is_scikit_learns_where_no_edges_tie(options):
    X = sample("blobs", 500, 2)
    ours = HDBSCAN(10, 1, store_centers="both", **options).fit(X)
    try:
        theirs = cluster.HDBSCAN(10, 1, copy=True, **options).fit(X)
    except TypeError:
        pytest.skip("scikit-learn fails on this epsilon")
    assert np.array_equal(ours.labels_, renumbered(theirs.labels_))


def test_near_scikit_learn_with_centres_and_cuts():
    X = np.vstack([sample("blobs", 900, 6), sample("uniform", 40, 6) * 30])
    ours, theirs = (each.HDBSCAN(15, store_centers="both", copy=True).fit(X) for each in (fastcluster_nb, cluster))
    assert adjusted_rand_score(ours.labels_, theirs.labels_) > 0.99
    for label, (centroid, medoid) in enumerate(zip(ours.centroids_, ours.medoids_, strict=True)):
        rows, weights = X[ours.labels_ == label], ours.probabilities_[ours.labels_ == label]
        assert centroid == pytest.approx(np.average(rows, axis=0, weights=weights))
        assert np.array_equal(medoid, rows[(naive.distances(rows, rows) @ weights).argmin()])
    for cut in (2.0, 3.0, 8.0):
        assert np.array_equal(ours.dbscan_clustering(cut, 4), renumbered(theirs.dbscan_clustering(cut, 4)))


def test_probabilities_scores_and_the_condensed_tree():
    model = HDBSCAN(2, 1).fit(col(0, 1, 3, 20, 22, 100))
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, -1]
    assert model.probabilities_.tolist() == [1, 1, 0.5, 1, 1, 0]
    assert model.outlier_scores_ == pytest.approx([0, 0, 0.5, 0, 0, 1 - 1 / 78])
    table = model.condensed_tree_
    assert sorted(table[table["parent"] == 6][["lambda_val", "child_size"]].tolist()) == [
        (1 / 78, 1),
        (1 / 17, 2),
        (1 / 17, 3),
    ]
    assert sorted(table["child"]) == [0, 1, 2, 3, 4, 5, 7, 8]


@pytest.mark.parametrize(("epsilon", "sizes"), [(0, [20] * 4), (3, [40, 40])])
def test_selection_epsilon(epsilon, sizes):
    X = col(0, 1, 50, 51).repeat(20, axis=0) + 0.01 * sample("uniform", 80, 1)
    assert np.bincount(HDBSCAN(10, cluster_selection_epsilon=epsilon).fit_predict(X)).tolist() == sizes


def test_duplicates_leave_probabilities_finite_and_graded():
    rng = np.random.default_rng(0)
    X = np.vstack([np.zeros((8, 2)), rng.normal(size=(40, 2)), rng.normal(20, 1, (40, 2))])
    model = HDBSCAN(10, 5).fit(X)
    assert set(model.labels_[:48]) == {0}
    assert set(model.probabilities_[:8]) == {1}
    assert model.probabilities_[8:48].min() > 0
    assert len(set(model.probabilities_[8:48])) > 20
    assert 0 <= model.outlier_scores_.min() <= model.outlier_scores_.max() < 1


def test_heaps_of_duplicates():
    assert np.bincount(HDBSCAN().fit_predict(col(0, 1, 5).repeat(60_000, axis=0))).tolist() == [60_000] * 3


def test_narrow_integer_parameters():
    X = sample("blobs", 400, 2)
    assert np.array_equal(HDBSCAN(np.uint8(130)).fit(X).predict(X + 0.01), HDBSCAN(130).fit(X).predict(X + 0.01))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "hamming"])
def test_wide_sparse_rows(metric):
    X = sparse.random_array((150, 900), density=0.01, format="csr", rng=0)
    X = sparse.vstack([X, X[:20], X[20:40] * (1 + 1e-7), sparse.csr_array((2, 900))], format="csr")
    D = naive.distances(X, X, metric) * (1 - np.eye(X.shape[0]))
    expected = naive_density.spanning_weights(naive_density.mutual_reachability(D, 2))
    np.testing.assert_allclose(HDBSCAN(2, metric=metric).fit(X).single_linkage_tree_[:, 2], expected, 1e-11, 1e-28)


def test_a_disconnected_graph():
    cliques = sparse.block_diag([1 - np.eye(6)] * 2, format="csr")
    assert HDBSCAN(metric="precomputed").fit_predict(cliques).tolist() == [0] * 6 + [1] * 6


def test_rows_that_are_not_finite():
    X = sample("blobs", 300, 3)
    model = HDBSCAN(store_centers="centroid").fit(np.vstack([[np.inf, -np.inf, 0], [np.nan, np.inf, 0], X]))
    assert model.labels_.tolist() == [-2, -3, *HDBSCAN().fit_predict(X)]
    assert np.array_equal(model.probabilities_[:2], [0, np.nan], equal_nan=True)
    assert model.dbscan_clustering(1)[:2].tolist() == [-2, -3]
    assert model.predict([[np.nan, 0, 0], X[0]]).tolist() == [-1, model.labels_[2]]


@pytest.mark.parametrize("options", SELECTIONS)
def test_predict_gives_fitted_labels_or_noise(options):
    X, new = np.split(sample("blobs", 1000, 2), [700])
    model = HDBSCAN(10, **options).fit(X)
    assert np.array_equal(model.predict(X), model.labels_)
    assert np.mean(model.predict(X + 1e-6) == model.labels_) > 0.9
    assert set(labels := model.predict(new)) <= {-1, *model.labels_}
    assert model.predict([[1e6, 1e6]]).tolist() == [-1]
    model.set_params(metric="precomputed").fit(naive.distances(X, X))
    assert np.array_equal(model.predict(naive.distances(new, X)), labels)


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, col(1, 2, 3), "min_samples"),
        ({"metric": "sqeuclidean", "alpha": 1e-30}, sample("blobs", 200, 3) * 1e140, "overflow"),
        ({"metric": "precomputed"}, sparse.eye_array(9, k=1, format="csr"), "No row has"),
        ({"min_samples": 1}, col(1), "n_samples=1"),
        ({"min_cluster_size": 1}, col(1, 2), "min_cluster_size"),
        ({"min_samples": 1, "metric": "precomputed"}, np.triu(np.ones((3, 3)), 1), "symmetric"),
        ({"metric": "precomputed", "store_centers": "both"}, np.zeros((6, 6)), "centers"),
    ],
)
def test_bad_input_is_named(options, X, message):
    with pytest.raises(ValueError, match=message):
        HDBSCAN(**options).fit(X)


def test_max_distance_stands_in_for_missing_pairs():
    cliques = sparse.block_diag([1 - np.eye(6)] * 2, format="csr")
    model = HDBSCAN(metric="precomputed", metric_params={"max_distance": 7}).fit(cliques)
    assert model.single_linkage_tree_[:, 2].tolist() == [1] * 10 + [7]
