"""The validity indices on the device give what they give on the host."""

import numpy as np
import pytest

from fastcluster_nb import config_context, metrics
from tests.samples import sample

X, LABELS = sample("blobs", 150, 3), np.minimum(np.arange(150) % 5, np.arange(150)) + 9 * (np.arange(150) == 7)


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"metric": "minkowski", "p": 3}], ids=str)
def test_silhouettes_stay_on_the_device(options, cupy):
    found = metrics.silhouette_samples(cupy.asarray(X), cupy.asarray(LABELS), **options)
    assert found.get() == pytest.approx(metrics.silhouette_samples(X, LABELS, **options), abs=1e-13)


def test_silhouettes_of_many_features(cupy):
    rows = sample("duplicates", 150, 10) + 1e4 * (LABELS == 2)[:, None]
    found = metrics.silhouette_samples(cupy.asarray(rows), LABELS)
    assert found.get() == pytest.approx(metrics.silhouette_samples(rows, LABELS), abs=1e-11)


@pytest.mark.parametrize(
    "score", [metrics.sse, metrics.calinski_harabasz_score, metrics.davies_bouldin_score, metrics.dunn_score]
)
def test_scores_take_device_rows(score, cupy):
    rows, labels = sample("far", 420, 2), np.maximum(np.arange(420) % 9, 4)
    assert score(cupy.asarray(rows), cupy.asarray(labels)) == pytest.approx(score(rows, labels), rel=1e-12)


def test_host_rows_can_be_sent_there(cupy):
    expected = metrics.silhouette_score(X, LABELS, sample_size=9, random_state=0)
    with config_context(backend="gpu"):
        assert metrics.silhouette_score(X, LABELS, sample_size=9, random_state=0) == pytest.approx(expected)
        assert metrics.adjusted_rand_score(cupy.asarray(LABELS), LABELS) == 1
