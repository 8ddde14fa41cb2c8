"""DBSCAN on a Dask collection gives the labels of the same rows in memory, from regions that each hold a few."""

import operator
import pickle
import warnings

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import cluster as theirs
from sklearn.base import clone

from fastcluster_nb import DBSCAN, dbscan, save
from fastcluster_nb.density import stitching
from fastcluster_nb.parts import exchange, parts_of
from tests.parts.containers import ON_DASK, frame, uneven, unknown, untouchable
from tests.samples import sample

X = sample("blobs", 2000, 2)


@pytest.fixture(autouse=True)
def loads(monkeypatch):
    """Lets regions be small, and records how many rows each holds."""
    found, planned = [], stitching.Regions.of.__func__

    def recorded(cls, *arguments):
        regions = planned(cls, *arguments)
        found[:] = regions.loads.tolist()
        return regions

    monkeypatch.setattr(stitching, "LEAST_ROWS", 1)
    monkeypatch.setattr(stitching.Regions, "of", classmethod(recorded))
    with dask.config.set(scheduler="synchronous"):
        yield found


def assert_same_fit(model, rows, container=uneven, weights=None, lazy_weights=None):
    expected = clone(model).fit(rows, sample_weight=weights)
    found = clone(model).fit(container(rows), sample_weight=weights if lazy_weights is None else lazy_weights)
    for name in "labels_", "core_sample_indices_", "components_":
        lazy = getattr(found, name)
        assert isinstance(lazy, da.Array)
        assert lazy.dtype == getattr(expected, name).dtype
        assert_array_equal(lazy.compute(), getattr(expected, name), strict=True)
    return expected.labels_


@pytest.mark.parametrize("container", ON_DASK)
def test_every_kind_of_chunks(container, client, loads):
    labels = assert_same_fit(DBSCAN(0.25), X, ON_DASK[container])
    assert_array_equal(labels, theirs.DBSCAN(0.25).fit_predict(X))
    assert max(loads) < len(X) / 5


def test_labels_line_up_with_the_chunks():
    expected = DBSCAN(0.25).fit_predict(X)
    indices, labels = dbscan(uneven(X), 0.25)
    assert labels.chunks == uneven(X).chunks[:1]
    assert len(indices) == len(dbscan(X, 0.25)[0])
    rows = unknown(X)
    assert_array_equal(rows[DBSCAN(0.25).fit_predict(rows) == 0].compute(), X[expected == 0])
    table = frame(X).map_partitions(lambda part: part[part.index >= 700])  # That empties the first partition.
    found = table.assign(cluster=DBSCAN(0.25).fit_predict(table)).compute()
    assert_array_equal(found["cluster"], DBSCAN(0.25).fit_predict(X[700:]))


