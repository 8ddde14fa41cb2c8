import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from fastcluster_nb import KMedoids
from tests import naive
from tests.samples import col, sample

X, NEW = sample("blobs", 200, 3), sample("blobs", 30, 3, seed=1)
METHODS = ["fasterpam", "pam", "alternate", "clara"]


@pytest.mark.parametrize(
    ("metric", "form", "reference"),
    [
        ("l1", np.asarray, "cityblock"),
        ("canberra", np.asarray, "canberra"),
        (lambda a, b: np.abs(a - b).max(), np.asarray, "chebyshev"),
        ("cosine", sparse.csr_array, "cosine"),
        ("precomputed", lambda rows: cdist(rows, X), "euclidean"),
    ],
)
def test_every_kind_of_metric(metric, form, reference):
    model = KMedoids(4, metric=metric, method="pam").fit(form(X))
    expected = KMedoids(4, metric="precomputed", method="pam").fit(cdist(X, X, reference))
    distances = cdist(NEW, X[expected.medoid_indices_], reference)
    assert np.array_equal(model.medoid_indices_, expected.medoid_indices_)
    assert np.array_equal(model.labels_, expected.labels_)
    assert np.array_equal(model.cluster_centers_, None if metric == "precomputed" else X[model.medoid_indices_])
    assert_allclose(model.transform(form(NEW)), distances)
    assert np.array_equal(model.predict(form(NEW)), distances.argmin(axis=1))
    assert model.score(form(NEW)) == pytest.approx(-distances.min(axis=1).sum())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("init", ["k-medoids++", "random", "build"])
def test_more_clusters_than_distinct_rows(method, init):
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        model = KMedoids(4, method=method, init=init, random_state=0).fit(col(0, 0, 0, 5, 5))
    assert (len(set(model.medoid_indices_)), model.inertia_) == (4, 0)


@pytest.mark.parametrize("method", METHODS)
def test_a_given_start(method):
    model = KMedoids(3, method=method, init=[150, 7, 9], max_iter=0, random_state=0).fit(X)
    assert model.medoid_indices_.tolist() == [7, 9, 150]


def test_zero_rows_under_cosine_are_no_medoids():
    rows = np.vstack([np.zeros((50, 3)), X[:20]])
    model = KMedoids(3, metric="cosine", random_state=0).fit(rows)
    assert model.medoid_indices_.min() >= 50
    assert model.inertia_ == pytest.approx(naive.distances(rows, model.cluster_centers_, "cosine").min(axis=1).sum())


def test_more_starts_keep_the_best():
    costs = [KMedoids(20, method="alternate", n_init=n, random_state=0).fit(X).inertia_ for n in (1, 10)]
    assert costs[1] < costs[0]


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert KMedoids(9, max_iter=1, random_state=0).fit(X).n_iter_ == 1


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match=r"8000\.0 GB.*clara"):
        KMedoids(metric="canberra").fit(np.ones((1_000_000, 1)))


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"n_clusters": 201}, X, "n_samples=200"),
        ({"method": "fast"}, X, "method"),
        ({"n_clusters": 2, "init": [3, 3]}, X, "2 different rows"),
        ({"n_clusters": 2, "init": [3, 200]}, X, "2 different rows"),
        ({"sample_size": 3}, X, "sample_size"),
        ({"metric": "precomputed"}, np.abs(X), "square"),
        ({"metric": "precomputed"}, np.full((9, 9), np.inf), "infinity"),
        ({}, sparse.csr_array(X * 1e-170), "underflow"),
        ({"metric": "manhattan"}, X * 1e306, "overflow"),
        ({"method": "clara"}, np.vstack([X, [[0, 0, np.nan]]]), "NaN"),
    ],
)
def test_bad_input(options, data, message):
    with pytest.raises(ValueError, match=message):
        KMedoids(**options).fit(data)


def test_narrow_integer_parameters():
    assert (
        KMedoids(3, max_iter=np.int8(99), random_state=0).fit(X).inertia_ == KMedoids(3, random_state=0).fit(X).inertia_
    )
