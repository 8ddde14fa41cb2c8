"""Every screen's bracket holds every distance. Labels alone would show a broken bound only by luck."""

import numpy as np
import pytest
from scipy import sparse

from fastcluster_kernels.cpu import host, sieve
from fastcluster_kernels.cpu.assignment.plan import plan_search
from fastcluster_kernels.cpu.assignment.search import load_centres, reassign
from fastcluster_kernels.cpu.assignment.vicinity import Vicinities
from fastcluster_kernels.cpu.pool import run
from fastcluster_kernels.cpu.rows import Centres
from fastcluster_kernels.cpu.screens.rowwise import RowwiseScreen
from fastcluster_kernels.dispatch import as_centres, prepare
from fastcluster_kernels.metrics import Metric
from tests import naive
from tests.samples import KINDS, sample


def assert_bounds_hold(X, C, metric, bits, copied=False):
    points = prepare(X, Metric(metric))
    centres = as_centres(C, points)
    search, _ = plan_search(points, centres, passes=2, bits=bits)
    if copied:
        search = search._replace(screen=points.screens.for_many_passes(search.screen))
    exact = Centres(centres, np.empty((len(C), 2)))
    run(load_centres, search.bounds.shape[1] - 1, 0, search, exact, centres)
    run(reassign, len(search.labels), 0, search, exact, True)
    assert_search_is_right(X, centres, metric, search)
    return search.screen


def assert_search_is_right(X, centres, metric, search):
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
        assert_bounds_hold(X[k:], X[:k], metric, bits=32)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("tiny", "huge")])
def test_rowwise_screen(kind, dtype):
    for k, d, unit in [(1, 40, 1), (2, 64, 2.0**-28), (5, 301, 1), (7, 1100, 0.5)]:
        X = sample(kind, 300 + k, d, dtype) * dtype(unit)
        X[-9:] = X[0] * (1 + np.arange(9)[:, None] * np.finfo(dtype).eps)
        centres = X[:k] + np.spacing(X[:k]).astype(np.float64) * 0.49  # As far from float32 as they can be.
        assert isinstance(assert_bounds_hold(X[k:], centres, "euclidean", bits=32), RowwiseScreen)


@pytest.mark.skipif(not host.BYTE_PRODUCTS, reason="this processor has no byte products")
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", KINDS)
def test_byte_screen(kind, metric):
    for k, d in [(2, 37), (2, 64), (150, 65), (50, 300)]:
        X = sample(kind, 300 + k, d, np.float32)
        assert_bounds_hold(X[k:], X[:k], metric, bits=8)


@pytest.mark.skipif(not host.BYTE_PRODUCTS, reason="this processor has no byte products")
def test_byte_sums_survive_the_rows_that_fill_them_most():
    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], (40, 1)) * np.ones(256)
    spikes = np.eye(256)[rng.integers(0, 256, 40)] * 50 + rng.uniform(0.25, 0.3, (40, 256))
    X = np.vstack([signs, signs * rng.choice([-1, 1], 256), spikes, -spikes, np.zeros((1, 256))]).astype(np.float32)
    for centres in (X[:2] * [[1], [-1]], X[::7] * 1.01):
        assert_bounds_hold(X, centres, "euclidean", bits=8)


@pytest.mark.skipif(not host.BYTE_PRODUCTS, reason="this processor has no products of 16-bit integers")
@pytest.mark.parametrize("copied", [False, True])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", KINDS)
def test_short_screen(kind, metric, copied):
    for k, d in [(2, 2), (100, 13), (150, 32), (50, 301)]:
        X = sample(kind, 300 + k, d, np.float32)
        X[-20:, 1:] = np.median(X[:, 1:], axis=0)  # Rows along one axis have the greatest codes.
        X = X[X.any(axis=1)]
        assert_bounds_hold(X[k:], X[:k], metric, bits=16, copied=copied)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", KINDS)
def test_bounds_hold_through_vicinities_as_centres_move(kind, dtype, metric):
    rng = np.random.default_rng(0)
    for k, d in [(17, 2), (200, 3), (150, 9)]:
        X = sample(kind, 2500, d, dtype)
        X = X[X.any(axis=1)]
        points, C = prepare(X, Metric(metric)), X[:k].astype(np.float64)
        centres = as_centres(C, points)
        search, vicinities = plan_search(points, centres, passes=5, bits=32)[0], Vicinities(k, 1.0, gain=1e9)
        for step, share in enumerate([0, 0, 1e-6, 0.02, 0.3]):
            C = C + share * rng.random((k, 1)) ** 4 * (X[rng.integers(len(X), size=k)] - C)
            previous, centres = centres, as_centres(C, points)
            exact = Centres(centres, np.empty((k, 2)))
            run(load_centres, search.bounds.shape[1] - 1, 0, search, exact, previous)
            rest = vicinities.settle(search, centres) if step else search
            n_screened = run(reassign, len(search.labels), 0, rest, exact, step == 0)[0][0]
            assert_search_is_right(X, centres, metric, search)
        if (kind, d) == ("uniform", 3):
            assert n_screened < 0.5 * k * len(X)  # Bounds alone would skip next to nothing.


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("fill", [1e20, -1e30, 9.97e36])
def test_a_fill_value_leaves_the_other_rows_to_the_screen(fill, dtype):
    X = sample("blobs", 2000, 9, dtype)
    X[3::50, 2], X[7::150] = fill, fill
    for k in (5, 250):
        assert_bounds_hold(X[k:], X[:k], "euclidean", bits=32)
    points = prepare(X, Metric("euclidean"))
    ((n_screened, n_direct),) = sieve.nearest(points, as_centres(X[:20], points), measured=False)[2]
    assert n_direct < 0.05 * n_screened


@pytest.mark.parametrize("kind", KINDS)
def test_sparse_screen(kind):
    X = sample(kind, 400, 40) * (sample("uniform", 400, 40, seed=1) < 0.2)
    assert_bounds_hold(sparse.csr_array(X[70:]), X[:70], "euclidean", bits=32)
