"""Indices that judge a labelling by its data."""

import json
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn import metrics as theirs

from fastcluster_nb import config_context, metrics
from fastcluster_nb.metrics import dunn
from tests import reference
from tests.metrics import naive
from tests.samples import KINDS, col, sample

FROM_MEANS = [metrics.sse, metrics.calinski_harabasz_score, metrics.davies_bouldin_score]
ALL = [*FROM_MEANS, metrics.silhouette_score, metrics.dunn_score]


def labelled(kind, n, d, k, dtype=np.float64):
    """Rows labelled by the nearest of the first k, and one that is alone."""
    X = sample(kind, n, d, dtype)
    labels = cdist(X, X[:k]).argmin(axis=1)
    labels[-1] = -1
    return X, labels


def assert_right(X, labels, D, tolerance=1e-12, **options):
    found = metrics.silhouette_samples(X, labels, **options)
    np.testing.assert_allclose(found, naive.silhouettes(D, labels), rtol=0, atol=tolerance)
    expected = pytest.approx(naive.dunn(D, labels), rel=1e-9, abs=0)
    assert metrics.dunn_score(X, labels, **options) == expected
    with mock.patch.object(dunn, "_FEW_ROWS", 400):  # The searches that more rows would get.
        assert metrics.dunn_score(X, labels, **options) == expected


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "d", "k"), [(61, 1, 2), (620, 3, 3), (450, 9, 14), (200, 70, 60)])
def test_euclidean_indices_are_exact(kind, n, d, k):
    X, labels = labelled(kind, n, d, k)
    assert_right(X, labels, cdist(X, X))
    assert [score(X, labels) for score in FROM_MEANS] == pytest.approx(naive.centroid_indices(X, labels), 1e-10, 0)


@pytest.mark.parametrize("kind", ["blobs", "far", "two scales", "tiny"])
def test_float32(kind):
    X, labels = labelled(kind, 300, 20, 6, np.float32)
    assert_right(X, labels, cdist(X, X), 1e-6)
    assert metrics.silhouette_samples(X, labels).dtype == np.float32


@pytest.mark.parametrize("kind", ["blobs", "far", "two scales"])
@pytest.mark.parametrize(
    "options",
    [{"metric": name} for name in ("sqeuclidean", "cityblock", "chebyshev", "canberra", "seuclidean")]
    + [{"metric": "minkowski", "p": p} for p in (0.5, 3)],
    ids=str,
)
def test_other_metrics(kind, options):
    X, labels = labelled(kind, 300, 4, 5)
    extra = {"V": X.var(axis=0, ddof=1)} if options["metric"] == "seuclidean" else {}
    assert_right(X, labels, cdist(X, X, **options, **extra), **options)


def test_hamming_haversine_and_a_callable():
    X, labels = labelled("lattice", 200, 12, 5)
    assert_right(X, labels, cdist(X, X, "hamming"), metric="hamming")
    assert_right(X[:40], labels[:40], cdist(X[:40], X[:40], "cityblock"), metric=lambda a, b: abs(a - b).sum())
    X, labels = labelled("uniform", 300, 2, 12)
    X = (X - 0.5) * [3, 6.2]
    assert_right(X, labels, theirs.pairwise.haversine_distances(X), metric="haversine")


@pytest.mark.parametrize("n", [100, 600])
def test_cosine_with_zero_rows_and_a_zero_mean(n):
    X, labels = labelled("blobs", n, 5, 3)
    X[[3, 4, 20]], X[11], labels[[10, 11]] = 0, -X[10], 99
    D = theirs.pairwise.cosine_distances(X)
    assert_right(X, labels, D, metric="cosine")
    parallel = X[:1] * col(*range(1, 9))
    assert not metrics.silhouette_samples(parallel, np.arange(8) % 2, metric="cosine").any()


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "manhattan"])
def test_sparse_rows(metric):
    rng = np.random.default_rng(0)
    X, labels = rng.random((90, 300)) * (rng.random((90, 300)) < 0.03), rng.integers(0, 4, 90)
    assert_right(csr_array(X), labels, theirs.pairwise_distances(X, metric=metric), metric=metric)
    assert [score(csr_array(X), labels) for score in FROM_MEANS] == pytest.approx(naive.centroid_indices(X, labels))


