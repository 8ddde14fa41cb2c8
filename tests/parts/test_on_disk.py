"""Arrays on disk give the answers of the same rows in memory, from the same seed."""

import threading
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from fastcluster_nb import DBSCAN, HDBSCAN, LVQ, Birch, GaussianMixture, KMeans, KMedoids, MeanShift, MiniBatchKMeans
from fastcluster_nb.kmeans import batches
from fastcluster_nb.mixtures import starts
from fastcluster_nb.parts import assignment, parts_of, stored
from tests.parts.containers import ON_DISK, memmap
from tests.samples import KINDS, sample

pytestmark = pytest.mark.usefixtures("small_parts")


def assert_same_fit(model, X, on_disk, **options):
    assert len(parts_of(on_disk).sizes) > 2
    expected, found = clone(model).fit(X, **options), clone(model).fit(on_disk, **options)
    assert type(found.labels_) is np.ndarray
    assert_array_equal(found.labels_, expected.labels_, strict=True)
    assert getattr(found, "n_iter_", None) == getattr(expected, "n_iter_", None)
    for name in ("cluster_centers_", "inertia_", "means_", "covariances_", "lower_bound_", "subcluster_centers_"):
        if hasattr(expected, name):
            values = np.asarray(getattr(expected, name))
            assert_allclose(getattr(found, name), values, rtol=1e-9 if values.itemsize == 8 else 1e-6, strict=True)
    return found


