"""Every decision against the naive reference, and the costs against kmodes'."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from fastcluster_nb import KModes, KPrototypes, config_context
from tests.modes import naive
from tests.modes.naive import planted

INITS = ["Cao", "Huang", "random"]
SHAPES = {
    "ties and duplicates": (1000, [2, 3, 2, 4], 7),
    "one strip and a row": (129, [5] * 6, 4),
    "more columns than a byte counts": (300, [2] * 300, 5),
    "more clusters than a byte counts": (1500, [9] * 6, 300),
    "codes of one, two and three bytes": (150_000, [3, 256, 257, 10**9, 5], 4),
    "crowded tables": (3000, [4, 5000, 900], 60),
}


def weights_for(n, weighted):
    return np.random.default_rng(1).integers(0, 4, n) / 2 if weighted else np.ones(n)


def mixed(n, sizes, m=3, seed=0):
    categories = planted(n, sizes, seed=seed)
    numbers = np.random.default_rng(seed).normal(size=(n, m)) + categories[:, :1] % 3
    return np.hstack([categories, numbers]), list(range(len(sizes)))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_kmodes_ends_on_modes_and_nearest_labels(shape, weighted):
    n, sizes, k = SHAPES[shape]
    X, weights = planted(n, sizes), weights_for(n, weighted)
    model = KModes(k).fit(X, sample_weight=weights)
    distances = (X[:, None] != model.cluster_centers_).sum(axis=2)
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert_array_equal(model.labels_, model.predict(X))
    assert_array_equal(model.cluster_centers_, naive.update(X, X[:, :0], model.labels_, weights, k)[0])
    assert model.cost_ == weights @ distances.min(axis=1) == -model.score(X, sample_weight=weights)
    assert model.epoch_costs_ == sorted(model.epoch_costs_, reverse=True)
    assert len(model.epoch_costs_) == model.n_iter_ + 1


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_kprototypes_takes_the_reference_steps(shape, weighted):
    n, sizes, k = SHAPES[shape]
    (X, columns), weights, d = mixed(n, sizes), weights_for(n, weighted), len(sizes)
    start = X[np.flatnonzero(weights)[:k]]
    model = KPrototypes(k, max_iter=2, init=start, gamma=0.7).fit(X, categorical=columns, sample_weight=weights)
    modes, means = start[:, :d], start[:, d:]
    for _ in range(2):
        labels = naive.distances(X[:, :d], X[:, d:], modes, means, 0.7).argmin(axis=1)
        modes, means = naive.update(X[:, :d], X[:, d:], labels, weights, k)
    distances = naive.distances(X[:, :d], X[:, d:], modes, means, 0.7)
    assert_allclose(model.cluster_centers_, np.hstack([modes, means]), rtol=0, atol=1e-12)
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert_array_equal(model.labels_, model.predict(X))
    assert model.cost_ == pytest.approx(weights @ distances.min(axis=1), rel=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_first_step_is_from_caos_seeds(weighted):
    X, weights = planted(5000, [4, 7, 300, 3, 5]), weights_for(5000, weighted)
    labels = (X[:, None] != naive.cao(X, weights, 9)).sum(axis=2).argmin(axis=1)
    model = KModes(9, max_iter=1).fit(X, sample_weight=weights)
    assert_array_equal(model.cluster_centers_, naive.update(X, X[:, :0], labels, weights, 9)[0])


def test_a_stall_on_ties_is_left():
    X = np.array([[0, 0]] * 3 + [[1, 1]] + [[0, 1]] * 2)  # The last two rows tie, and would outvote [1, 1].
    assert KModes(2, init=[[0, 0], [1, 1]]).fit(X).cluster_centers_.tolist() == [[0, 0], [0, 1]]


@pytest.mark.parametrize("init", INITS)
def test_kprototypes_starts_beside_an_outlier(init):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.append(rng.random(39), 1e6), rng.integers(0, 2, 40)])
    model = KPrototypes(8, init=init, random_state=0).fit(X, categorical=[1])
    assert np.unique(model.labels_).tolist() == list(range(8))
    assert np.count_nonzero(model.labels_ == model.labels_[-1]) == 1


@pytest.mark.parametrize("init", INITS)
def test_weightless_rows_are_never_centres(init):
    X, weights = [["z", 1e3]] * 5 + [["a", 0.0], ["b", 4.0]], [0] * 5 + [1, 1]
    for estimator in (KModes, KPrototypes):
        model = estimator(2, init=init, n_init=1, random_state=0).fit(X, sample_weight=weights)
        assert sorted(model.cluster_centers_.tolist()) == X[5:]


def test_empty_clusters_take_distinct_rows():
    X = np.repeat(np.arange(30), 20)[:, None]
    assert KModes(30, max_iter=1, init=np.full((30, 1), 99)).fit(X).cost_ == 0


@pytest.mark.parametrize("init", [*INITS, [["c", 0.3]] * 5])
@pytest.mark.parametrize("estimator", [KModes, KPrototypes])
def test_fewer_distinct_rows_than_clusters(estimator, init):
    X = [["a", 0.1], ["b", 0.7], ["c", 0.3]] * 7
    with pytest.warns(ConvergenceWarning, match=r"\(3\) found"):
        model = estimator(5, init=init, random_state=0).fit(X)
    assert (model.cost_, set(model.labels_), model.n_iter_ < 5) == (0, {0, 1, 2}, True)
    assert_array_equal(model.labels_, model.predict(X))


def test_numbers_far_from_the_origin():
    X = np.column_stack([np.array([0, 1, 5, 6, 20]) + 1.7e15, np.zeros(5)])
    model = KPrototypes(3, random_state=0, categorical=1).fit(X)
    assert sorted(model.cluster_centers_[:, 0] - 1.7e15) == [0.5, 5.5, 20]


def test_float32_labels_belong_to_the_rounded_centres():
    X = (mixed(3000, [3])[0] + [0, 1e6, 1e6, 1e6]).astype(np.float32)
    model = KPrototypes(20, n_init=1, random_state=0, categorical=0).fit(X)
    centres = model.cluster_centers_
    distances = naive.distances(X[:, :1], X[:, 1:], centres[:, :1], centres[:, 1:], model.gamma_)
    assert centres.dtype == np.float32
    assert_array_equal(model.labels_, distances.argmin(axis=1))


@pytest.mark.parametrize("init", INITS)
def test_threads_do_not_change_the_bits(init):
    (X, columns), weights = mixed(100_000, [4, 30, 10**5]), np.random.default_rng(0).random(100_000)
    results = set()
    for n_threads in (1, 2, 7):
        with config_context(n_threads=n_threads):
            for model in (KModes(), KPrototypes(categorical=columns)):
                model.set_params(init=init, n_init=1, max_iter=3, random_state=0).fit(X, sample_weight=weights)
                results.add((model.cluster_centers_.tobytes(), model.labels_.tobytes(), model.cost_))
    assert len(results) == 2


@pytest.mark.parametrize("dtype", [np.int32, np.float64, object])
def test_a_column_of_distinct_values_stays_lean(dtype):
    X = np.column_stack([np.arange(300_000), planted(300_000, [4, 9])]).astype(dtype)
    KModes(2).fit(X[:50_000])
    tracemalloc.start()
    model = KModes(50, max_iter=2).fit(X)
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes + 48 * len(X)  # The kernels' scratch is not traced, and takes up to 16 a row.


def test_costs_are_as_good_as_the_kmodes_packages():
    peer = pytest.importorskip("kmodes.kmodes")
    sets = [planted(300, [4] * 10, seed=seed) for seed in range(8)]
    assert sum(KModes(8).fit(X).cost_ for X in sets) <= sum(peer.KModes(8).fit(X).cost_ for X in sets)


def test_kprototypes_agrees_with_the_kmodes_package():
    peer = pytest.importorskip("kmodes.kprototypes")
    X = mixed(200, [3, 4])[0]
    ours, theirs = (
        kind(3, n_init=3, random_state=0).fit(X, categorical=[1, 0]) for kind in (KPrototypes, peer.KPrototypes)
    )
    assert ours.gamma_ == pytest.approx(theirs.gamma)
    assert ours.cost_ <= 1.01 * theirs.cost_

    centroids = theirs.cluster_centroids_
    resumed = KPrototypes(3, init=[centroids[:, :3], centroids[:, 3:]]).fit(X, categorical=[1, 0])
    assert_allclose(resumed.cluster_centroids_, centroids)
    assert_array_equal(resumed.labels_, theirs.labels_)
