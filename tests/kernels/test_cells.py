"""Labelling among many centres, most of which are never scored."""

import numpy as np
import pytest

from fastcluster_kernels import assign
from fastcluster_kernels.cpu.assignment import by_cells
from fastcluster_kernels.dispatch import as_centres, prepare
from fastcluster_kernels.metrics import Metric
from tests import naive
from tests.samples import KINDS, sample


def rows_and_centres(kind, d, dtype):
    """Some centres are rows, and some are equal."""
    X = sample(kind, 1900, d, dtype)
    return X[:1501], X[np.r_[1500:1900, 0:50, 1500:1520]].astype(np.float64)


def labelled_in_cells(X, centres, metric="euclidean", n_cells=30):
    points = prepare(X, Metric(metric))
    centres = as_centres(centres, points)
    return by_cells.Cells.of(centres, n_cells, points.screens.get(centres, in_bytes=False)).label(points)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("d", "n_cells"), [(1, 30), (3, 3), (9, 30), (21, 200)])
@pytest.mark.parametrize("kind", KINDS)
def test_a_row_gets_its_nearest_centre_or_is_left_in_doubt(kind, d, n_cells, dtype):
    X, centres = rows_and_centres(kind, d, dtype)
    labels, _ = labelled_in_cells(X, centres, n_cells=n_cells)
    assert ((labels == naive.distances(X, centres, "sqeuclidean").argmin(axis=1)) | (labels == -1)).all()


def test_clumps_leave_little_to_score_and_few_doubts():
    X = sample("blobs", 4600, 9)
    labels, n_scored = labelled_in_cells(X[:4000], X[4000:])
    assert n_scored < 600 / 4
    assert np.mean(labels < 0) < 0.01


@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_assign_settles_the_doubts(dtype, metric, monkeypatch):
    for name, value in {"_WORTH_TRYING": 0, "_ROWS_PER_CELL": 30, "_COMPANY": 1, "_ROWS_AT_A_TIME": 700}.items():
        monkeypatch.setattr(by_cells, name, value)
    X, centres = rows_and_centres("blobs", 9, dtype)
    X[5] = 0
    points = prepare(X, Metric(metric))
    assert by_cells.nearest_by_cells(points, as_centres(centres, points), 32) is not None
    found, D = assign(X, centres, metric), naive.distances(X, centres, metric)
    assert np.array_equal(found.labels, D.argmin(axis=1))
    np.testing.assert_allclose(found.distances, D.min(axis=1), atol=1e-15)


def test_cells_are_turned_down_where_nothing_can_be_skipped(monkeypatch):
    monkeypatch.setattr(by_cells, "_WORTH_TRYING", 0)
    points = prepare(sample("uniform", 9000, 60), Metric("euclidean"))
    assert by_cells.nearest_by_cells(points, sample("uniform", 600, 60, seed=1), 32) is None
