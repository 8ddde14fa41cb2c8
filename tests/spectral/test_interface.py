"""Affinities, parameters and bad input."""

import doctest

import numpy as np
import pytest
from scipy.sparse import coo_array, csr_array, issparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.metrics.pairwise import kernel_metrics
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastcluster_nb import SpectralClustering, spectral_clustering
from fastcluster_nb.spectral import estimator
from tests.samples import sample
from tests.spectral import naive

pytestmark = pytest.mark.filterwarnings("ignore:Graph is not fully connected")

X = sample("uniform", 60, 3)


@parametrize_with_checks([SpectralClustering(), SpectralClustering(3, affinity="nearest_neighbors", n_neighbors=8)])
def test_estimator_check(estimator, check):
    check(estimator)


def test_the_docstring():
    failed, attempted = doctest.testmod(estimator)
    assert (failed, attempted > 0) == (0, True)


def test_the_parameters_of_scikit_learn():
    assert SpectralClustering().get_params() == cluster.SpectralClustering(gamma=None).get_params() | {"cut": "ncut"}


@pytest.mark.parametrize("kind", ["blobs", "lattice", "duplicates", "far"])
def test_affinities_come_from_direct_differences(kind):
    rows = sample(kind, 101, 2)
    model = SpectralClustering(2, gamma=4.0).fit(rows)
    assert model.gamma_ == 4
    assert np.allclose(model.affinity_matrix_, np.exp(-4 * cdist(rows, rows, "sqeuclidean")), rtol=1e-11, atol=1e-300)
    for given, affinity in [(rows, "nearest_neighbors"), (cdist(rows, rows), "precomputed_nearest_neighbors")]:
        matrix = SpectralClustering(2, affinity=affinity, n_neighbors=7).fit(given).affinity_matrix_
        assert np.array_equal(matrix.toarray(), naive.neighbour_graph(rows, 7))


@pytest.mark.parametrize(
    ("affinity", "given"),
    [
        *((kernel, X) for kernel in kernel_metrics() if kernel != "additive_chi2"),
        *((affinity, csr_array(X)) for affinity in ("rbf", "cosine", "nearest_neighbors")),
        (lambda x, y, power: np.minimum(x, y).sum() ** power, X),
        ("precomputed_nearest_neighbors", kneighbors_graph(X, 14, mode="distance")),
        ("precomputed", coo_array(naive.neighbour_graph(X, 9))),
    ],
)
def test_the_affinities_of_scikit_learn(affinity, given):
    ours, theirs = (
        kind(3, affinity=affinity, gamma=0.7, degree=2, kernel_params={"power": 3}, random_state=0).fit(given)
        for kind in (SpectralClustering, cluster.SpectralClustering)
    )
    assert issparse(ours.affinity_matrix_) == issparse(theirs.affinity_matrix_)
    assert abs(ours.affinity_matrix_ - theirs.affinity_matrix_).max() < 1e-12
    assert naive.same_partition(ours.labels_, theirs.labels_)


def test_any_layout_of_a_precomputed_matrix_is_left_as_it_is():
    W = naive.neighbour_graph(X, 9)
    expected, wide = spectral_clustering(W, n_clusters=3, random_state=0), csr_array(W)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    for given in (np.asfortranarray(W), W.astype(np.float32), (2 * W).astype(int), W.tolist(), wide):
        assert np.array_equal(spectral_clustering(given, n_clusters=3, random_state=0), expected)
    assert np.array_equal(W, naive.neighbour_graph(X, 9))
    assert np.array_equal(wide.toarray(), W)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_one_sided_matrix_is_averaged(form):
    W = naive.neighbour_graph(X, 9)
    with pytest.warns(UserWarning, match="not symmetric"):
        labels = spectral_clustering(form(np.triu(W)), n_clusters=3, random_state=0)
    assert np.array_equal(labels, spectral_clustering(W, n_clusters=3, random_state=0))


def test_negative_values_of_a_kernel_count_as_zero():
    centred = X - 0.5
    with pytest.warns(UserWarning, match="negative affinities"):
        labels = SpectralClustering(3, affinity="linear", random_state=0).fit_predict(centred)
    assert np.array_equal(labels, spectral_clustering(np.maximum(centred @ centred.T, 0), n_clusters=3, random_state=0))


@pytest.mark.parametrize(("labelling", "expected"), [("kmeans", 3), ("discretize", 5), ("cluster_qr", 5)])
def test_n_components(labelling, expected):
    labels = SpectralClustering(3, n_components=5, assign_labels=labelling, random_state=0).fit_predict(X)
    assert set(labels) == set(range(expected))


@pytest.mark.parametrize("cut", ["ncut", "ratiocut", "mincut"])
def test_one_cluster_and_one_per_row(cut):
    assert not SpectralClustering(1, cut=cut).fit_predict(X).any()
    assert sorted(SpectralClustering(5, cut=cut, gamma=1).fit_predict(X[:5])) == [0, 1, 2, 3, 4]


def test_verbose(capsys):
    SpectralClustering(2, verbose=1).fit(X)
    assert "SpectralClustering: done" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "given", "message"),
    [
        ({"cut": "maxcut"}, X, "'cut'"),
        ({"affinity": "near"}, X, "'affinity'"),
        ({"assign_labels": None}, X, "'assign_labels'"),
        ({"eigen_solver": "qr"}, X, "'eigen_solver'"),
        ({"eigen_tol": -1}, X, "'eigen_tol'"),
        ({"gamma": np.nan}, X, "'gamma'"),
        ({"n_clusters": 61}, X, "n_samples=60"),
        ({"n_components": 61}, X, "n_samples=60"),
        ({"affinity": "nearest_neighbors", "n_neighbors": 61}, X, "n_neighbors=61"),
        ({"affinity": "precomputed_nearest_neighbors"}, kneighbors_graph(X, 4, mode="distance"), "fewer than"),
        ({"affinity": "precomputed"}, X, "square"),
        ({"affinity": "precomputed"}, -np.ones((9, 9)), "Negative"),
        ({"affinity": "precomputed"}, np.full((9, 9), np.nan), "NaN"),
        ({"affinity": "precomputed"}, csr_array(np.full((9, 9), np.inf)), "infinity"),
        ({}, X * 1e308, "overflow"),
    ],
)
def test_bad_input(options, given, message):
    with pytest.raises(ValueError, match=message):
        SpectralClustering(**options).fit(given)
