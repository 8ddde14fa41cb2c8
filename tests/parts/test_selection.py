"""Choosing k on an array that stays on disk."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcluster_nb import AgglomerativeClustering, Birch, KMeans, select_k, selection
from fastcluster_nb.metrics import silhouette_score
from fastcluster_nb.parts import parts_of
from tests.parts.containers import memmap

pytestmark = pytest.mark.usefixtures("small_parts")


@pytest.fixture
def X():
    random = np.random.default_rng(0)
    return random.normal(size=(900, 4)) + 8 * np.eye(4)[np.sort(random.integers(3, size=900))]


@pytest.mark.parametrize("estimator", [KMeans(), Birch(threshold=2), AgglomerativeClustering()])
def test_the_choice_is_that_in_memory(estimator, X, tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "_PAIRS", 1)
    monkeypatch.setattr(selection, "_LEAST_SAMPLE", 50)
    expected, found = (select_k(each, [2, 3, 4], "auto", estimator, 0) for each in (X, memmap(X, tmp_path)))
    assert (found.best_k, found.sample_size) == (3, 50)
    assert_allclose(found.scores, expected.scores, rtol=1e-10)
    assert_array_equal(found.best_estimator.labels_, expected.best_estimator.labels_)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_silhouette_over_parts(metric, X, tmp_path):
    labels = np.append(np.arange(899) % 2, 2)  # The last row is alone.
    found = silhouette_score(parts_of(memmap(X, tmp_path)), labels, metric=metric)
    assert found == pytest.approx(silhouette_score(X, labels, metric=metric), rel=1e-9)
