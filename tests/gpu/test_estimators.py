"""Estimators end to end on the device: the CPU's answers, left where the data was."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import fastcluster_nb as nb
from fastcluster_kernels.placement import why_no_gpu
from fastcluster_nb import config_context
from tests.samples import sample

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = sample("blobs", 300, 3, np.float32)
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(X)) / 2
PER_ROW = {"labels_", "core_sample_indices_", "components_", "probabilities_", "outlier_scores_"}
METHODS = ["predict", "transform", "predict_proba", "score_samples"]
WEIGHTED = [
    nb.KMeans(7, n_init=3, random_state=0),
    nb.KMeans(4, init="random", metric="cosine", n_init=2, random_state=0),
    nb.KMeans(4, init=lambda X, k, random_state: X[:k], n_init=1),
    nb.MiniBatchKMeans(30, batch_size=70, max_iter=3, reassignment_ratio=0.3, n_init=2, random_state=0),
    nb.GaussianMixture(4, n_init=2, random_state=0),
    nb.GaussianMixture(3, covariance_type="tied", init_params="random", max_iter=3, random_state=0),
    nb.GaussianMixture(3, covariance_type="diag", init_params="k-means++", max_iter=3, random_state=0),
    nb.DBSCAN(1.2),
    nb.DBSCAN(1e-9, min_samples=9),
    nb.DBSCAN(0.5, metric="seuclidean"),
]
UNWEIGHTED = [
    nb.HDBSCAN(store_centers="both"),
    nb.HDBSCAN(metric="cosine"),
    nb.MeanShift(),
    nb.MeanShift(bandwidth=2, bin_seeding=True, cluster_all=False),
    nb.MeanShift(bandwidth=1, bin_seeding=True, kernel="gaussian", assign_labels="visits"),
    nb.KMedoids(4, metric="cosine", random_state=0),
    nb.KMedoids(4, method="pam", metric="manhattan"),
    nb.KMedoids(4, method="alternate", random_state=0),
    nb.KMedoids(4, method="clara", n_init=2, random_state=0),
    nb.KMedoids(4, metric="canberra", random_state=0),
    nb.Birch(threshold=1),
    nb.DIANA(3),
    nb.AgglomerativeClustering(3),
    nb.AgglomerativeClustering(3, linkage="single"),
    nb.AgglomerativeClustering(3, linkage="average", metric="manhattan"),
    nb.SpectralClustering(3, random_state=0),
    nb.SpectralClustering(3, affinity="nearest_neighbors", random_state=0),
]


def assert_same_fit(model, expected):
    for name, value in vars(expected).items():
        if name.endswith("_") and value is not None and name not in ("condensed_tree_", "affinity_matrix_"):
            columns = (..., 2) if name == "single_linkage_tree_" else ...  # Equal edges may come in any order.
            assert_allclose(
                np.asarray(getattr(model, name))[columns], np.asarray(value)[columns], 1e-6, 1e-12, err_msg=name
            )
            assert np.asarray(getattr(model, name)).dtype == np.asarray(value).dtype, name


@pytest.mark.parametrize("estimator", WEIGHTED + UNWEIGHTED, ids=lambda estimator: type(estimator).__name__)
def test_the_cpus_answers_on_either_side(estimator, cupy):
    weights = {"sample_weight": WEIGHTS} if estimator in WEIGHTED else {}
    expected, on_device = clone(estimator).fit(X, **weights), cupy.asarray(X)
    with config_context(backend="gpu"):
        assert_same_fit(clone(estimator).fit(X, **weights), expected)

    model = clone(estimator).fit(on_device, **{name: cupy.asarray(value) for name, value in weights.items()})
    assert {name for name, value in vars(model).items() if isinstance(value, cupy.ndarray)} == PER_ROW & set(
        vars(model)
    )
    for method in filter(set(dir(model)).__contains__, METHODS):
        assert_allclose(getattr(model, method)(on_device).get(), getattr(expected, method)(X), 1e-5, 1e-30)
    if hasattr(model, "predict"):
        assert_array_equal(model.predict(X), expected.predict(X))
    if hasattr(model, "score"):
        assert model.score(on_device, **weights) == pytest.approx(expected.score(X, **weights))
    if not callable(getattr(model, "init", None)):
        saved = pickle.dumps(model)
        assert b"cupy" not in saved
        assert_same_fit(pickle.loads(saved), expected)
    assert_array_equal(on_device.get(), X)


def test_partial_fit_on_either_side_in_turn(cupy):
    model, expected = (nb.MiniBatchKMeans(5, random_state=0) for _ in range(2))
    for batch, place in zip(np.split(X, 3), (cupy.asarray, np.asarray, cupy.asarray), strict=True):
        model.partial_fit(place(batch))
        expected.partial_fit(batch)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, rtol=1e-6)


def test_precomputed_distances_and_missing_rows(cupy):
    D = nb.KMedoids(len(X), init=np.arange(len(X)), max_iter=0).fit_transform(X)
    gappy = np.vstack([X, [[np.nan, 0, 0], [np.inf, 0, 0]]])
    for estimator, data in [
        (nb.DBSCAN(1.2, metric="precomputed"), D),
        (nb.HDBSCAN(metric="precomputed"), D),
        (nb.KMedoids(3, metric="precomputed", method="clara", random_state=0), D),
        (nb.HDBSCAN(), gappy),
    ]:
        model, expected = clone(estimator).fit(cupy.asarray(data)), estimator.fit(data)
        assert_array_equal(model.labels_.get(), expected.labels_)
        assert_array_equal(model.predict(cupy.asarray(data)).get(), expected.predict(data))
    assert_array_equal(model.dbscan_clustering(1.5).get(), expected.dbscan_clustering(1.5))


def test_function_forms(cupy):
    on_device = cupy.asarray(X)
    assert_array_equal(
        nb.kmeans_plusplus(on_device, 4, random_state=0)[0].get(), nb.kmeans_plusplus(X, 4, random_state=0)[0]
    )
    assert_array_equal(nb.dbscan(on_device, 1.2)[1].get(), nb.dbscan(X, 1.2)[1])
    assert_allclose(nb.linkage(on_device, "complete"), nb.linkage(X, "complete"))
    assert_allclose(
        nb.select_k(on_device, [2, 3], random_state=0).scores, nb.select_k(X, [2, 3], random_state=0).scores
    )
    options = {"quantile": 0.95, "n_samples": 290}
    assert nb.estimate_bandwidth(on_device, **options) == pytest.approx(nb.estimate_bandwidth(X, **options))


@pytest.mark.parametrize("estimator", [nb.OPTICS(), nb.KModes(3, random_state=0), nb.LVQ(random_state=0)], ids=str)
def test_estimators_with_no_gpu_side_take_device_arrays(estimator, cupy):
    data, y = X.round(), np.arange(len(X)) % 2
    expected = clone(estimator).fit(data, y)
    with config_context(backend="gpu"):
        model = clone(estimator).fit(cupy.asarray(data), cupy.asarray(y))
    if isinstance(model, nb.LVQ):
        assert model.score(cupy.asarray(data), cupy.asarray(y)) == expected.score(data, y)
    else:
        assert_array_equal(model.labels_, expected.labels_)


@pytest.mark.parametrize(
    "estimator", [*WEIGHTED[::4], *UNWEIGHTED[:6:2]], ids=lambda estimator: type(estimator).__name__
)
def test_runs_repeat_to_the_bit(estimator, cupy):
    data = cupy.asarray(sample("lattice", 300, 3) / 3)
    assert pickle.dumps(clone(estimator).fit(data)) == pickle.dumps(clone(estimator).fit(data))


@pytest.mark.skipif(why_no_gpu() is not None, reason="only a real device has contention, and the speed for this")
@pytest.mark.parametrize(
    "estimator",
    [
        nb.KMeans(64, max_iter=9, random_state=0),
        nb.GaussianMixture(8, random_state=0),
        nb.DBSCAN(0.1),
        nb.HDBSCAN(500, 9),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_million_rows(estimator, cupy):
    large = sample("blobs", 1_000_003, 3)
    first, second = (clone(estimator).fit(cupy.asarray(large)) for _ in range(2))
    assert pickle.dumps(first) == pickle.dumps(second)
    assert_array_equal(first.labels_.get(), estimator.fit_predict(large))