@pytest.mark.parametrize(
    ("kind", "eps"),
    [("far", 0.2), ("outlier", 0.2), ("duplicates", 0.2), ("heavy tails", 0.1), ("tiny", 2e-31), ("huge", 2e29)],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_awkward_data(kind, eps, dtype, loads):
    assert assert_same_fit(DBSCAN(eps), sample(kind, 2000, 2, dtype)).max() > 3
    assert max(loads) < 500


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski"])
@pytest.mark.parametrize(("step", "origin"), [(1, 0), (0.1, 0), (1, 2.0**52), (0.1, 1.7e9)])
def test_neighbours_at_exactly_eps_and_across_cuts(metric, step, origin, loads):
    rows = np.random.default_rng(0).integers(0, 60, (2000, 2)) * step + origin
    model = DBSCAN(step**2 if metric == "sqeuclidean" else step, min_samples=4, metric=metric, p=3)
    assert assert_same_fit(model, rows).max() > 3
    assert len(loads) > 4


def test_sorted_rows_and_a_cluster_through_every_region(loads):
    turns = np.sqrt(np.linspace(1, 900, 3000))
    spiral = np.column_stack([turns * np.cos(turns), turns * np.sin(turns)])
    assert not assert_same_fit(DBSCAN(0.4, min_samples=3), spiral[spiral[:, 0].argsort()]).any()
    assert max(loads) < 600


def test_haversine_across_the_antimeridian_and_the_poles(loads):
    random = np.random.default_rng(0)
    seam = np.column_stack([random.uniform(-1, 1, 1000), random.normal(0, 0.02, 1000) % (2 * np.pi) - np.pi])
    caps = (np.pi / 2 - 0.2 * np.sqrt(random.random(1000))) * random.choice([-1, 1], 1000)
    rows = np.vstack([seam, np.column_stack([caps, random.uniform(-np.pi, np.pi, 1000)]), [[np.pi / 2, 0]]])
    assert assert_same_fit(DBSCAN(0.018, metric="haversine"), rows).max() > 3
    assert len(loads) > 4


@pytest.mark.parametrize("eps", [0.001, 1.0])
def test_cosine_with_zero_rows(eps):
    rows = sample("blobs", 2000, 3) * np.logspace(-200, 200, 2000)[:, None]
    rows[::5], rows[1::5] = 0, rows[1]
    assert_same_fit(DBSCAN(eps, metric="cosine"), rows)


@pytest.mark.parametrize("container", [np.asarray, unknown])
@pytest.mark.parametrize("kind", ["blobs", "duplicates"])
def test_signed_weights(kind, container):
    weights = np.random.default_rng(0).integers(-6, 9, len(X)) / 2
    assert assert_same_fit(DBSCAN(0.3), sample(kind, 2000, 2), uneven, weights, container(weights)).max() > 3


@pytest.mark.parametrize(("eps", "min_samples"), [(1e-9, 2), (1e-9, 1), (100, 5), (np.inf, 5), (0.3, 5000)])
def test_all_noise_all_apart_or_all_one(eps, min_samples):
    assert_same_fit(DBSCAN(eps, min_samples=min_samples), X[:500])
    assert_same_fit(DBSCAN(eps, min_samples=min_samples), X[:1], da.from_array)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("width", [0, 1e-6, 0.03])
def test_a_crowd_does_not_land_on_one_worker(width, weighted, loads):
    random = np.random.default_rng(0)
    ring = np.exp(1j * np.arange(4) * np.pi / 2) * (0.3 + width * np.array([0, 2.5, 3.3, 6]))
    rows = np.vstack([random.normal(0, width, (8000, 2)), np.column_stack([ring.real, ring.imag]), X[:1000] * 3])
    weights = random.integers(0, 5, len(rows)) / 4 if weighted else None
    assert_same_fit(DBSCAN(0.3), random.permutation(rows), uneven, weights)
    assert max(loads) < len(rows) / 5


def test_a_lone_crowd_that_some_chunks_lack(loads):
    assert_same_fit(DBSCAN(0.3), np.vstack([X[:500] + 100, X * 1e-4]))
    assert sum(loads) < 1000


def test_what_cannot_be_cut_is_refused(monkeypatch):
    monkeypatch.setattr(stitching, "ROOM", 1 << 17)
    with pytest.raises(ValueError, match=r"10 features one region would hold 100% .*X\.compute\(\)"):
        DBSCAN(0.6).fit(uneven(sample("uniform", 2000, 10)))


@pytest.mark.parametrize(
    "options",
    [{"metric": name} for name in ("hamming", "precomputed", "mahalanobis", operator.sub)]
    + [{"metric": "minkowski", "metric_params": {"w": [1, 2]}}],
)
def test_other_metrics_are_refused_before_any_work(options):
    with pytest.raises(ValueError, match=r"cosine or haversine.*X\.compute\(\)"):
        DBSCAN(**options).fit(untouchable((30, 2)))


def test_bad_input():
    with pytest.raises(ValueError, match="NaN"):
        DBSCAN().fit(uneven(np.vstack([X, [[0, np.nan]]])))
    with pytest.raises(ValueError, match="at least one row"):
        DBSCAN().fit(uneven(X)[:0])
    with pytest.raises(ValueError, match="radians"):
        DBSCAN(metric="haversine").fit(uneven(X))
    with pytest.raises(ValueError, match="all zero"):
        DBSCAN().fit(uneven(X), sample_weight=da.zeros(len(X)))
    with pytest.raises(ValueError, match="inconsistent numbers"):
        DBSCAN().fit(uneven(X), sample_weight=da.ones(3))


@pytest.mark.parametrize("eps", [0.25, 1e-6], ids=["cores", "none"])
def test_predict_with_the_cores_on_the_workers(eps, tmp_path):
    model, new = DBSCAN(eps).fit(uneven(X)), X[::3] + 0.1
    expected = DBSCAN(eps).fit(X).predict(new)
    assert_array_equal(model.predict(new), expected, strict=True)
    assert isinstance(model.predict(untouchable((30, X.shape[1]))), da.Array)
    for container in ON_DASK.values():
        with warnings.catch_warnings(action="ignore"):  # A frame has names, and the fit had none.
            assert_array_equal(model.predict(container(new)).compute(), expected, strict=True)
    with pytest.raises(ValueError, match="features"):
        model.predict(uneven(new[:, :1]))
    save(model.fit(X), tmp_path / "model")


def test_the_cores_are_never_collected_unasked(tmp_path):
    model, new = DBSCAN(0.25).fit(uneven(X)), X + 0.1
    for call in lambda: pickle.dumps(model), lambda: save(model, tmp_path / "model"):
        with pytest.raises(TypeError, match=r"components_\.compute\(\)"):
            call()
    assert not any(tmp_path.iterdir())
    here = clone(model).set_params(min_samples=1).fit(model.components_.compute())
    assert_array_equal(here.predict(new), model.fit(X).predict(new))


@pytest.mark.parametrize(("m", "n"), [(1, 1), (1, 40), (40, 3), (17, 16), (64, 64)])
def test_an_exchange_delivers_in_order_without_a_task_per_pair(m, n, monkeypatch):
    monkeypatch.setattr(exchange, "FAN_OUT", 4)
    senders = parts_of(da.arange(m, chunks=1)).mapped(lambda rows: {j: (int(rows[0]), j) for j in range(n)})
    received = senders.exchanged(n)
    assert received.gathered() == [[(i, j) for i in range(m)] for j in range(n)]
    assert len(received.joined(np.empty(0)).dask) <= 20 * max(m, n)
