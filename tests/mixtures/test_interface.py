import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from fastcluster_kernels import responsibilities
from fastcluster_nb import GaussianMixture
from tests.samples import col, sample

X = sample("blobs", 400, 3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_warm_start_goes_on_exactly(dtype):
    whole, parts = (GaussianMixture(5, tol=0, max_iter=n, warm_start=True, random_state=0) for n in (6, 2))
    for model in (whole, parts, parts, parts):
        with pytest.warns(ConvergenceWarning):
            model.fit(X.astype(dtype))
    assert np.array_equal(parts.covariances_, whole.covariances_)
    with pytest.raises(ValueError, match="from 5 components to 4"):
        parts.set_params(n_components=4).fit(X)
    with pytest.raises(ValueError, match="features"):
        whole.fit(X[:, :2])


def test_no_iterations_keep_the_start():
    model = GaussianMixture(2, max_iter=0, means_init=X[:2], precisions_init=[np.eye(3) * 4] * 2, random_state=0).fit(X)
    assert (model.n_iter_, model.means_.tolist()) == (0, X[:2].tolist())
    assert_allclose(model.covariances_, [np.eye(3) / 4] * 2)


def test_attributes_that_the_user_sets_are_used():
    fitted, blank = GaussianMixture(3, random_state=0).fit(X.astype(np.float32)), GaussianMixture(3)
    before = fitted.predict_proba(X)
    for name in ("weights_", "means_"):
        setattr(fitted, name, getattr(fitted, name)[::-1])
        setattr(blank, name, getattr(fitted, name))
    fitted.precisions_cholesky_ = fitted.precisions_cholesky_[::-1]
    blank.precisions_cholesky_ = np.linalg.cholesky(fitted.precisions_[::-1])  # The other triangle.
    assert_allclose(fitted.predict_proba(X), before[:, ::-1], atol=1e-5)
    assert_allclose(blank.predict_proba(X), before[:, ::-1], atol=1e-5)


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_samples_follow_the_model(kind):
    model = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X)
    rows, labels = model.sample(40_000)
    assert_allclose([rows[labels == c].mean(axis=0) for c in range(2)], model.means_, atol=0.1)
    again = GaussianMixture(2, covariance_type=kind, means_init=model.means_, tol=1e-6, random_state=0).fit(rows)
    assert_allclose(again.covariances_, model.covariances_, atol=0.5)


def test_a_tie_goes_to_the_lowest_component():
    start = {"weights_init": [0, 0.5, 0.5], "means_init": col(0, 1, -1), "precisions_init": np.ones(3)}
    model = GaussianMixture(3, covariance_type="spherical", max_iter=0, **start).fit(col(-1, 0, 1))
    assert model.labels_.tolist() == [2, 1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 401}, "n_samples >= n_components"),
        ({"covariance_type": "round"}, "covariance_type"),
        ({"reg_covar": -1}, "reg_covar"),
        ({"weights_init": [0.5]}, "normalized"),
        ({"means_init": [[0, 0]]}, "shape"),
        ({"means_init": [[0, 0, np.nan]]}, "NaN"),
        ({"precisions_init": [-np.eye(3)]}, "positive-definite"),
        ({"precisions_init": [np.tri(3) + np.eye(3)]}, "symmetric"),
        ({"n_components": 300, "reg_covar": 0, "random_state": 0}, "ill-defined"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(**options).fit(X)


def test_bad_input():
    with pytest.raises(ValueError, match="overflow"):
        GaussianMixture().fit(np.random.default_rng(0).random((30, 2)) * 1e308)
    with pytest.raises(ValueError, match="negative"):
        GaussianMixture().fit(X, sample_weight=-np.ones(400))
    with pytest.raises(ValueError, match="so far from every component"):
        GaussianMixture().fit(X * 1e-100).predict(X * 1e100)
    with pytest.raises(ValueError, match="should be positive"):
        responsibilities(X, [1], X[:1], [0], "spherical")
