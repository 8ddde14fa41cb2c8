"""Metrics that the engine lacks, through the estimators and indices that share them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.cluster import hierarchy

import fastcluster_nb as nb
from fastcluster_nb.neighbourhoods import Measure, listed
from tests import naive
from tests.samples import sample


@pytest.mark.parametrize("metric", ["canberra", "correlation", "seuclidean", "mahalanobis"])
def test_sparse_rows_take_scipys_metrics(metric):
    X = sample("uniform", 20, 4)
    assert_allclose(nb.linkage(sparse.csr_array(X), "average", metric), hierarchy.linkage(X, "average", metric))


def test_variances_of_float32_rows_far_from_the_origin():
    X = (np.random.default_rng(0).normal(size=(50_000, 2)) + np.array([1e5, 0])).astype(np.float32)
    options = {"labels": X[:, 0] > 1e5, "metric": "seuclidean", "sample_size": 20, "random_state": 0}
    expected = nb.metrics.silhouette_score(X.astype(np.float64), **options)
    assert nb.metrics.silhouette_score(X, **options) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "cosine"])
def test_wide_sparse_rows_keep_the_digits_of_near_pairs(metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 700)) * (rng.random((60, 700)) < 0.05)
    X[40:] = X[:20] * (1 + 1e-4 * rng.normal(size=(20, 700)))
    rows = sparse.csr_array(X)
    assert_allclose(Measure(metric, {}).matrix(rows, rows), naive.distances(X, X, metric), 1e-9, 1e-30)


@pytest.mark.parametrize("most_pairs", [10, 10**6])
def test_many_blocks_on_threads_agree_with_the_index(most_pairs, monkeypatch):
    for name, value in {"_WORTH_KEEPING": 0, "_THREADS_SHARE": 9000, "_MOST_PAIRS": most_pairs}.items():
        monkeypatch.setattr(listed, name, value)
    X = np.random.default_rng(0).integers(0, 60, (900, 2)).astype(float)
    weighted = {"metric": "minkowski", "metric_params": {"w": np.ones(2)}}  # Only SciPy takes weights.
    with nb.config_context(n_threads=3):
        assert np.array_equal(nb.DBSCAN(2.5, **weighted).fit_predict(X), nb.DBSCAN(2.5).fit_predict(X))
        for min_samples in (3, 20):
            ours, indexed = (nb.HDBSCAN(9, min_samples, **options).fit(X) for options in (weighted, {}))
            assert_allclose(ours.single_linkage_tree_[:, 2], indexed.single_linkage_tree_[:, 2])
