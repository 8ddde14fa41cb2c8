import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastcluster_kernels.cpu.neighbours.directions import principal_directions
from tests.samples import KINDS, sample


def assert_never_lengthens(basis):
    gram = basis.T @ basis
    assert_allclose(gram, np.diag(gram.diagonal().round()), atol=1e-14)
    assert gram.max() < 1 + 1e-14


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "d"), [(1, 20), (24, 5), (24, 13), (200, 301)])
def test_columns_are_orthonormal_or_zero(kind, n, d):
    assert_never_lengthens(principal_directions(sample(kind, n, d), 12, 3))


@pytest.mark.parametrize("rank", [0, 1, 5])
@pytest.mark.parametrize("scale", [1e-300, 1, 1e150])
def test_rows_of_low_rank_keep_their_lengths(rank, scale):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(60, rank)) @ rng.normal(size=(rank, 40))
    basis = principal_directions(rows * scale, 12, 3)
    assert_never_lengthens(basis)
    assert_allclose(np.linalg.norm(rows @ basis, axis=1), np.linalg.norm(rows, axis=1), rtol=1e-10)


def test_they_hold_nearly_the_variance_of_the_true_ones():
    rows = np.random.default_rng(0).normal(size=(256, 100)) / np.arange(1, 101)
    best = np.square(np.linalg.svd(rows, compute_uv=False)[:12]).sum()
    assert np.square(rows @ principal_directions(rows, 12, 5)).sum() > 0.99 * best


def test_a_column_that_dwarfs_the_others_does_not_hide_them():
    rng = np.random.default_rng(0)
    small = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 32))
    basis = principal_directions(np.column_stack([small, 1e10 * rng.integers(-1, 2, 200)]), 12, 3)
    assert_never_lengthens(basis)
    assert_allclose(np.linalg.norm(small @ basis[:32], axis=1), np.linalg.norm(small, axis=1), rtol=1e-3)
