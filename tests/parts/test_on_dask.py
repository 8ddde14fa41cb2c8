"""Dask collections give the answers of the same rows in memory, and never come to the client."""

import gc
import inspect
import pickle
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import get_worker
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn.base import clone

import fastcluster_nb
from fastcluster_kernels import assign, get_config, knn, pairwise_distances
from fastcluster_kernels.metrics import Metric
from fastcluster_nb import DBSCAN, HDBSCAN, LVQ, Birch, GaussianMixture, KMeans, KMedoids, KModes, MeanShift, load, save
from fastcluster_nb.parts import assignment, dataset, parts_of, rows_or_parts, scattered
from tests.pages import run_examples
from tests.parts.containers import ON_DASK, frame, uneven, unknown, untouchable
from tests.samples import sample

X = sample("blobs", 600, 4)


def assert_same_fit(model, rows, collection, weights=None, lazy_weights=None):
    expected = clone(model).fit(rows, sample_weight=weights)
    found = clone(model).fit(collection, sample_weight=weights if lazy_weights is None else lazy_weights)
    assert isinstance(found.labels_, da.Array)
    assert found.labels_.dtype == expected.labels_.dtype
    assert_array_equal(found.labels_.compute(), expected.labels_, strict=True)
    assert found.n_iter_ == expected.n_iter_
    for name in {"cluster_centers_", "inertia_", "means_", "covariances_", "lower_bound_"} & set(vars(expected)):
        assert type(getattr(found, name)) is type(getattr(expected, name))
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-10, strict=True)
    return found


def mixture(kind="full"):
    precisions = {"full": [np.eye(4)] * 3, "tied": np.eye(4), "diag": np.ones((3, 4)), "spherical": np.ones(3)}[kind]
    start = {"weights_init": np.ones(3) / 3, "means_init": X[:3], "precisions_init": precisions}
    return GaussianMixture(3, covariance_type=kind, tol=0.05, **start)


@pytest.mark.parametrize("container", ON_DASK)
@pytest.mark.parametrize("model", [KMeans(5, init=X[:5], tol=0.01), mixture()], ids=["KMeans", "GaussianMixture"])
def test_every_kind_of_chunks(model, container, client):
    collection = ON_DASK[container](X)
    found = assert_same_fit(model, X, collection)
    assert found.score(collection) == pytest.approx(found.score(collection.compute()))


@pytest.mark.parametrize("scheduler", ["threads", "synchronous"])
@pytest.mark.parametrize("kind", ["far", "outlier", "duplicates", "lattice"])
def test_without_a_cluster(kind, scheduler):
    rows = sample(kind, 600, 4)
    with dask.config.set(scheduler=scheduler):
        assert_same_fit(KMeans(8, init=np.vstack([rows[:6], rows[:2] - 1e4])), rows, uneven(rows))


def test_without_a_cluster_bounds_take_a_small_share_of_the_size(monkeypatch):
    monkeypatch.setattr(assignment, "_ROOM_IN_ANY_CASE", 0)
    rows = sample("blobs", 40_000, 32)
    data = dataset(rows_or_parts(da.from_array(rows, (20_000, 32))), Metric("euclidean"))
    data.assignment(rows[:400], passes=10).advance(rows[:400])  # Compiling takes memory too.
    tracemalloc.start()
    try:
        (kept := data.assignment(rows[:400], passes=10)).advance(rows[:400])
        assert kept.totals.counts.sum() == len(rows)
        assert tracemalloc.get_traced_memory()[0] < rows.nbytes / 6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", ["tied", "diag", "spherical"])
def test_covariance_types(kind):
    assert_same_fit(mixture(kind), X, unknown(X))


@pytest.mark.parametrize("model", [KMeans(5, init=X[:5]), KMeans(5, init=X[:5], metric="cosine"), mixture()], ids=str)
@pytest.mark.parametrize("container", [np.asarray, unknown, lambda w: da.from_array(w, 77), lambda w: frame(w)["x0"]])
def test_weights_are_cut_as_the_rows_are(model, container):
    weights = np.random.default_rng(0).integers(0, 4, len(X)) * (np.arange(len(X)) > 300)
    assert_same_fit(model, X, uneven(X), weights, container(weights))


def test_rows_that_the_cluster_holds_are_not_held_twice(client):
    held = client.persist(da.from_array(X, (100, 4)))
    assert parts_of(held).is_settled
    assert_same_fit(KMeans(3, init=X[:3], tol=0.01), X, held)
    assert_same_fit(KMeans(3, init=X[:3], tol=0.01), X, client.persist(held.map_blocks(np.asfortranarray)))