def test_sparse_rows_that_nearly_coincide():
    X, labels = labelled("duplicates", 61, 3, 4)
    X[:30, 0], X[5] = X[:30, 0] + 1e9, 0
    wide = csr_array((X.ravel(), np.tile([9000, 5, 70], 61), 3 * np.arange(62)), (61, 10**7))
    assert metrics.silhouette_samples(wide, labels) == pytest.approx(naive.silhouettes(cdist(X, X), labels), abs=1e-12)
    assert metrics.silhouette_score(csr_array((4, 100)), [0, 0, 1, 1]) == 0


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-6)])
def test_clusters_that_no_bound_tells_apart(dtype, tolerance):
    X, labels = sample("far", 1500, 200, dtype), np.maximum(np.arange(1500) % 7, 3) + (np.arange(1500) == 6)
    expected = naive.silhouettes(cdist(X, X), labels)
    assert metrics.silhouette_samples(X, labels) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("n", [768, 1009])
def test_many_small_clusters_that_no_bound_tells_apart(n):
    X, labels = sample("uniform", n, 200), np.arange(n) ** 2 // 9000
    assert metrics.silhouette_samples(X, labels) == pytest.approx(naive.silhouettes(cdist(X, X), labels), abs=1e-12)


@pytest.mark.parametrize("k", [2, 40])
def test_tight_clusters_far_apart_in_many_dimensions(k):
    X, labels = sample("blobs", 1100, 150), np.arange(1100) % k
    X[-30:], labels[-30:] = X[0] + 1e-7 * X[-30:], k + np.arange(30) % 2
    expected = naive.silhouettes(cdist(X, X), labels)
    assert metrics.silhouette_samples(X, labels) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, csr_array, np.float32, np.int64])
def test_precomputed(form):
    X, labels = labelled("lattice", 75, 12, 4)
    D = cdist(X, X, "cityblock")
    assert_right(given := form(D.copy()), labels, D, 1e-7, metric="precomputed")
    assert abs(given - D).max() == 0


@pytest.mark.parametrize("name", reference.ANSWERS["datasets"])
def test_agrees_with_r_and_scikit_learn(name):
    X, labels = (np.array(reference.ANSWERS["datasets"][name][key]) for key in "Xy")
    for metric, answer in json.loads(Path(reference.__file__).with_name("indices.json").read_bytes())[name].items():
        assert metrics.silhouette_samples(X, labels, metric=metric) == pytest.approx(answer["silhouettes"], abs=1e-12)
        assert metrics.dunn_score(X, labels, metric=metric) == pytest.approx(answer["dunn"], rel=1e-12)
    for score in ALL[1:4]:
        assert score(X, labels.astype(str)) == pytest.approx(getattr(theirs, score.__name__)(X, labels))


def test_weights_repeat_rows():
    X, labels = labelled("blobs", 50, 3, 4)
    weights = np.arange(50) % 3
    repeated = metrics.sse(X.repeat(weights, axis=0), labels.repeat(weights))
    assert metrics.sse(X, labels, sample_weight=weights) == pytest.approx(repeated)
    assert metrics.sse(X, np.zeros(50)) == pytest.approx(50 * X.var(axis=0).sum())
    assert metrics.sse(X, np.arange(50)) == 0


def test_degenerate_partitions_do_not_get_the_best_score():
    labels = [0, 0, 1, 1]
    assert metrics.davies_bouldin_score(col(-1, 1, -2, 2), labels) == np.inf
    assert metrics.davies_bouldin_score(col(0, 1, 4, 5) * 1e-9, labels) == pytest.approx(0.25)
    assert [score(col(0.1, 0.1, 0.1, 0.1), labels) for score in ALL] == [0, 1, np.inf, 0, 0]
    assert [score(col(0.1, 0.1, 0.7, 0.7), labels) for score in ALL] == [0, np.inf, 0, 1, np.inf]


