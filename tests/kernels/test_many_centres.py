"""Labelling among many centres, most of which are never scored."""

import numpy as np
import pytest

from fastcluster_kernels import assign
from fastcluster_kernels.cpu.assignment import by_cells, by_tree, many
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


@pytest.fixture
def ways(monkeypatch):
    """Lets small inputs skip centres, and lists the ways in which they do."""
    for name, value in {"_WORTH_A_TRIAL": 0, "_ROWS_PER_CELL": 30, "_COMPANY": 1}.items():
        monkeypatch.setattr(many, name, value)
    monkeypatch.setattr(by_cells, "_ROWS_AT_A_TIME", 700)
    monkeypatch.setattr(by_tree, "_ROWS_AT_A_TIME", 3000)
    taken, in_cells = [], by_cells.Cells.nearest
    monkeypatch.setattr(by_cells.Cells, "nearest", lambda *args: taken.append("cells") or in_cells(*args))
    monkeypatch.setattr(many, "nearest_by_tree", lambda *args: taken.append("tree") or by_tree.nearest_by_tree(*args))
    return taken


@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_sieve_settles_what_cells_leave_in_doubt(dtype, metric, ways):
    X, centres = rows_and_centres("blobs", 9, dtype)
    X[5] = 0
    found, D = assign(X, centres, metric), naive.distances(X, centres, metric)
    assert ways == ["cells"]
    assert np.array_equal(found.labels, D.argmin(axis=1))
    np.testing.assert_allclose(found.distances, D.min(axis=1), atol=1e-15)


def test_cells_are_turned_down_where_nothing_can_be_skipped(ways):
    assign(sample("uniform", 3000, 60), sample("uniform", 600, 60, seed=1))
    assert not ways


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", ["lattice", "duplicates", "far", "outlier", "tiny", "huge"])
def test_narrow_rows_search_a_tree(kind, dtype, ways):
    X, centres = sample(kind, 4200, 2, dtype), sample(kind, 1200, 2, seed=1)
    assert np.array_equal(assign(X, centres).labels, naive.distances(X, centres, "sqeuclidean").argmin(axis=1))
    assert ways == ["tree"]


@pytest.mark.parametrize("d", [9, 14])
def test_centres_that_the_screen_cannot_tell_apart_go_in_a_tree_and_tie_as_in_a_small_batch(d, ways):
    X, centres = np.split(sample("lattice", 6300, d) * 0.1 + 1e3 * (np.arange(6300) % 2)[:, None], [4200])
    labels = assign(X, centres).labels
    assert ways == ["tree"]
    assert np.array_equal(labels[::9], naive.distances(X[::9], centres, "sqeuclidean").argmin(axis=1))
    assert np.array_equal(labels[:500], assign(X[:500], centres).labels)
