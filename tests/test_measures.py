"""Metrics that the engine lacks, through the estimators and indices that share them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.cluster import hierarchy

import fastcluster_nb as nb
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
