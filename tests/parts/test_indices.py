"""Indices of labels and rows in parts are those of the same in memory."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_matrix

from fastcluster_nb import metrics
from fastcluster_nb.metrics import contingency, information, pairs
from tests.parts.containers import ON_DASK, ON_DISK, memmap, uneven, unknown, untouchable
from tests.samples import sample

INTERNAL = [metrics.sse, metrics.calinski_harabasz_score, metrics.davies_bouldin_score]
SCORES = [
    metrics.rand_score,
    metrics.adjusted_rand_score,
    metrics.fowlkes_mallows_score,
    metrics.pair_jaccard_score,
    metrics.normalized_mutual_info_score,
    metrics.adjusted_mutual_info_score,
]

X = sample("blobs", 600, 4)
A, B = np.sort(np.random.default_rng(0).integers(0, 7, 600))[::-1], np.random.default_rng(1).integers(-1, 4, 600)
LABELS = {
    "integers": A,
    "far apart": A * 10**15,
    "many": np.random.default_rng(2).integers(0, 400, 600),
    "floats": A * 2.0,
    "booleans": A > 2,
    "text": np.char.multiply("ab", A),
    "incomparable": np.fromiter(["a", None, 3, (1, 2), b"a", 2.5, "3"], object)[(A + B) % 7],
}


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def series(labels, npartitions=4):
    return dd.from_pandas(pd.Series(labels), npartitions=npartitions)


def assert_same_table(a, b, lazy_a, lazy_b):
    assert_array_equal(metrics.contingency_matrix(lazy_a, lazy_b), metrics.contingency_matrix(a, b), strict=True)


def assert_same_indices(rows, labels, parted_rows, parted_labels):
    for index in INTERNAL:
        assert index(parted_rows, parted_labels) == pytest.approx(index(rows, labels), rel=1e-12)


def test_every_external_index(one_thread, client):
    a, b = uneven(A), da.from_array(B + A, 37)
    for score in SCORES:
        assert score(a, b) == pytest.approx(score(A, B + A), rel=1e-13)
    assert_array_equal(metrics.pair_confusion_matrix(a, b), metrics.pair_confusion_matrix(A, B + A), strict=True)
    assert_array_equal(metrics.contingency_matrix(a, b, sparse=True).toarray(), metrics.contingency_matrix(A, B + A))
    assert metrics.adjusted_mutual_info_score(a, 5 - a) == 1


@pytest.mark.parametrize("kind", LABELS)
def test_labels_of_any_type(kind):
    labels = LABELS[kind]
    assert_same_table(labels, B, uneven(labels), unknown(B))
    assert_same_table(B, labels, series(B), da.from_array(labels, 70))
    assert_same_table(labels, labels[::-1], labels, uneven(labels[::-1]))
    assert_same_indices(X, labels, uneven(X), da.from_array(labels, 70))


@pytest.mark.parametrize("dtype", ["string", "category", "object"])
def test_series_with_empty_partitions(dtype):
    lazy = series(LABELS["text"], 6)
    lazy = lazy[series(np.arange(600) >= 250, 6)].astype(dtype)
    labels, others = LABELS["text"][250:], B[250:]
    assert_same_table(labels, others, lazy, others.tolist())
    assert_same_table(others, labels, series(others, 3), lazy)
    assert_same_table(labels, labels, lazy, lazy)
    assert_same_indices(X[250:], labels, uneven(X[250:]), lazy)


def test_no_labels():
    assert metrics.adjusted_rand_score(uneven(A)[:0], []) == 1
    assert metrics.contingency_matrix(series(A).loc[1000:], uneven(B)[:0]).shape == (0, 0)


def test_more_pairs_than_64_bits_count(monkeypatch):
    size, places = 10**10, np.array([0, 1])
    table = contingency.Table(places, places * 0, np.array([size, size]), np.array([size, size]), np.array([2 * size]))
    for module in (pairs, information):
        monkeypatch.setattr(module, "table_of", lambda *_: table)
    assert metrics.pair_confusion_matrix([], []).tolist() == [[0, 2 * size**2], [0, 2 * size * (size - 1)]]
    with pytest.raises(ValueError, match="up to 3,000,000,000 items"):
        metrics.adjusted_mutual_info_score([], [])


@pytest.mark.parametrize("container", ON_DASK)
def test_rows_on_dask(container, one_thread, client):
    assert_same_indices(X, A, ON_DASK[container](X), unknown(A) if container in ("uneven", "frame") else A)


@pytest.mark.parametrize("container", ON_DISK)
def test_rows_on_disk(container, small_parts, tmp_path):
    assert_same_indices(X, LABELS["text"], ON_DISK[container](X, tmp_path), LABELS["text"])


def test_rows_in_memory_and_sparse_rows():
    assert_same_indices(X, A, X, uneven(A))
    assert_same_indices(X, A, csr_matrix(X), series(A))
    assert_same_indices(csr_matrix(X + 1e5), A, da.from_array(X + 1e5, (100, 4)).map_blocks(csr_matrix), A)


@pytest.mark.parametrize("offset", [1e9, -1e14])
def test_far_from_the_origin(offset, small_parts, tmp_path):
    far = X + offset
    assert_same_indices(far - offset, B, uneven(far), uneven(B))
    assert_same_indices(far - offset, B, memmap(far, tmp_path), B)


def test_weights():
    weights = np.random.default_rng(0).random(600) * (np.arange(600) > 300)
    expected = pytest.approx(metrics.sse(X, A, sample_weight=weights), rel=1e-12)
    assert metrics.sse(uneven(X), A, sample_weight=weights) == expected
    assert metrics.sse(unknown(X), series(A), sample_weight=da.from_array(weights, 77)) == expected


def test_bad_input(small_parts, tmp_path):
    with pytest.raises(ValueError, match="labels_pred contains NaN"):
        metrics.rand_score(A, uneven(np.where(B == 3, np.nan, B)))
    with pytest.raises(ValueError, match="labels_true must be 1D"):
        metrics.rand_score(uneven(X), A)
    for a, b in ((uneven(A), B[1:]), (A[1:], series(B)), (series(A), unknown(B[2:])), (series(A), uneven(B)[:0])):
        with pytest.raises(ValueError, match="inconsistent numbers"):
            metrics.rand_score(a, b)
    for rows, labels in ((X[1:], uneven(A)), (uneven(X), A[1:]), (uneven(X), series(A[1:]))):
        with pytest.raises(ValueError, match="inconsistent numbers"):
            metrics.sse(rows, labels)
    with pytest.raises(ValueError, match="Number of labels is 1"):
        metrics.davies_bouldin_score(uneven(X), da.zeros(600))
    for index, rows in ((metrics.sse, memmap(X, tmp_path)), (metrics.dunn_score, X), (metrics.silhouette_samples, X)):
        with pytest.raises(TypeError, match="labels is a Dask collection"):
            index(rows, untouchable((600,)))