def test_sampled_rows_are_measured_against_all_rows():
    X, labels = sample("blobs", 5000, 3), np.arange(5000) < 2
    expected = metrics.silhouette_samples(X, labels)[np.random.RandomState(0).permutation(5000)[:50]].mean()
    assert metrics.silhouette_score(X, labels, sample_size=50, random_state=0) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["cosine", "precomputed", "canberra"])
def test_a_sample_under_other_metrics(metric):
    X, labels = labelled("blobs", 80, 3, 4)
    X = cdist(X, X) if metric == "precomputed" else X
    each = metrics.silhouette_samples(X, labels, metric=metric)[np.random.RandomState(1).permutation(80)]
    for size in (1, 9, 500):
        found = metrics.silhouette_score(X, labels, metric=metric, sample_size=size, random_state=1)
        assert found == pytest.approx(each[:size].mean())


@pytest.mark.parametrize("k", [2, 20])
def test_threads_do_not_change_the_bits(k):
    X, labels = labelled("blobs", 6000, 6, k)
    found = set()
    for n_threads in (1, 2, 7):
        with config_context(n_threads=n_threads):
            found.add((metrics.silhouette_samples(X, labels).tobytes(), *(score(X, labels) for score in ALL)))
    assert len(found) == 1


@pytest.mark.parametrize("score", ALL[1:])
def test_bad_input_is_refused(score):
    for X, labels, message in [
        (col(0, 1, 2), [0, 0, 0], "Number of labels is 1"),
        (col(0, 1, 2), [0, 1, 2], "Number of labels is 3"),
        (col(0, 1, 2), [0, 1], "inconsistent"),
        (col(0, np.nan, 2), [0, 0, 1], "NaN"),
        (col(0, 1, -1) * 1e308, [0, 0, 1], "rescale"),
        (col(0, 1, 2) * 1e-200, [0, 0, 1], "rescale"),
    ]:
        with pytest.raises(ValueError, match=message):
            score(X, labels)


@pytest.mark.parametrize("score", ALL[3:])
def test_bad_distances_are_refused(score):
    for place, value, message in [(0, 1, "diagonal"), (2, -1, "Negative"), (2, np.nan, "NaN"), (2, np.inf, "infinity")]:
        D = 1 - np.eye(4)
        D[0, place] = value
        with pytest.raises(ValueError, match=message):
            score(D, [0, 0, 1, 2], metric="precomputed")
    with pytest.raises(ValueError, match="square"):
        score(np.zeros((3, 2)), [0, 0, 1], metric="precomputed")


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("kind", ["blobs", "lattice", "far", "tiny", "huge"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dunn_on_long_rows_is_that_of_float64(dtype, kind, metric, monkeypatch):
    X, labels = sample(kind, 300, 90, dtype), np.arange(300) % 4
    X[1:9] = X[0] + np.spacing(X[0]) * np.eye(8, 90, dtype=dtype) * 3  # Gaps that float32 could misjudge.
    found = metrics.dunn_score(X, labels, metric=metric)
    monkeypatch.setattr("fastcluster_nb.metrics.dunn._LONG", np.inf)
    assert found == pytest.approx(metrics.dunn_score(X, labels, metric=metric), rel=1e-12, abs=0)


def test_dunn_finds_a_gap_that_rounding_to_float32_widens():
    X = np.zeros((4, 90))
    X[:2, 1], X[2:, 0] = [0, 1e-9], 1 + 2.0**-24 + np.array([-1e-12, 1e-12])
    assert metrics.dunn_score(X, [0, 1, 0, 1]) == pytest.approx(2e-12, rel=1e-3, abs=0)
    widest = np.eye(1, 90, 2) * [[5], [-5]]  # The gap's rows no longer set the diameter too.
    assert metrics.dunn_score(np.vstack([X, widest]), [0, 1, 0, 1, 2, 2]) == pytest.approx(2e-13, rel=1e-3, abs=0)


def test_dunn_where_float32_distances_would_overflow():
    X = np.zeros((4, 100), np.float32)
    X[1], X[2, 0], X[3, 0] = 1, 2, 3
    found = [metrics.dunn_score(rows, [0, 1, 1, 1], metric="minkowski", p=0.05) for rows in (X, X.astype(float))]
    assert found[0] == found[1]
