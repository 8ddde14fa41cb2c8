import numpy as np
import pytest
from sklearn import cluster

from fastcluster_nb import MeanShift, estimate_bandwidth, get_bin_seeds, mean_shift
from tests import naive, naive_density
from tests.samples import col, sample


@pytest.mark.parametrize("kernel", ["flat", "gaussian"])
@pytest.mark.parametrize(
    ("kind", "d", "bandwidth"), [("blobs", 2, 1.3), ("duplicates", 3, 2), ("outlier", 1, 0.6), ("blobs", 20, 7)]
)
def test_like_naive(kind, d, bandwidth, kernel):
    X = sample(kind, 250, d)
    bandwidth /= 2 if kernel == "gaussian" else 1
    modes, visits = naive_density.mean_shift(X, bandwidth, kernel)
    model = MeanShift(bandwidth=bandwidth, kernel=kernel).fit(X)
    np.testing.assert_allclose(model.cluster_centers_, modes, rtol=1e-12, atol=1e-9)
    assert np.array_equal(model.labels_, naive.distances(X, modes).argmin(axis=1))
    assert np.array_equal(model.set_params(assign_labels="visits").fit_predict(X), visits.argmax(axis=1))
    assert np.array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bandwidth": 1.2, "cluster_all": False},
        {"bandwidth": 1.5, "bin_seeding": True, "min_bin_freq": 3},
        {"bandwidth": 2, "seeds": [[0, 0], [3, 3], [99, 99]]},
        {"bandwidth": 1, "max_iter": 0},
        {"bandwidth": 1, "max_iter": 3},
    ],
)
def test_like_scikit_learn(options):
    X = sample("blobs", 300, 2)
    ours, theirs = MeanShift(**options).fit(X), cluster.MeanShift(**options).fit(X)
    assert ours.cluster_centers_ == pytest.approx(theirs.cluster_centers_)
    assert np.array_equal(ours.labels_, theirs.labels_)
    assert np.array_equal(ours.predict(X + 0.3), theirs.predict(X + 0.3))
    assert ours.n_iter_ == theirs.n_iter_


def test_a_lattice_with_points_on_the_rim_and_the_same_far_away():
    X = sample("lattice", 400, 2)
    centres, labels = cluster.mean_shift(X, bandwidth=2)
    assert np.array_equal(mean_shift(X, bandwidth=2)[0], centres)
    assert np.array_equal(mean_shift(X, bandwidth=2)[1], labels)
    X = sample("blobs", 400, 2)
    assert np.array_equal(mean_shift(X + 1e8, bandwidth=1.5)[1], mean_shift(X, bandwidth=1.5)[1])


@pytest.mark.parametrize("options", [{}, {"quantile": 0.002}, {"quantile": 0}, {"quantile": 1}, {"n_samples": 100}])
def test_bandwidth(options):
    X = sample("duplicates", 3000, 3)
    assert estimate_bandwidth(X, **options) == pytest.approx(cluster.estimate_bandwidth(X, **options), rel=1e-12)


def test_bin_seeds():
    X = sample("blobs", 500, 3)
    assert get_bin_seeds(X, 2.0, 2).tolist() == cluster.get_bin_seeds(X, 2.0, 2).tolist()
    X = 1.4 + np.random.default_rng(0).normal(0, 0.01, (20, 50))
    assert MeanShift(bandwidth=3, bin_seeding=True).fit_predict(X).tolist() == [0] * 20


def test_rows_that_no_window_covers():
    model = MeanShift(bandwidth=1, seeds=col(0, 10), assign_labels="visits", cluster_all=False)
    assert model.fit_predict(col(0, 0.5, 7, 10)).tolist() == [0, 0, -1, 1]
    assert model.set_params(cluster_all=True).fit_predict(col(0, 0.5, 7, 10)).tolist() == [0, 0, 1, 1]


def test_a_far_seed():
    assert MeanShift(bandwidth=1, seeds=col(500), kernel="gaussian").fit(col(0, 9)).cluster_centers_ == pytest.approx(9)
    with pytest.raises(ValueError, match="No point was within bandwidth"):
        MeanShift(bandwidth=1, seeds=col(500)).fit(col(0, 9))


@pytest.mark.parametrize("kernel", ["flat", "gaussian"])
def test_equal_rows(kernel):
    assert MeanShift(kernel=kernel).fit(np.full((9, 2), 0.1)).cluster_centers_ == pytest.approx(np.full((1, 2), 0.1))


@pytest.mark.parametrize("kernel", ["flat", "gaussian"])
@pytest.mark.parametrize(("far", "count"), [(9.96921e36, 250), (9.96921e36, 7), (1e15, 250)])
def test_fill_values_form_a_cluster_and_disturb_no_other(far, count, kernel):
    X = np.repeat([[0, 0], [9, 9]], 100, axis=0) + 0.1 * sample("uniform", 200, 2)
    model = MeanShift(bandwidth=1, kernel=kernel)
    expected = sorted([*model.fit(X).cluster_centers_.tolist(), [far, far]])
    found = model.fit(np.vstack([X, np.full((count, 2), far)])).cluster_centers_
    np.testing.assert_allclose(sorted(found.tolist()), expected, rtol=1e-12)


def test_a_long_chain_of_equal_modes():
    centres = MeanShift(bandwidth=1.5, max_iter=np.uint8(255)).fit(np.arange(60_000.0)[:, None]).cluster_centers_
    assert np.array_equal(centres[:29_000, 0], 59_998 - 2 * np.arange(29_000))
