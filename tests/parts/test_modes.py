"""k-modes in parts gives the answer of the same rows in memory, tie for tie."""

import os
import pickle
import tempfile
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from fastcluster_nb import KModes, KPrototypes, load, save
from fastcluster_nb.parts import Local, stored
from tests.modes.naive import planted
from tests.parts.containers import ON_DASK, ON_DISK, frame, memmap, uneven, unknown

X = planted(1500, [2, 3, 5, 300, 1000])
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(X)) * (np.arange(len(X)) > 800)
INITS = {"Cao": "Cao", "Huang": "Huang", "random": "random", "given": np.vstack([X[:3], X[:1], -1 - X[:1]])}


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def local(rows, *cuts):
    parts = np.split(rows, cuts)
    return Local(parts.__getitem__, list(map(len, parts)), rows[:1])


def assert_same_fit(model, rows, parted, weights=None, lazy_weights=None):
    expected = clone(model).fit(rows, sample_weight=weights)
    found = clone(model).fit(parted, sample_weight=weights if lazy_weights is None else lazy_weights)
    assert isinstance(found.labels_, da.Array if dask.is_dask_collection(parted) else np.ndarray)
    assert_array_equal(dask.compute(found.labels_)[0], expected.labels_, strict=True)
    assert repr(found.cluster_centers_.tolist()) == repr(expected.cluster_centers_.tolist())
    assert found.cluster_centers_.dtype == expected.cluster_centers_.dtype
    assert (found.cost_, found.n_iter_, found.epoch_costs_) == (expected.cost_, expected.n_iter_, expected.epoch_costs_)
    assert found.score(parted, sample_weight=weights) == -expected.cost_
    return found


@pytest.mark.parametrize("container", ON_DISK)
def test_arrays_on_disk(container, small_parts, tmp_path):
    rows = ON_DISK[container](X, tmp_path)
    model = assert_same_fit(KModes(5), X, rows)
    assert_array_equal(model.predict(rows), model.labels_, strict=True)


@pytest.mark.parametrize("container", ON_DASK)
def test_every_kind_of_chunks(container, one_thread, client):
    collection = ON_DASK[container](X)
    assert_same_fit(KModes(3), collection.compute(), collection)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("init", INITS)
def test_every_start(init, weights):
    model = KModes(5, init=INITS[init], n_init=2, random_state=0)
    assert_same_fit(model, X, local(X, 0, 1, 700, 700, 1100), weights)
    assert_same_fit(model, X, uneven(X), weights, None if weights is None else unknown(weights))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(24))
def test_ties_everywhere(seed):
    rng = np.random.default_rng(seed)
    rows, weights = rng.integers(0, 3, (40, 1 + seed % 4)), rng.integers(0, 3, 40) / 2
    model = KModes(int(rng.integers(1, 30)), init=["Cao", "Huang", "random"][seed % 3], n_init=2, random_state=seed)
    assert_same_fit(model, rows, local(rows, *np.sort(rng.integers(0, 40, 4))), weights)


def test_columns_with_too_many_values_for_a_table():
    rows = planted(4000, [3, 5000, 4, 100_000])
    assert_same_fit(KModes(20), rows, local(rows, 2500, 2600), np.arange(4000) % 3)


def test_fewer_distinct_rows_than_clusters():
    rows = np.tile(X[:3], (10, 1))
    with pytest.warns(ConvergenceWarning, match="distinct clusters"):
        assert_same_fit(KModes(4, init=X[[0, 0, 1, 2]]), rows, uneven(rows))


@pytest.mark.parametrize(
    "rows",
    [
        X.astype("U4"),
        X.astype("M8[ns]"),
        np.where(X == 1, np.nan, X).astype(np.float32),
        np.array([float("nan"), None, "a", 1, pd.NA, b"a", 2.5], object)[X % 7],
    ],
    ids=["text", "times", "floats", "objects"],
)
def test_values_of_any_type(rows):
    assert_same_fit(KModes(4), rows, local(rows, 1, 2, 600))
    assert_same_fit(KModes(4), rows, uneven(rows))


