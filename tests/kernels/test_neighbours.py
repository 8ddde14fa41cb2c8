import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import KDTree

from fastcluster_kernels import config_context, knn, radius_neighbors
from fastcluster_kernels.cpu import host
from fastcluster_kernels.cpu.neighbours import all_pairs
from fastcluster_kernels.cpu.serial.linkage import link_in_order
from fastcluster_kernels.density import index, k_least, kth_least, serial
from fastcluster_kernels.dispatch import prepare
from fastcluster_kernels.metrics import Metric
from tests import naive
from tests.density.cases import PATHS, case, despite_doubts, every_case, radius_for
from tests.samples import col, sample


def path_for(X):
    space = index(prepare(X, Metric("euclidean")), Metric("euclidean"))._space
    return type(getattr(space, "screen", space)).__name__


@despite_doubts
def test_the_cases_take_the_paths_that_they_name():
    screens = ["FloatScreen", "ShortScreen", "ByteScreen"] if host.BYTE_PRODUCTS else ["FloatScreen"] * 3
    assert [path_for(sample("uniform", *shape)) for shape in PATHS.values()] == ["DirectSpace"] * 2 + screens


@pytest.mark.skipif(not host.BYTE_PRODUCTS, reason="this processor has no products of bytes")
def test_bytes_are_turned_down_where_distances_crowd_together():
    rng = np.random.default_rng(0)
    assert path_for(rng.random((3000, 1500))) == "ShortScreen"
    assert path_for(rng.random((3000, 20)) @ rng.normal(size=(20, 1500))) == "ByteScreen"


@every_case
def test_knn(kind, path, metric, monkeypatch):
    monkeypatch.setattr(all_pairs, "_WORTH_ENCODING", np.inf)  # So small an input would not reach the tree.
    X, D = case(kind, path, metric)
    for k in (1, 9, 33, 200) if metric == "euclidean" else (1, 9, 30):
        indices, distances = knn(X, k, metric=metric, p=3)
        np.testing.assert_allclose(distances, np.sort(D, axis=1)[:, :k], rtol=1e-12, atol=1e-28)
        assert np.array_equal(indices, np.argsort(D, axis=1, kind="stable")[:, :k])


@pytest.mark.parametrize("n_zero_rows", [0, 2])
def test_few_directions_and_queries_without_one(n_zero_rows):
    rows = sample("blobs", 1300, 30)
    rows[:n_zero_rows] = rows[-3:] = 0
    D = naive.distances(rows[50:], rows[:50], "cosine")
    assert np.array_equal(knn(rows[:50], 20, rows[50:], "cosine").indices, np.argsort(D, axis=1, kind="stable")[:, :20])


@pytest.mark.parametrize("d", [3, 20])
@pytest.mark.parametrize("kind", ["lattice", "far"])
def test_many_queries_among_few_rows(kind, d):
    queries, metric = sample(kind, 2500, d), Metric("euclidean")
    X, labels = queries[:40], np.arange(40) * 7 % 11 - 1
    D = naive.distances(queries, X)
    for k in (1, 5, 15):
        assert np.array_equal(knn(X, k, queries).indices, np.argsort(D, axis=1, kind="stable")[:, :k])
    radius = (1.0 if d == 3 else 4.0) if kind == "lattice" else np.quantile(D, 0.05)
    least = np.where((radius >= D) & (labels >= 0), labels, 99).min(axis=1)
    found = index(prepare(X, metric), metric, prepare(queries, metric)).least_labels(radius, labels)
    assert np.array_equal(found, np.where(least == 99, -1, least))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("path", ["short screen", "byte screen"])
@despite_doubts
def test_a_screen_vouches_for_no_pair_beyond_the_radius(path, metric, dtype):
    X, chosen = sample("blobs", *PATHS[path], dtype), Metric(metric)
    for n_zero_rows in (0, 3):
        X[:n_zero_rows] = 0
        D = naive.distances(X, X, metric)
        np.fill_diagonal(D, 0)
        found = index(prepare(X, chosen), chosen)
        for radius in np.quantile(D, [0.04, 0.3]) * (1 + 1e-9):
            counts = (radius >= D).sum(axis=1)
            for least in np.quantile(counts, [0.01, 0.5], method="higher"):
                assert np.array_equal(found.has_weight(radius, least, None), counts >= least)


