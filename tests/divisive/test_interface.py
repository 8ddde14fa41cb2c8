import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastcluster_nb.divisive import DIANA
from tests.samples import col, sample

X = sample("blobs", 80, 3)


@parametrize_with_checks([DIANA()])
def test_estimator_check(estimator, check):
    check(estimator)


def test_the_threshold_bounds_every_diameter():
    height = DIANA().fit(X).linkage_matrix_[-7, 2]
    model = DIANA(None, distance_threshold=height).fit(X)
    assert model.n_clusters_ == (model.linkage_matrix_[:, 2] >= height).sum() + 1
    assert max(pdist(X[model.labels_ == c]).max(initial=0) for c in range(model.n_clusters_)) < height


@pytest.mark.parametrize("k", [1, 2, 3, 6])
def test_tied_heights_give_the_count_that_was_asked_for(k):
    model = DIANA(k).fit(np.ones((6, 2)))
    assert_array_equal(np.unique(model.labels_), np.arange(k))
    assert model.divisive_coefficient_ == 0


def test_one_row_and_two():
    assert DIANA(1).fit(col(5)).linkage_matrix_.shape == (0, 4)
    assert DIANA(2).fit(col(5, 8)).linkage_matrix_.tolist() == [[0, 1, 3, 2]]


def test_every_form_of_input_gives_one_tree():
    wide, D = np.pad(X, [(0, 0), (0, 200)]), cdist(X, X)
    frozen = np.asfortranarray(X)
    frozen.flags.writeable = False
    models = [DIANA().fit(given) for given in (frozen, csr_array(X), csr_array(wide))]
    models += [DIANA(metric="precomputed").fit(given) for given in (D, D + 50 * np.eye(len(D)))]
    models += [DIANA(metric=lambda a, b: np.hypot.reduce(a - b)).fit(X)]
    models += [DIANA(metric="minkowski", metric_params={"p": 2}).fit(X)]
    for model in models:
        assert_allclose(model.linkage_matrix_, DIANA().fit(X).linkage_matrix_, rtol=1e-11)


@pytest.mark.parametrize(
    ("options", "given", "message"),
    [
        ({"n_clusters": 81}, X, "n_samples=80"),
        ({"n_clusters": 0}, X, "n_clusters"),
        ({"n_clusters": None}, X, "Exactly one"),
        ({"distance_threshold": 1}, X, "Exactly one"),
        ({"n_clusters": None, "distance_threshold": -1}, X, "distance_threshold"),
        ({}, col(0, 1, np.nan), "NaN"),
        ({}, col(0, 1, 1e308), "overflow"),
        ({"metric": "precomputed"}, X, "square"),
        ({"metric": "precomputed"}, -cdist(X, X), "Negative"),
        ({"metric": "precomputed"}, np.triu(cdist(X, X)), "symmetric"),
        ({"metric": "precomputed"}, np.array([[0, np.inf], [np.inf, 0]]), "infinity"),
    ],
)
def test_bad_input_is_refused(options, given, message):
    with pytest.raises(ValueError, match=message):
        DIANA(**options).fit(given)


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match=r"8000\.0 GB.*engine's metrics"):
        DIANA(metric="canberra").fit(np.zeros((10**6, 1)))


def test_verbose_shows_a_bar(capsys):
    DIANA(verbose=1).fit(X)
    assert "DIANA" in capsys.readouterr().err
