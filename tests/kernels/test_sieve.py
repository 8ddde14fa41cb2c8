"""One pass against all centres, through each screen, beside the distances themselves."""

import numpy as np
import pytest
from scipy import sparse

from fastcluster_kernels.cpu import host, sieve
from fastcluster_kernels.cpu.tile import WIDTH
from fastcluster_kernels.dispatch import as_centres, prepare
from fastcluster_kernels.metrics import Metric
from tests.samples import KINDS, sample

SHAPES = [(1, 1, 3), (WIDTH + 1, 2, 70), (203, 49, 5), (150, 130, 37)]  # Rows, centres, features.


def posed(kind, n, k, d, form=np.asarray):
    X = sample(kind, n + k, d, np.float32)
    points = prepare(form(X[k:]), Metric("euclidean"))
    centres = as_centres(X[:k], points)
    return points, centres, np.square(X[k:, None] - centres).sum(axis=2)


@pytest.mark.parametrize("n_bits", [32, 16, 8] if host.BYTE_PRODUCTS else [32])
@pytest.mark.parametrize("kind", KINDS)
def test_nearest(kind, n_bits):
    for shape in SHAPES:
        points, centres, squared = posed(kind, *shape)
        assert np.array_equal(sieve.nearest(points, centres, measured=False, n_bits=n_bits)[0], squared.argmin(axis=1))
        labels, least, _ = sieve.nearest(points, centres, measured=True, n_bits=n_bits)
        assert np.array_equal(labels, squared.argmin(axis=1))
        assert np.array_equal(least, squared.min(axis=1))


def test_sparse_rows():
    points, centres, squared = posed("lattice", 300, 70, 9, sparse.csr_array)
    assert np.array_equal(sieve.nearest(points, centres, measured=False)[0], squared.argmin(axis=1))


def test_ties_between_runs_of_centres_go_to_the_first(monkeypatch):
    monkeypatch.setattr(sieve, "MOST_CENTRES", 50)
    points, centres, squared = posed("lattice", 300, 170, 2)
    labels, least, _ = sieve.nearest(points, centres, measured=True)
    assert labels.dtype == np.int32
    assert np.array_equal(labels, squared.argmin(axis=1))
    assert np.array_equal(least, squared.min(axis=1))


@pytest.mark.parametrize("kind", KINDS)
def test_k_nearest(kind):
    for shape in [*SHAPES, (700, 400, 100)]:
        points, centres, squared = posed(kind, *shape)
        for k in {1, min(7, len(centres)), min(32, len(centres))}:
            labels, found = sieve.k_nearest(points, centres, k)
            assert np.array_equal(labels, np.argsort(squared, axis=1, kind="stable")[:, :k])
            assert np.array_equal(found, np.sort(squared, axis=1)[:, :k])


@pytest.mark.parametrize("kind", KINDS)
def test_first_within_includes_the_boundary(kind):
    for shape in [*SHAPES, (700, 400, 100)]:
        points, centres, squared = posed(kind, *shape)
        for reach in (0.0, np.sort(squared.min(axis=1))[len(squared) // 2], squared.max()):
            within = squared <= reach
            expected = np.where(within.any(axis=1), within.argmax(axis=1), -1)
            assert np.array_equal(sieve.first_within(points, centres, reach), expected)
