import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.mixture import GaussianMixture
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastcluster_nb import KMeans
from fastcluster_nb.birch import Birch
from tests.samples import col, sample

X = sample("blobs", 300, 3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([Birch()])
def test_estimator_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("clusterer", [KMeans(4, random_state=0), GaussianMixture(4, random_state=0)])
def test_any_clusterer_makes_the_global_step(clusterer):
    model = Birch(n_clusters=clusterer).fit(X)
    assert_array_equal(model.subcluster_labels_, clone(clusterer).fit_predict(model.subcluster_centers_))


def test_the_global_step_can_be_repeated_alone():
    model = Birch(n_clusters=None).fit(X).set_params(n_clusters=5).partial_fit()
    assert_array_equal(model.predict(X), Birch(n_clusters=5).fit_predict(X))
    with pytest.raises(NotFittedError):
        Birch().partial_fit()


@pytest.mark.parametrize("n_clusters", [2, None])
def test_sparse_subclusters_are_noise(n_clusters):
    model = Birch(n_clusters=n_clusters, min_subcluster_size=3).fit(col(500, 0, 0.1, 0.2, 90, 90.1, 9, 9.1, 9.2))
    assert model.labels_[[0, 4, 5]].tolist() == [-1, -1, -1]
    assert sorted(model.predict(col(-1, 10, 400))) == [-1, 0, 1]


def test_too_few_subclusters_give_a_warning():
    with pytest.warns(ConvergenceWarning, match="Decrease the threshold"):
        assert not Birch(threshold=1e3).fit(X).labels_.any()
    with pytest.warns(ConvergenceWarning, match="min_subcluster_size"):
        assert (Birch(min_subcluster_size=1000).fit(X).labels_ == -1).all()


def test_labels_can_be_left_out():
    model = Birch(compute_labels=False)
    assert_array_equal(model.fit_predict(X), Birch().fit(X).labels_)
    assert not hasattr(model, "labels_")


def test_transform_measures_to_the_subclusters():
    model = Birch().fit(X + 1e8)
    assert_allclose(model.transform(X + 1e8), cdist(X + 1e8, model.subcluster_centers_), rtol=1e-12)


def test_a_refused_batch_leaves_the_model_as_it_was():
    model = Birch().partial_fit(X[:100])
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(np.vstack([X, [[np.nan] * 3]]))
    with pytest.raises(ValueError, match="features"):
        model.partial_fit(X[:, :2])
    assert_array_equal(model.partial_fit(X[100:]).subcluster_centers_, Birch().fit(X).subcluster_centers_)


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 0},
        {"branching_factor": 1},
        {"n_clusters": 0},
        {"n_clusters": "ward"},
        {"n_clusters": KMeans},
        {"max_subclusters": 0},
        {"min_subcluster_size": 0},
        {"compute_labels": "yes"},
    ],
)
def test_bad_parameters_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Birch(**options).fit(X)


def test_sizes_that_cannot_work_are_refused():
    with pytest.raises(ValueError, match="overflow"):
        Birch().fit(np.random.default_rng(0).random((30, 2)) * 1e308)
    with pytest.raises(MemoryError, match="Birch's tree"):
        Birch(branching_factor=10**12).fit(X)


def test_verbose_shows_a_bar(capsys):
    Birch(verbose=1).fit(X)
    assert "Birch" in capsys.readouterr().err