@pytest.mark.parametrize("container", [uneven, frame])
def test_lazy_labels_outlive_the_users_handle_on_held_rows(container, client):
    model = KMeans(3, init=X[:3], max_iter=1).fit(client.persist(container(X)))
    gc.collect()
    client.submit(int).result()  # The scheduler has heard of whatever was released.
    assert_array_equal(model.labels_.compute(), KMeans(3, init=X[:3], max_iter=1).fit(X).labels_)


def test_rows_that_one_worker_holds_are_shared_out(client):
    crowded = min(client.nthreads())
    parts = rows_or_parts(client.persist(da.from_array(X + 1, (150, 4)), workers=[crowded]))
    assert set(parts.mapped(lambda _: get_worker().address).gathered()) == set(client.nthreads())


def test_a_client_that_is_not_the_default(cluster):
    with dask.config.set(scheduler=cluster):
        assert_same_fit(KMeans(3, init=X[:3], max_iter=1), X, da.from_array(X, (300, 4)))


def test_many_chunks_and_a_large_model_are_merged_in_a_tree(client, monkeypatch):
    monkeypatch.setattr(scattered, "_FAN_IN", 2)
    monkeypatch.setattr(scattered, "_INLINE", 0)
    assert_same_fit(KMeans(3, init=X[:3], max_iter=2), X, da.from_array(X, (70, 4)))


def test_workers_that_are_short_of_memory(client, monkeypatch):
    monkeypatch.setattr(assignment, "_SPARE_BELOW", 0)
    assert_same_fit(KMeans(4, init=np.vstack([X[:3], X[:1] + 1e3]), max_iter=4), X, uneven(X))


def test_sparse_chunks():
    assert_same_fit(KMeans(5, init=X[:5]), csr_matrix(X), da.from_array(X, (100, 4)).map_blocks(csr_matrix))


def test_restarts_draw_the_rows_that_they_draw_in_memory():
    assert_same_fit(KMeans(40, init="random", n_init=3, max_iter=4, random_state=0), X, uneven(X))


def test_seeding_is_as_good_as_in_memory_whatever_the_chunks(client):
    found = KMeans(12, max_iter=1, random_state=0).fit(uneven(X))
    with dask.config.set(scheduler="synchronous"):
        assert_allclose(KMeans(12, max_iter=1, random_state=0).fit(unknown(X)).cluster_centers_, found.cluster_centers_)
        ours, usual = (
            np.mean([KMeans(12, random_state=seed).fit(rows).inertia_ for seed in range(8)]) for rows in (uneven(X), X)
        )
    assert ours < 1.05 * usual


def test_seeding_with_few_distinct_rows():
    rows, weights = np.tile(np.eye(4), (50, 1)), np.tile([1, 1, 1, 0], 50)
    with pytest.warns(UserWarning, match="distinct clusters"):
        model = KMeans(6, random_state=0).fit(uneven(rows), sample_weight=weights)
    assert {tuple(centre) for centre in model.cluster_centers_} == set(map(tuple, np.eye(4)[:3]))


@pytest.mark.parametrize("how", ["kmeans", "k-means++", "random", "random_from_data"])
def test_every_start_of_a_mixture(how):
    rows = np.random.default_rng(0).normal(size=(400, 2)) + np.repeat([[0, 0], [10, 0]], 200, axis=0)
    model = GaussianMixture(2, covariance_type="spherical", init_params=how, tol=1e-9, n_init=2, random_state=0)
    assert_allclose(np.sort(model.fit(da.from_array(rows, (150, 2))).means_[:, 0]), [0, 10], atol=0.2)