def test_parts_of_different_types():
    parts = [np.array([["a"], ["b"]]), np.array([["longer"]] * 3)]
    assert KModes(1).fit(Local(parts.__getitem__, [2, 3], parts[0][:1])).cluster_centers_.tolist() == [["longer"]]


@pytest.mark.parametrize("is_known", [True, False])
def test_a_frame_of_mixed_columns_with_an_empty_partition(is_known, one_thread, client):
    names = np.array(["tea", None, "wine", "milk", "beer"], object)
    columns = {"text": names[X[:, 2]], "kind": names[X[:, 3] % 5], "code": X[:, 0], "gaps": X[:, 1] / 2}
    table = pd.DataFrame(columns | {"count": pd.array(X[:, 4] % 3, "Int64")}).mask(X[:, ::-1] % 5 == [9, 9, 9, 0, 0])
    rows = dd.from_pandas(table.sort_values("kind", ignore_index=True).reset_index(), npartitions=5)
    rows = rows.query("index < 300 or index >= 600").drop(columns="index").astype({"kind": "category"})
    rows = rows.categorize("kind") if is_known else rows
    model = assert_same_fit(KModes(4), rows.compute(), rows)
    assert model.feature_names_in_.tolist() == table.columns.tolist()
    assert_array_equal(rows.assign(cluster=model.predict(rows)).compute()["cluster"], model.predict(rows.compute()))
    with pytest.raises(ValueError, match="feature names"):
        model.score(rows[table.columns[::-1].tolist()])


def test_rows_are_read_twice_unless_no_file_can_be_written(monkeypatch):
    reads, parts = [], np.split(X, 3)
    rows = Local(lambda number: reads.append(number) or parts[number], [500] * 3, X[:1])
    KModes(3).fit(rows)
    assert reads == [0, 1, 2] * 2
    monkeypatch.setattr(tempfile, "tempdir", os.devnull)
    assert_same_fit(KModes(3), X, rows)


def test_prototypes_are_scored_in_parts():
    model = KPrototypes(3, categorical=[0, 1], n_init=1, random_state=0).fit(X)
    assert model.score(uneven(X), sample_weight=WEIGHTS) == pytest.approx(model.score(X, sample_weight=WEIGHTS))


def test_a_model_is_saved_without_its_lazy_labels(tmp_path):
    save(model := KModes(3).fit(uneven(X)), tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert not hasattr(copy, "labels_")
        assert_array_equal(copy.predict(X), model.labels_)


@pytest.mark.parametrize("init", ["Cao", "Huang", "random"])
def test_memory_does_not_grow_beyond_the_labels(init, tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "PART_BYTES", (1 << 18, 1 << 18))
    rows = memmap(np.tile(X % 7, (200, 1)).astype(np.int32), tmp_path)
    model = KModes(2, init=init, n_init=1, max_iter=2, random_state=0).fit(rows[:30_000])
    tracemalloc.start()
    model.fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < model.labels_.nbytes + (1 << 20)


def test_bad_input():
    with pytest.raises(ValueError, match="at least one row"):
        KModes(2).fit(uneven(X)[:0])
    with pytest.raises(ValueError, match="2D array"):
        KModes(2).fit(uneven(X[:, 0]))
    with pytest.raises(ValueError, match="n_samples=1500 should be >= n_clusters=1501"):
        KModes(1501).fit(unknown(X))
    with pytest.raises(ValueError, match="all zero"):
        KModes(2).fit(frame(X), sample_weight=da.zeros(len(X)))
    with pytest.raises(ValueError, match="inconsistent numbers"):
        KModes(2).fit(frame(X), sample_weight=da.ones(7))
    with pytest.raises(TypeError, match="init is a Dask collection"):
        KModes(2, init=da.from_array(X[:2])).fit(X)
    with pytest.raises(ValueError, match="X changed"):
        KModes(2).fit(Local(lambda _, rng=np.random.default_rng(0): rng.random((5, 2)), [5, 5], np.ones((1, 2))))  # noqa: B008
