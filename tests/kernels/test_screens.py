"""Every screen's bracket holds every distance. Labels alone would show a broken bound only by luck."""

import numpy as np
import pytest
from scipy import sparse

from fastcluster_kernels.cpu import host
from fastcluster_kernels.cpu.assignment.plan import plan_search
from fastcluster_kernels.cpu.assignment.search import load_centres, reassign
from fastcluster_kernels.cpu.pool import run
from fastcluster_kernels.cpu.rows import Centres
from fastcluster_kernels.dispatch import as_centres, prepare
from fastcluster_kernels.metrics import Metric
from tests import naive
from tests.samples import KINDS, sample


def assert_bounds_hold(X, C, metric, in_bytes):
    points = prepare(X, Metric(metric))
    centres = as_centres(C, points)
    search, _ = plan_search(points, centres, passes=2, in_bytes=in_bytes)
    exact = Centres(centres, np.empty((len(C), 2)))
    run(load_centres, search.bounds.shape[1] - 1, 0, search, exact, centres)
    run(reassign, len(search.labels), 0, search, exact, True)

    n, size = X.shape[0], search.labels.shape[1]
    labels, bounds = search.labels.ravel()[:n], np.hstack(search.bounds[:, :, :size])[:, :n]
    rows = naive.unit(naive.dense(X)) if metric == "cosine" else X
    true = naive.distances(rows, centres) * search.screen.scale
    rounding = 1e-15 * search.screen.scale * (metric == "cosine")  # Of the unit rows.
    assert np.all(true[np.arange(n), labels] <= true.min(axis=1) * (1 + 1e-14) + rounding)
    assert np.all(true[np.arange(n), labels] <= bounds[-1] + rounding)
    true[np.arange(n), labels] = np.inf
    for group, lower in enumerate(bounds[:-1]):
        assert np.all(lower <= true[:, search.groups.of == group].min(axis=1) + rounding)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", KINDS)
def test_float_screen(kind, dtype, metric):
    for k, d in [(2, 3), (200, 2), (100, 13)]:
        X = sample(kind, 300 + k, d, dtype)
        X = X[X.any(axis=1)]
        assert_bounds_hold(X[k:], X[:k], metric, in_bytes=False)


@pytest.mark.skipif(not host.BYTE_PRODUCTS, reason="this processor has no byte products")
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", KINDS)
def test_byte_screen(kind, metric):
    for k, d in [(2, 37), (2, 64), (150, 65), (50, 300)]:
        X = sample(kind, 300 + k, d, np.float32)
        assert_bounds_hold(X[k:], X[:k], metric, in_bytes=True)


@pytest.mark.skipif(not host.BYTE_PRODUCTS, reason="this processor has no byte products")
def test_byte_sums_survive_the_rows_that_fill_them_most():
    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], (40, 1)) * np.ones(256)
    spikes = np.eye(256)[rng.integers(0, 256, 40)] * 50 + rng.uniform(0.25, 0.3, (40, 256))
    X = np.vstack([signs, signs * rng.choice([-1, 1], 256), spikes, -spikes, np.zeros((1, 256))]).astype(np.float32)
    for centres in (X[:2] * [[1], [-1]], X[::7] * 1.01):
        assert_bounds_hold(X, centres, "euclidean", in_bytes=True)


@pytest.mark.parametrize("kind", KINDS)
def test_sparse_screen(kind):
    X = sample(kind, 400, 40) * (sample("uniform", 400, 40, seed=1) < 0.2)
    assert_bounds_hold(sparse.csr_array(X[70:]), X[:70], "euclidean", in_bytes=False)