@pytest.mark.parametrize(
    "model",
    [
        KMeans(4, random_state=0),
        GaussianMixture(3, random_state=0),
        KMedoids(4, random_state=0),
        KModes(3),
        fastcluster_nb.KPrototypes(3, categorical=[0], n_init=1, random_state=0),
        fastcluster_nb.MiniBatchKMeans(4, random_state=0),
        Birch(threshold=2.0),
        DBSCAN(1.5),
        HDBSCAN(),
        MeanShift(bandwidth=4),
        LVQ(random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_any_fitted_model_predicts_lazily(model, client):
    rows = X.round()
    model.fit(rows[:300], np.where(rows[:300, 0] > 0, "high", "low"))
    for name in {"predict", "transform", "predict_proba", "score_samples"} & set(dir(model)):
        method = getattr(model, name)
        assert isinstance(method(untouchable((30, 4))), da.Array)
        assert_array_equal(method(uneven(rows)).compute(), method(rows), strict=True)


def test_a_frame_keeps_its_names_and_takes_its_labels_back(tmp_path):
    table = pd.DataFrame(X).add_prefix("x").assign(name="row")
    dd.from_pandas(table, npartitions=6).to_parquet(tmp_path)
    rows = dd.read_parquet(tmp_path)
    model = KMeans(3, init=X[:3, :2]).fit(rows[["x0", "x1"]])
    assert model.feature_names_in_.tolist() == ["x0", "x1"]
    assert_array_equal(rows.assign(cluster=model.labels_).compute()["cluster"], model.predict(table[["x0", "x1"]]))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(rows[["x1", "x0"]])
    with pytest.raises(ValueError, match="Column 'name' of X holds"):
        model.fit(rows)


def test_a_model_is_saved_without_its_lazy_labels(tmp_path):
    for model in (KMeans(3, init=X[:3]), mixture()):
        save(model.fit(uneven(X)), tmp_path / "model")
        for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            assert not hasattr(copy, "labels_")
            assert_array_equal(copy.predict(X), model.labels_)


def test_a_task_takes_one_thread(client):
    assert parts_of(uneven(X)).mapped(lambda _: get_config()["n_threads"]).reduced(max) == 1


def test_bad_input():
    with pytest.raises(ValueError, match="NaN"):
        KMeans(2).fit(uneven(np.vstack([X, [[0, 0, 0, np.nan]]])))
    with pytest.raises(ValueError, match="at least one row"):
        KMeans(2).fit(uneven(X)[:0])
    with pytest.raises(ValueError, match="2D array"):
        KMeans(2).fit(uneven(X[:, 0]))
    with pytest.raises(ValueError, match="n_samples=600 should be >= n_clusters=601"):
        KMeans(601).fit(unknown(X))
    with pytest.raises(ValueError, match="row 400 has -1"):
        KMeans(2).fit(uneven(X), sample_weight=da.from_array(np.where(np.arange(600) == 400, -1, 1), 90))
    with pytest.raises(ValueError, match="all zero"):
        KMeans(2).fit(uneven(X), sample_weight=da.zeros(600))
    with pytest.raises(ValueError, match="inconsistent numbers"):
        KMeans(2).fit(uneven(X), sample_weight=da.ones(599))
    with pytest.raises(TypeError, match="Dask array or data frame"):
        KMeans(2).fit(dask.delayed(X))


def _refusals():
    rows, column, labels = untouchable((30, 4)), untouchable((30,)), np.arange(30) % 3
    nb, metrics, fitted = fastcluster_nb, fastcluster_nb.metrics, X[:30]
    for name in set(nb.__all__) - {"KMeans", "GaussianMixture", "KModes", "DBSCAN"}:
        if inspect.isclass(estimator := getattr(nb, name)):
            yield name, lambda estimator=estimator: estimator().fit(rows, labels)
    yield from {
        "partial_fit of MiniBatchKMeans": lambda: nb.MiniBatchKMeans(2).partial_fit(rows),
        "later partial_fit": lambda: nb.MiniBatchKMeans(2).partial_fit(fitted).partial_fit(rows),
        "partial_fit of Birch": lambda: Birch().partial_fit(rows),
        "weights alone": lambda: KMeans(2).fit(fitted, sample_weight=column),
        "classes alone": lambda: LVQ().fit(fitted, column),
        "frames as output": lambda: KMeans(2).set_output(transform="pandas").fit(fitted).transform(rows),
        "LVQ's score": lambda: LVQ().fit(fitted, labels).score(rows, labels),
        "LVQ's score of classes": lambda: LVQ().fit(fitted, labels).score(fitted, column),
        "linkage": lambda: nb.linkage(rows),
        "condensed linkage": lambda: nb.linkage(untouchable((28,))),
        "ward_tree": lambda: nb.ward_tree(rows),
        "kmeans_plusplus": lambda: nb.kmeans_plusplus(rows, 2),
        "estimate_bandwidth": lambda: nb.estimate_bandwidth(rows),
        "get_bin_seeds": lambda: nb.get_bin_seeds(rows, 1.0),
        "spectral_clustering": lambda: nb.spectral_clustering(untouchable((30, 30))),
        "select_k": lambda: nb.select_k(rows, [2, 3]),
        "silhouette": lambda: metrics.silhouette_score(rows, labels),
        "silhouette's labels": lambda: metrics.silhouette_score(fitted, column),
        "dunn": lambda: metrics.dunn_score(rows, labels),
        "plot": lambda: nb.plot.clusters(rows, labels),
        "plot's labels": lambda: nb.plot.clusters(fitted, column),
        "pairwise_distances": lambda: pairwise_distances(rows),
        "assign": lambda: assign(rows, fitted),
        "knn": lambda: knn(rows, 2),
    }.items()


@pytest.mark.parametrize("call", [pytest.param(call, id=name) for name, call in sorted(_refusals())])
def test_everything_else_refuses_and_says_what_to_do(call):
    with pytest.raises(TypeError, match=r"is a Dask collection.*\.compute\(\)"):
        call()


def test_the_manual(cluster, tmp_path):
    with dask.config.set({"scheduler-address": cluster.scheduler.address}):
        run_examples("large-data.md", tmp_path)
