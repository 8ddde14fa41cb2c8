"""The same answers as scikit-learn and as the naive reference, and the right ones where they fail."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import mixture

from fastcluster_kernels import responsibilities
from fastcluster_nb import GaussianMixture, config_context
from tests import naive_prototypes as naive
from tests.samples import distinct_rows, sample

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
every_type = pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
PARAMETERS = ["weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"]


def started_at(means, kind, variance=1.0, **options):
    k, d = means.shape
    unit = {"full": np.tile(np.eye(d), (k, 1, 1)), "tied": np.eye(d), "diag": np.ones((k, d)), "spherical": np.ones(k)}
    start = {"weights_init": np.full(k, 1 / k), "means_init": means, "precisions_init": unit[kind] / variance}
    return {"n_components": k, "covariance_type": kind, "tol": 0, "reg_covar": 1e-6} | start | options


def assert_same(ours, theirs, tolerance=1e-8):
    for name in PARAMETERS:
        expected = getattr(theirs, name)
        assert_allclose(getattr(ours, name), expected, rtol=tolerance, atol=tolerance * np.abs(expected).max())


@every_type
@pytest.mark.parametrize(("n", "d", "k"), [(33, 1, 2), (1001, 3, 13), (2500, 8, 5), (700, 37, 3), (900, 2, 150)])
def test_scikit_learns_answers_from_the_same_start(kind, n, d, k):
    X = sample("blobs", n, d)
    options = started_at(X[:k], kind, 9.0, max_iter=6)
    ours, theirs = GaussianMixture(**options).fit(X), mixture.GaussianMixture(**options).fit(X)
    assert_same(ours, theirs, 1e-7)
    assert_allclose(ours.lower_bounds_, theirs.lower_bounds_, rtol=1e-10)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), rtol=1e-6, atol=1e-290)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X), rtol=1e-8)
    assert_allclose([ours.bic(X), ours.aic(X), ours.score(X)], [theirs.bic(X), theirs.aic(X), theirs.score(X)])
    assert np.array_equal(ours.labels_, theirs.predict(X))


@every_type
@pytest.mark.parametrize("method", ["kmeans", "k-means++", "random", "random_from_data"])
def test_scikit_learns_answers_from_the_same_seed(kind, method):
    X = sample("blobs", 500, 4)
    options = {"covariance_type": kind, "init_params": method, "n_init": 3, "reg_covar": 1e-6, "random_state": 0}
    ours, theirs = GaussianMixture(6, **options).fit(X), mixture.GaussianMixture(6, **options).fit(X)
    if kind == "tied" and method in ("k-means++", "random_from_data"):  # Its start is so wide that the means merge.
        assert ours.lower_bound_ > theirs.lower_bound_ + 0.5
    else:
        assert_same(ours, theirs)
        assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)
        assert np.array_equal(ours.sample(50)[1], theirs.sample(50)[1])


@every_type
@pytest.mark.parametrize("data", ["lattice", "duplicates", "far", "two scales", "heavy tails"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_naive_answer_on_hard_data(kind, data, dtype):
    X = sample(data, 600, 3, dtype)
    start = distinct_rows(X, 5).astype(np.float64)
    model = GaussianMixture(**started_at(start, kind, max_iter=4, reg_covar=0.01)).fit(X)
    weights, means, matrices = naive.em(X, np.full(5, 0.2), start, [np.eye(3)] * 5, kind, 4, 0.01)
    assert_allclose(model.weights_, weights, rtol=1e-6)
    assert_allclose(model.means_, means, rtol=1e-6)
    assert_allclose(naive.as_matrices(model.covariances_, kind, 5, 3), matrices, rtol=1e-6, atol=1e-7)
    assert np.array_equal(model.labels_, model.predict(X))
    assert {getattr(model, name).dtype for name in PARAMETERS} == {np.dtype(dtype)}


@every_type
def test_a_start_far_from_the_data_costs_no_digits(kind):
    X = sample("blobs", 400, 3)
    model = GaussianMixture(**started_at(np.full((1, 3), 1e9), kind, max_iter=1)).fit(X)
    expected = naive.em(X, [1], X[:1], [np.eye(3)], kind, 1, 1e-6)[2]
    assert_allclose(naive.as_matrices(model.covariances_, kind, 1, 3), expected, rtol=1e-10)


@pytest.mark.parametrize("distance", [9, 12, 14, 1000])
def test_a_component_that_starts_with_next_to_nothing(distance):
    X = np.random.default_rng(0).normal(size=(500, 2))
    options = started_at(np.array([[0, 0], [distance, 0.0]]), "full", max_iter=1)
    ours, theirs = GaussianMixture(**options).fit(X), mixture.GaussianMixture(**options).fit(X)
    assert_allclose(ours.weights_, theirs.weights_, rtol=1e-9)
    assert_same(ours, theirs)


@every_type
def test_weights_count_as_repeated_rows(kind):
    X, weights = sample("blobs", 300, 3), np.random.default_rng(0).integers(0, 4, 300)
    options, repeated = started_at(X[:4], kind, max_iter=5, reg_covar=None), X.repeat(weights, axis=0)
    expected = GaussianMixture(**options).fit(repeated * 1e-2)
    for unit in (1, 1e-30):
        model = GaussianMixture(**options).fit(X * 1e-2, sample_weight=weights * unit)
        assert_same(model, expected)
        assert model.lower_bound_ == pytest.approx(expected.lower_bound_)
    assert model.bic(X * 1e-2, weights) == pytest.approx(expected.bic(repeated * 1e-2))


@pytest.mark.parametrize("method", ["kmeans", "k-means++", "random", "random_from_data"])
def test_weightless_rows_attract_nothing(method):
    X = np.vstack([sample("uniform", 30, 2), sample("uniform", 300, 2) + 1e3])
    model = GaussianMixture(3, init_params=method, random_state=0).fit(X, sample_weight=np.arange(330) < 30)
    assert model.means_.max() < 1


@every_type
def test_the_same_bits_on_any_number_of_threads(kind):
    X, found = sample("blobs", 30_000, 6), set()
    for n_threads in (1, 2, 7):
        with config_context(n_threads=n_threads):
            model = GaussianMixture(9, covariance_type=kind, max_iter=3, random_state=0).fit(X)
        found.add((model.covariances_.tobytes(), model.lower_bound_))
    assert len(found) == 1


def two_gaussians(apart):
    return np.random.default_rng(0).normal(size=(2000, 2)) + apart * (np.arange(2000) % 2)[:, None]


def test_float32_clusters_far_apart_get_the_float64_variances():
    X = two_gaussians(3000).astype(np.float32)
    model = GaussianMixture(2, covariance_type="diag", random_state=0).fit(X)
    expected = [X[model.labels_ == c].astype(np.float64).var(axis=0) + 1e-6 for c in range(2)]
    assert_allclose(model.covariances_, expected, rtol=2e-7)


@every_type
@pytest.mark.parametrize(
    ("unit", "dtype"), [(1e-5, np.float64), (1e-30, np.float32), (1e30, np.float32), (1e100, float)]
)
def test_units_do_not_matter(kind, unit, dtype):
    X = (two_gaussians(10) * unit).astype(dtype)
    model = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X)
    assert np.array_equal(model.labels_ == model.labels_[0], np.arange(2000) % 2 == 0)
    assert_allclose(naive.as_matrices(model.covariances_, kind, 2, 2) / unit**2, [np.eye(2)] * 2, atol=0.15)


def test_the_default_floor():
    X = np.column_stack([np.repeat([0, 0.02], 5), np.repeat([0, 200], 5), np.full(10, 0.1)])
    model = GaussianMixture(2, covariance_type="diag", random_state=0).fit(X)
    assert_allclose(model.covariances_, [[1e-10, 1e-6, 1e-6]] * 2)


@every_type
@pytest.mark.parametrize("unit", [1, 1e9])
def test_collapsing_components_give_no_nan(kind, unit):
    points = np.random.default_rng(0).normal(size=(7, 5)) * unit
    for X, k in [(points.repeat(9, axis=0), 3), (points.repeat(9, axis=0), 12), (np.ones((9, 2)), 3)]:
        model = GaussianMixture(k, covariance_type=kind, random_state=0).fit(X)
        assert all(np.isfinite(getattr(model, name)).all() for name in PARAMETERS)
        assert np.isfinite(model.score(X))
        assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@every_type
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_public_kernel(kind, dtype):
    X = sample("far", 777, 7, dtype)
    model = mixture.GaussianMixture(4, covariance_type=kind, random_state=0).fit(X.astype(np.float64) - 1e5)
    means = model.means_ + 1e5
    found = responsibilities(X, model.weights_, means, model.covariances_, kind)
    expected = naive.e_step(X, model.weights_, means, naive.as_matrices(model.covariances_, kind, 4, 7))
    assert found.probabilities.dtype == dtype
    assert_allclose(found.probabilities, expected[0], rtol=1e-6, atol=1e-30)
    assert_allclose(found.log_densities, expected[1], rtol=1e-12)


@every_type
def test_fill_values_leave_the_other_rows_alone(kind):
    X = two_gaussians(10)
    filled = np.vstack([np.full((3000, 2), 1e20), X])
    alone = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X)
    assert_allclose(alone.score_samples(filled)[3000:], alone.score_samples(X), rtol=1e-14)
    labels = GaussianMixture(3, covariance_type=kind, random_state=0).fit_predict(filled)[3000:]
    assert np.array_equal(labels == labels[0], np.arange(2000) % 2 == 0)


@every_type
@pytest.mark.parametrize(("unit", "constant"), [(1e-5, 0), (1, 1.7e18)])
def test_a_constant_column_changes_no_label(kind, unit, constant):
    X = np.column_stack([two_gaussians(10) * unit, np.full(2000, constant)])
    labels = GaussianMixture(2, covariance_type=kind, random_state=0).fit_predict(X)
    assert np.array_equal(labels == labels[0], np.arange(2000) % 2 == 0)


def test_attributes_stay_definite_on_collinear_float32_columns():
    X = (np.column_stack([rows := two_gaussians(10), rows.sum(axis=1)]) * 100).astype(np.float32)
    model = GaussianMixture(2, random_state=0).fit(X)
    found = responsibilities(X, model.weights_, model.means_, model.covariances_)
    assert np.array_equal(found.probabilities.argmax(axis=1), model.labels_)
