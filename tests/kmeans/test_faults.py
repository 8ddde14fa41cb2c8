"""Inputs that clustering libraries are known to get wrong."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from fastcluster_kernels import assign
from fastcluster_nb import KMeans, MiniBatchKMeans, kmeans_plusplus
from tests import naive
from tests.samples import col, sample

both = pytest.mark.parametrize("estimator", [KMeans, MiniBatchKMeans])


@both
def test_far_from_the_origin(estimator):
    X = col(0, 1, 5, 6, 20) + 1.7e9
    assert estimator(3, init=X[[0, 2, 4]], random_state=0).fit(X).labels_.tolist() == [0, 0, 1, 1, 2]


@both
def test_centring_alone_would_not_do(estimator):
    X = col(0, 1, 1e5, 1e5 + 1, dtype=np.float32)
    assert estimator(4, init=X, random_state=0).fit(X).labels_.tolist() == [0, 1, 2, 3]


@both
def test_squares_that_overflow(estimator):
    X = sample("uniform", 30, 2)
    with pytest.raises(ValueError, match="overflow"):
        estimator(3).fit(X * 1e308)
    scaled, plain = (estimator(3, random_state=0).fit(X * scale) for scale in (2.0**480, 1))
    assert np.array_equal(scaled.labels_, plain.labels_)


def test_offsets_beyond_32_bits():
    X = np.zeros((2**20 + 64, 2048), np.float32)  # Pages that are never written take no memory.
    X[-2:, -1] = 5, 7
    model = KMeans(2, init=X[[0, -1]], max_iter=2, tol=0).fit(X)
    assert np.flatnonzero(model.labels_).tolist() == [len(X) - 2, len(X) - 1]
    assert (model.cluster_centers_[1, -1], model.inertia_) == (6, 2)


@both
def test_valid_input_is_not_refused(estimator):
    X = sample("blobs", 200, 3)
    model = estimator(4, random_state=0).fit(X.astype(np.float32))
    assert np.array_equal(model.predict(X), naive.distances(X, model.cluster_centers_).argmin(axis=1))
    wide = sparse.csr_array(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    assert np.array_equal(estimator(4, random_state=0).fit(wide).labels_, estimator(4, random_state=0).fit(X).labels_)


@both
@pytest.mark.parametrize(
    ("X", "weights", "message"),
    [
        (col(1), None, "n_samples=1 should be >= n_clusters=2"),
        (col(1, np.nan, 3), None, "NaN"),
        (sparse.csr_array(col(1, np.inf, 3)), None, "infinity"),
        (np.empty((0, 2)), None, "0 sample"),
        (col(1, 2, 3), [1, -1, 1], "negative"),
        (col(1, 2, 3), [0, 0, 0], "all zero"),
        (col(1, 2, 3), [1, np.nan, 1], "sample_weight contains NaN"),
        (col(1, 2, 3), [1, 1], "one weight per row"),
    ],
)
def test_bad_input_never_reaches_a_kernel(estimator, X, weights, message):
    with pytest.raises(ValueError, match=message):
        estimator(2).fit(X, sample_weight=weights)


def test_edited_centres_are_checked():
    model = KMeans(2).fit(col(0, 1, 5))
    model.cluster_centers_ = np.zeros((2, 9))
    with pytest.raises(ValueError, match="features"):
        model.predict(col(1))


@both
def test_float32_sums_do_not_drift(estimator):
    model = estimator(1, random_state=0).fit(np.full((2**25, 1), 1.1, np.float32))
    assert (model.cluster_centers_.item(), model.inertia_) == (np.float32(1.1), 0)


def test_a_huge_row_that_passes_through_a_cluster_leaves_no_trace():
    X = col(0.1, 0.2, 0.3, 1e15, 1.4e15)
    assert KMeans(2, init=col(0, 2.1e15), tol=0).fit(X).cluster_centers_.ravel() == pytest.approx([0.2, 1.2e15], 1e-15)


@both
@pytest.mark.parametrize("max_iter", [1, 2])
def test_labels_and_inertia_are_those_of_the_final_centres(estimator, max_iter):
    X = sample("far", 5000, 4, np.float32)
    model = estimator(9, max_iter=max_iter, random_state=0).fit(X)
    losses = naive.distances(X, model.cluster_centers_, "sqeuclidean")
    assert np.array_equal(model.labels_, model.predict(X))
    assert np.array_equal(model.labels_, losses.argmin(axis=1))
    assert model.inertia_ == pytest.approx(losses.min(axis=1).sum(), rel=1e-12)


@both
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_seeding_honours_weights(estimator, init):
    for seed in range(10):
        model = estimator(2, init=init, random_state=seed).fit(col(0, 4, 1e3), sample_weight=[1, 1, 0])
        assert sorted(model.cluster_centers_.ravel()) == [0, 4]
        assert sorted(kmeans_plusplus(col(0, 4, 1e3), 2, sample_weight=[1, 1, 0], random_state=seed)[1]) == [0, 1]


def test_mini_batches_lose_no_cluster():
    X = np.random.default_rng(0).normal(size=(20, 2))
    for seed in range(30):
        for compute_labels in (True, False):
            assert len(set(MiniBatchKMeans(15, random_state=seed, compute_labels=compute_labels).fit_predict(X))) == 15


def test_fewer_distinct_rows_than_clusters():
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        model = KMeans(4, tol=0, random_state=0).fit(col(0.1, 0.1, 0.1, 0.7, 0.7, 0.7))
    assert (set(model.labels_), model.inertia_, model.n_iter_) == ({0, 1}, 0, 1)


@both
def test_zero_rows_under_cosine(estimator):
    X = np.array([[0, 0], [3, 0], [0, 0], [0, 2], [0, 0], [1, 0]])
    for seed in range(5):
        model = estimator(2, metric="cosine", random_state=seed).fit(X)
        assert sorted(model.cluster_centers_.tolist()) == [[0, 1], [1, 0]]
        assert model.inertia_ == 3
        assert np.array_equal(model.labels_, assign(X, model.cluster_centers_, "cosine").labels)
    with pytest.raises(ValueError, match="direction"):
        estimator(2, metric="cosine").fit(0 * X)


@both
def test_narrow_and_huge_integer_parameters(estimator):
    X = sample("blobs", 3000, 4)
    for max_iter in (np.int8(127), np.int64(2**63 - 1)):
        narrow, plain = estimator(np.uint8(100), max_iter=max_iter), estimator(100, max_iter=int(max_iter))
        assert len({model.set_params(random_state=0).fit(X).inertia_ for model in (narrow, plain)}) == 1


def test_tiny_weights_and_values():
    X = col(0, 1, 10, 11)
    model = KMeans(2, init=col(0, 10))
    assert model.fit(X, sample_weight=[1, 1, 1e-320, 1e-320]).cluster_centers_.ravel() == pytest.approx([0.5, 10.5])
    for rows, weights in [(X * 1e-170, None), (X * 1e-100, 1e-250)]:
        with pytest.raises(ValueError, match="underflow"):
            model.fit(rows, sample_weight=weights)


@pytest.mark.parametrize("huge", ["weights", "values"])
def test_rows_that_dwarf_the_rest_leave_no_trace(huge):
    for seed in range(8):
        X, weights = sample("blobs", 200, 2, seed=seed), sample("uniform", 200, 1).ravel()
        (weights if huge == "weights" else X)[:6] *= 1e36
        model = KMeans(10, init=X[10:20], tol=0).fit(X, sample_weight=weights)
        for label, centre in enumerate(model.cluster_centers_):
            rows = model.labels_ == label
            assert centre == pytest.approx(np.average(X[rows], axis=0, weights=weights[rows]))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_partial_fit_refuses_centres_that_overflowed_or_have_no_direction():
    X = sample("blobs", 100, 4, np.float32)
    model = MiniBatchKMeans(3, random_state=0, compute_labels=False).partial_fit(X * np.float64(1e100)).partial_fit(X)
    with pytest.raises(ValueError, match="infinity"):
        model.partial_fit(X)
    model = MiniBatchKMeans(3, random_state=0, metric="cosine").partial_fit(X)
    model.cluster_centers_ = [[0] * 4] * 3
    with pytest.raises(ValueError, match="no direction"):
        model.partial_fit(X)