@pytest.mark.parametrize("container", ON_DISK)
@pytest.mark.parametrize(
    "model",
    [
        KMeans(7, random_state=0),
        MiniBatchKMeans(7, batch_size=128, random_state=0),
        GaussianMixture(4, tol=0.02, random_state=0),
        Birch(threshold=2.0, max_subclusters=60),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_container(model, container, tmp_path):
    X = sample("blobs", 1000, 4)
    on_disk = ON_DISK[container](X, tmp_path)
    found = assert_same_fit(model, X, on_disk)
    assert_array_equal(found.predict(on_disk), found.labels_)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("d", "k"), [(3, 9), (40, 70)])
def test_kmeans_on_hard_data(kind, d, k, tmp_path):
    X = sample(kind, 1500, d)
    # On a lattice, trials for a seed can tie, and the order of a sum then decides.
    start = "random" if kind == "lattice" else "k-means++"
    assert_same_fit(KMeans(k, init=start, n_init=1, max_iter=8, random_state=1), X, memmap(X, tmp_path))


@pytest.mark.parametrize("dtype", [np.float32, np.int16, ">f8"])
def test_types(dtype, tmp_path):
    X = (100 * sample("blobs", 2000, 4)).astype(dtype)
    assert_same_fit(KMeans(5, random_state=0), X, memmap(X, tmp_path))


@pytest.mark.parametrize(
    "model",
    [
        KMeans(6, random_state=0),
        KMeans(6, metric="cosine", random_state=0),
        KMeans(6, init="random", n_init=4, random_state=0),
        MiniBatchKMeans(30, batch_size=64, reassignment_ratio=0.3, random_state=0),
        MiniBatchKMeans(6, batch_size=64, compute_labels=True, init=lambda X, k, random_state: X[:k], random_state=0),
        *(GaussianMixture(3, init_params=how, tol=0.05, random_state=0) for how in ("kmeans", "k-means++", "random")),
        GaussianMixture(3, init_params="random_from_data", covariance_type="diag", tol=0.05, random_state=0),
    ],
    ids=lambda value: type(value).__name__,
)
def test_weights_with_whole_parts_of_none(model, tmp_path):
    X, weights = sample("blobs", 1500, 4), np.random.default_rng(0).integers(0, 4, 1500)
    X[900], weights[:600] = 0, 0
    found = assert_same_fit(model, X, on_disk := memmap(X, tmp_path), sample_weight=weights)
    assert found.score(on_disk, sample_weight=weights) == pytest.approx(found.score(X, sample_weight=weights))


@pytest.mark.parametrize("container", ON_DISK)
def test_a_callable_start_gets_an_array_of_floats(container, tmp_path):
    def init(X, k, random_state):
        return X[random_state.choice(len(X), k)] - X.min(axis=0)

    X = (100 * sample("blobs", 2000, 4)).astype(np.int8)
    assert_same_fit(KMeans(3, init=init, n_init=1, max_iter=2, random_state=0), X, ON_DISK[container](X, tmp_path))


def test_a_mixture_starts_from_the_same_random_rows_however_many_there_are(tmp_path, monkeypatch):
    monkeypatch.setattr(starts, "_SHUFFLED_AT_MOST", 0)
    X = sample("blobs", 1000, 4)
    model = GaussianMixture(3, init_params="random_from_data", covariance_type="diag", tol=0.05, random_state=0)
    assert_same_fit(model, X, memmap(X, tmp_path))


def test_an_empty_cluster_takes_the_farthest_row_of_any_part(tmp_path):
    X = sample("outlier", 1500, 4)
    X[1400] = 1e30
    assert_same_fit(KMeans(6, init=np.vstack([X[:3], np.full((3, 4), -1e3)])), X, memmap(X, tmp_path))


def test_too_few_distinct_rows(tmp_path):
    X = np.tile(np.eye(4), (400, 1))
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(4\)"):
        assert_same_fit(KMeans(6, random_state=0), X, memmap(X, tmp_path))


@pytest.mark.parametrize("d", [2, 32])
def test_with_the_least_room_for_bounds(d, tmp_path, monkeypatch):
    monkeypatch.setattr(assignment, "_ROOM_IN_ANY_CASE", 0)
    X = sample("blobs", 3000, d)
    start = np.vstack([X[:40], np.full((1, d), 1e3)])
    assert_same_fit(KMeans(41, init=start, max_iter=10), X, memmap(X, tmp_path))


def test_seeding_in_a_few_passes_is_as_good(tmp_path):
    X = sample("blobs", 2000, 4)
    on_disk = memmap(X, tmp_path)
    few, many = (
        np.mean([KMeans(12, init=init, random_state=seed).fit(rows).inertia_ for seed in range(6)])
        for init, rows in [("k-means||", on_disk), ("k-means++", X)]
    )
    assert few < 1.05 * many


@pytest.mark.parametrize(
    ("model", "methods"),
    [
        (KMeans(4, random_state=0), ["transform"]),
        (GaussianMixture(3, random_state=0), ["predict_proba", "score_samples"]),
        (KMedoids(4, random_state=0), ["predict", "transform"]),
        (DBSCAN(1.0), ["predict"]),
        (HDBSCAN(), ["predict"]),
        (MeanShift(bandwidth=4), ["predict"]),
        (LVQ(random_state=0), ["predict", "transform"]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_fitted_model_answers_a_part_at_a_time(model, methods, tmp_path):
    X = sample("blobs", 900, 4)
    model.fit(X[:300], np.where(X[:300, 0] > 0, "high", "low"))
    watched = Watched(X)
    for method in methods:
        assert_array_equal(getattr(model, method)(watched), getattr(model, method)(X), strict=True)
    assert watched.most_rows <= 256


def test_a_subclass_changes_the_answers_once(tmp_path):
    class FromOne(KMeans):
        def predict(self, X):
            return super().predict(X) + 1

    X = sample("blobs", 900, 4)
    model = FromOne(3, random_state=0).fit(X)
    assert_array_equal(model.predict(memmap(X, tmp_path)), model.labels_ + 1)


class Watched:
    """An array on disk that notes how it is read."""

    chunks = None

    def __init__(self, X):
        self.X, self.shape, self.dtype, self.most_rows, self.n_rows, self.threads = X, X.shape, X.dtype, 0, 0, set()

    def __getitem__(self, rows):
        block = self.X[rows].copy()
        self.most_rows, self.n_rows = max(self.most_rows, len(block)), self.n_rows + len(block)
        self.threads |= {threading.get_ident()} if len(block) > 1 else set()
        return block


@pytest.mark.parametrize(
    "model",
    [
        KMeans(8, max_iter=3, random_state=0),
        MiniBatchKMeans(8, max_iter=1, batch_size=256, random_state=0),
        GaussianMixture(2, covariance_type="diag", init_params="k-means++", tol=1, random_state=0),
        Birch(threshold=12.0, n_clusters=None),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_fit_takes_a_quarter_of_the_size_at_most_and_reads_on_another_thread(model, monkeypatch):
    monkeypatch.setattr(stored, "PART_BYTES", (1 << 18, 1 << 18))
    monkeypatch.setattr(assignment, "_ROOM_IN_ANY_CASE", 0)
    monkeypatch.setattr(batches, "_IN_HAND_IN_ANY_CASE", 0)
    watched = Watched(sample("blobs", 100_000, 32))
    clone(model).fit(Watched(watched.X[:4000]))  # Compiling takes memory too.
    tracemalloc.start()
    try:
        model.fit(watched)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < watched.X.nbytes / 4
    assert watched.n_rows >= 2 * 100_000
    assert threading.get_ident() not in watched.threads


@pytest.mark.parametrize("model", [KMeans(2), MiniBatchKMeans(2), GaussianMixture(), Birch()], ids=str)
@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e300, "overflow")])
def test_a_bad_value_in_the_last_part(model, value, message, tmp_path):
    X = sample("blobs", 1000, 4)
    X[-1, -1] = value
    with pytest.raises(ValueError, match=message):
        model.fit(memmap(X, tmp_path))


def test_wrong_widths_and_lengths(tmp_path):
    X = sample("blobs", 1000, 4)
    with pytest.raises(ValueError, match="X has 4 features, but KMeans is expecting 3"):
        KMeans(2, random_state=0).fit(X[:, :3]).predict(memmap(X, tmp_path))
    with pytest.raises(ValueError, match="one weight per row"):
        KMeans(2).fit(memmap(X, tmp_path), sample_weight=np.ones(999))


@pytest.mark.parametrize("mode", ["c", "r+"])
def test_changes_to_a_map_are_kept(mode, tmp_path):
    X = sample("blobs", 2000, 4)
    np.save(tmp_path / "rows.npy", np.zeros_like(X))
    changed = np.load(tmp_path / "rows.npy", mmap_mode=mode)
    changed[:] = X
    assert_same_fit(KMeans(3, random_state=0), X[5:], changed[5:])
    assert_array_equal(changed, X)


def test_a_failed_read_is_raised():
    class Failing(Watched):
        def __getitem__(self, rows):
            if self.n_rows > 2500:
                raise OSError("the disk is gone")
            return super().__getitem__(rows)

    with pytest.raises(OSError, match="the disk is gone"):
        KMeans(3, random_state=0).fit(Failing(sample("blobs", 1000, 4)))


def test_trials_of_equal_gain_fall_the_same_way_on_disk(tmp_path):
    X = np.ascontiguousarray(np.mgrid[:40, :40].reshape(2, -1).T * 0.1)
    on_disk = memmap(X, tmp_path)
    for seed in (20, 21):
        here, there = (KMeans(20, max_iter=1, random_state=seed).fit(rows).cluster_centers_ for rows in (X, on_disk))
        assert_allclose(here, there)