@pytest.mark.parametrize("width", [1, 9, 256, 257])
def test_k_least_breaks_ties_by_column(width):
    matrix = np.random.default_rng(0).choice([0, 1, 2, np.inf], (21, width))
    for k in {1, width // 2 + 1, width}:
        columns, values = k_least(matrix, k)
        assert np.array_equal(columns, np.argsort(matrix, axis=1, kind="stable")[:, :k])
        assert np.array_equal(values, np.sort(matrix, axis=1)[:, :k])


@every_case
def test_radius_neighbors(kind, path, metric):
    X, D = case(kind, path, metric)
    radius = radius_for(D, metric, 12)
    indptr, indices, distances = radius_neighbors(X, radius, metric=metric, p=3, sort=True)
    ranked = np.argsort(D, axis=1, kind="stable")
    within = np.take_along_axis(D, ranked, axis=1) <= radius
    assert np.array_equal(np.diff(indptr), within.sum(axis=1))
    assert np.array_equal(indices, ranked[within])
    np.testing.assert_allclose(distances, np.sort(D, axis=1)[within], rtol=1e-12, atol=1e-28)


@pytest.mark.parametrize("d", [3, 40])
def test_other_queries_of_another_type_and_scale(d):
    X, queries = sample("blobs", 2000, d, np.float32), sample("heavy tails", 500, d) * np.logspace(-3, 30, 500)[:, None]
    D = naive.distances(queries, X)
    np.testing.assert_allclose(knn(X, 5, queries).distances, np.sort(D, axis=1)[:, :5], rtol=1e-12)
    indptr, indices, _ = radius_neighbors(X, radius := np.quantile(D, 0.01), queries)
    assert np.array_equal(sparse.csr_array((indices >= 0, indices, indptr), D.shape).toarray(), radius >= D)


def test_a_deep_tree_agrees_with_scipy():
    X = sample("heavy tails", 100_001, 3)
    distances, indices = KDTree(X).query(X, 4)
    found = knn(X, 4)
    assert np.array_equal(found.indices, indices)
    np.testing.assert_allclose(found.distances, distances, rtol=1e-12)


@pytest.mark.parametrize(("kind", "k"), [("blobs", 33), ("lattice", 64), ("duplicates", 77)])
def test_many_neighbours_from_the_tree(kind, k):
    X = sample(kind, 3001, 3)
    assert np.array_equal(knn(X, k, X[:333]).indices, naive.distances(X[:333], X).argsort(kind="stable")[:, :k])


@pytest.mark.parametrize("n", [1, 2, 15, 16, 17, 33, 65])
def test_every_row_of_a_tiny_set(n):
    X = sample("blobs", n, 2, np.float32)
    indices, distances = knn(X, n)
    assert np.array_equal(indices, naive.distances(X, X).argsort(axis=1))
    assert distances.dtype == np.float32
    assert len(radius_neighbors(X, np.inf).indices) == n * n


def test_a_heap_of_duplicates_takes_the_lowest_rows():
    for n, k in [(300_000, 3), (30_000, 40)]:
        assert np.array_equal(knn(np.ones((n, 2)), k).indices, np.tile(np.arange(k), (n, 1)))


def test_zero_rows_under_cosine():
    indices, distances = knn([[0, 0], [1, 0], [0, 0], [-1, 0]], 3, metric="cosine")
    assert indices.tolist() == [[0, 1, 2], [1, 0, 2], [2, 0, 1], [3, 0, 2]]
    assert distances.tolist() == [[0, 1, 1]] * 4


def test_short_arcs_keep_their_digits():
    X = 0.8 + 1e-8 * sample("uniform", 50, 2)
    np.testing.assert_allclose(
        knn(X, 3, metric="haversine").distances, np.sort(naive.distances(X, X, "haversine"))[:, :3], 1e-12
    )


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_high_minkowski_powers(scale):
    indices, distances = knn(col(0, 1, 5, 5.5) * scale, 2, metric="minkowski", p=200)
    assert indices[:, 1].tolist() == [1, 0, 3, 2]
    assert distances[:, 1] / scale == pytest.approx([1, 1, 0.5, 0.5])


@pytest.mark.parametrize("kind", ["blobs", "lattice"])
def test_selection(kind):
    matrix = np.vstack([sample(kind, 20, 777), np.sort(sample(kind, 2, 777)), np.full((1, 777), np.inf)])
    for k in (1, 2, 300, 777):
        assert np.array_equal(kth_least(matrix, k), np.sort(matrix)[:, k - 1])
        columns, values = k_least(matrix, k)
        assert np.array_equal(columns, np.argsort(matrix, kind="stable")[:, :k])
        assert np.array_equal(values, np.sort(matrix)[:, :k])


def test_a_tree_is_the_same_when_threads_share_its_top():
    X, trees = sample("lattice", 530_000, 2), []
    for n_threads in (1, 3):
        with config_context(n_threads=n_threads):
            trees.append(index(prepare(X, Metric("euclidean")), Metric("euclidean"))._tree)
    assert all(map(np.array_equal, *trees, strict=True))
    assert np.array_equal(trees[1].columns[:, : len(X)].T, X[trees[1].order])


@pytest.mark.parametrize("n_threads", [1, 5])
def test_threads_link_a_tree_as_kruskal_does(n_threads):
    rng, n = np.random.default_rng(0), 150_000
    pairs = np.column_stack([np.arange(1, n), (np.arange(n - 1) - rng.geometric(0.01, n - 1)).clip(0)]).astype(np.int32)
    weights = rng.integers(1, 500, n - 1) * (1 + 1e-15 * rng.integers(0, 9, n - 1))  # Ties, and all but ties.
    rows, order = rng.permutation(n).astype(np.int32), np.argsort(weights, kind="stable")
    with config_context(n_threads=n_threads):
        merges = serial.link_tree(rows, pairs, weights)
    assert all(map(np.array_equal, merges, link_in_order(n, rows[pairs[order]], weights[order]), strict=True))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: knn(col(1, 2), 3), "k must be"),
        (lambda: knn(col(1, 2), 0), "k must be"),
        (lambda: knn(col(1, np.nan), 1), "NaN"),
        (lambda: knn(col(1, 2), 1, [[1, 2]]), "features"),
        (lambda: knn(sparse.eye_array(3), 1), "dense"),
        (lambda: knn([[91, 0]], 1, metric="haversine"), "radians"),
        (lambda: radius_neighbors(col(1, 2), -1), "radius"),
        (lambda: radius_neighbors(col(1, 2), np.nan), "radius"),
        (lambda: radius_neighbors(col(1e308, -1e308), 1, metric="manhattan"), "overflow"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("p", [40, 600])
def test_very_high_minkowski_powers(p):
    X = np.random.default_rng(0).normal(size=(90, 3)) * np.logspace(-12, 0, 90)[:, None]
    gaps = np.abs(X[:, None] - X)
    peaks = gaps.max(axis=2)
    D = peaks * ((gaps / peaks.clip(1e-300)[..., None]) ** p).sum(axis=2) ** (1 / p)
    np.testing.assert_allclose(knn(X, 5, metric="minkowski", p=p).distances, np.sort(D)[:, :5], rtol=1e-12)


@pytest.mark.parametrize(("n", "d"), [(60, 5), (300, 8), (300, 32), (15, 200)])
def test_near_ties_do_not_depend_on_the_batch(n, d):
    rows = np.random.default_rng(0).integers(0, 4, (n + 3000, d)) * 0.1
    many, few = knn(rows[:n], 5, rows[n:]), knn(rows[:n], 5, rows[n : n + 60])
    assert np.array_equal(many.indices[:60], few.indices)
    assert np.array_equal(many.distances[:60], few.distances)
