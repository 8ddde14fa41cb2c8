import json
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist

from fastcluster_kernels import config_context, pairwise_distances
from fastcluster_kernels.hierarchies import Survivors, Triangle, find_twins
from fastcluster_nb.hierarchical import cut_tree, linkage
from fastcluster_nb.hierarchical.methods import METHODS
from fastcluster_nb.hierarchical.trees import coefficient
from tests.agglomerative.naive import assert_valid
from tests.reference import ANSWERS
from tests.samples import KINDS, col, sample

AGNES = json.loads((Path(__file__).parents[1] / "reference/agnes.json").read_text("utf-8"))
X = sample("blobs", 90, 3)
SHAPES = {kind: sample(kind, 130, 3) for kind in KINDS} | {
    "growing gaps": 1.3 ** np.arange(130.0)[:, None],
    "all equal": np.full((130, 2), 0.1),
    "grid": np.indices((12, 11), float).reshape(2, -1).T,
    "last digits": sample("uniform", 130, 2) * 1e-5 + 1e9 * (np.arange(130) % 2)[:, None],
    "star": np.diag(np.linspace(0, 1, 40) ** 0.1),
}


def assert_same_tree(Z, expected):
    assert_array_equal(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(Z[:, 2], expected[:, 2], rtol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_every_merge_is_of_a_closest_pair(method, path):
    for rows in SHAPES.values():
        assert_valid(linkage(rows, method), cdist(rows, rows), method)


@pytest.mark.parametrize("method", METHODS)
def test_every_merge_of_condensed_distances_is_of_a_closest_pair(method, path):
    for rows in SHAPES.values():
        assert_valid(linkage(pdist(rows), method), cdist(rows, rows), method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n", "d"), [(2, 1), (3, 2), (17, 9), (1600, 2)])
def test_scipys_tree(method, n, d):
    rows = sample("far", n, d)
    expected = hierarchy.linkage(rows, method)
    assert_same_tree(linkage(rows, method), expected)
    assert_same_tree(linkage(pdist(rows), method), expected)


@pytest.mark.parametrize("method", ["average", "ward", "centroid"])
def test_a_triangle_that_lists_barely_shrink_is_reordered(method, path):
    rows = sample("heavy tails", 203, 30)
    expected = hierarchy.linkage(rows, method)
    assert_same_tree(linkage(pdist(rows), method), expected)
    if method == "average":
        assert_same_tree(linkage(np.triu(cdist(rows, rows)), method, "precomputed"), expected)


@pytest.mark.parametrize("method", ["ward", "centroid"])
@pytest.mark.parametrize("kind", ["two scales", "heavy tails"])
def test_scipys_tree_through_a_screen(method, kind):
    rows = sample(kind, 2100, 24)
    assert_same_tree(linkage(rows, method), hierarchy.linkage(rows, method))


@pytest.mark.parametrize("method", ["ward", "centroid"])
def test_hubs_hand_over_to_a_matrix(method, monkeypatch):
    sizes, as_matrix = [], Survivors.as_matrix
    monkeypatch.setattr(Survivors, "as_matrix", lambda self: sizes.append(len(self)) or as_matrix(self))
    rows = sample("uniform", 2300, 64) - 0.5
    rows /= np.sqrt(np.random.default_rng(0).exponential(size=(2300, 1)))
    assert_same_tree(linkage(rows, method), hierarchy.linkage(rows, method))
    assert sizes[0] > 2048


@pytest.mark.parametrize("method", METHODS)
def test_twins_merge_first_and_leave_scipys_heights(method):
    D = pdist(sample("duplicates", 500, 3))
    assert len(find_twins(Triangle.of(D, 500)).names) <= 126
    Z, expected = linkage(D, method), hierarchy.linkage(D, method)
    assert_allclose(np.sort(Z[:, 2]), np.sort(expected[:, 2]), rtol=1e-9)
    assert_array_equal(Z[Z[:, 2] > 0, 3], expected[expected[:, 2] > 0, 3])


def test_twins_get_no_matrix_that_cannot_fit(monkeypatch):
    D = pdist(sample("duplicates", 2200, 2))
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**6))
    with pytest.raises(MemoryError, match="preserve_input=False"):
        linkage(D, "ward")


@pytest.mark.parametrize("place", [0, 777, -1])
def test_rows_at_distance_zero_need_not_be_twins(place):
    D = pdist(np.tile(sample("blobs", 25, 3), (4, 1)))
    assert find_twins(Triangle.of(D, 100))
    D[place] += 1e-9
    assert find_twins(Triangle.of(D, 100)) is None


@pytest.mark.parametrize("name", AGNES)
def test_rs_answers(name):
    for method, answer in AGNES[name].items():
        Z = linkage(ANSWERS["datasets"][name]["X"], method)
        assert_allclose(Z[:, 2], answer["heights"], rtol=1e-10)
        assert coefficient(Z) == pytest.approx(answer["coefficient"], rel=1e-12)
        assert cut_tree(Z, 5).tolist() == answer["five"]


@pytest.mark.parametrize("method", ["single", "average"])
@pytest.mark.parametrize("metric", ["cosine", "correlation", "canberra", "seuclidean", lambda u, v: abs(u - v).sum()])
def test_metrics(method, metric, path):
    assert_same_tree(linkage(X, method, metric), hierarchy.linkage(X, method, metric))


@pytest.mark.parametrize("method", ["complete", "weighted"])
def test_zero_and_parallel_rows_under_cosine(method, path):
    rows = np.vstack([X, np.zeros((3, 3)), 2 * X[:9]])
    assert_valid(linkage(rows, method, "cosine"), pairwise_distances(rows, metric="cosine"), method)


@pytest.mark.parametrize("method", ["single", "complete", "ward"])
def test_forms_of_input(method):
    expected, frozen = hierarchy.linkage(X, method), pdist(X)
    frozen.flags.writeable = False
    for form in (np.asfortranarray(X), X.tolist(), sparse.csr_array(X), frozen, pdist(X).repeat(2)[::2]):
        assert_same_tree(linkage(X=form, method=method, preserve_input=False), expected)
    assert_same_tree(linkage(pdist(X).astype("f4"), method), hierarchy.linkage(pdist(X).astype("f4"), method))


@pytest.mark.parametrize("method", ["single", "average"])
def test_only_the_upper_triangle_of_a_square_matrix_counts(method):
    assert_same_tree(linkage(np.triu(cdist(X, X)), method, "precomputed"), hierarchy.linkage(X, method))


@pytest.mark.parametrize("method", METHODS)
def test_input_is_preserved(method):
    for given in (X, pdist(X)):
        copy = given.copy()
        linkage(copy, method)
        assert_array_equal(copy, given)


@pytest.mark.parametrize("given", [X, pdist(X)])
def test_optimal_ordering(given):
    expected = hierarchy.linkage(X, "average", optimal_ordering=True)
    assert_same_tree(linkage(given, "average", "euclidean", True, preserve_input=False), expected)


@pytest.mark.parametrize(("method", "n"), [("single", 40_000), ("ward", 20_000), ("median", 9000), ("average", 3000)])
def test_the_same_bits_on_any_threads(method, n):
    rows, trees = sample("uniform", n, 2).round(2), set()
    for n_threads in (1, 2, 7):
        with config_context(n_threads=n_threads):
            trees.add(linkage(rows, method).tobytes())
    assert len(trees) == 1


@pytest.mark.parametrize("method", ["average", "ward", "median"])
def test_a_matrix_large_enough_for_threads_to_share_each_merge(method):
    distances, trees = pdist(sample("uniform", 2600, 6)), set()
    for n_threads in (1, 3):
        with config_context(n_threads=n_threads):
            trees.add((Z := linkage(distances.copy(), method, preserve_input=False)).tobytes())
    assert len(trees) == 1
    assert_allclose(Z, hierarchy.linkage(distances, method), rtol=1e-10)


@pytest.mark.parametrize("method", ["single", "ward", "centroid"])
def test_bad_shapes_at_a_size_that_quadratic_time_would_not_finish(method):
    n = 100_000
    assert not linkage(np.ones((n, 2)), method)[:, 2].any()
    assert_allclose(linkage(np.arange(n)[:, None] ** 2.0, method)[0], [0, 1, 1, 2])


@pytest.mark.parametrize(("method", "limit"), [("single", 3e6), ("ward", 3e6), ("median", 3e6), ("average", 5e7)])
def test_memory(method, limit):
    rows = sample("blobs", 6000, 3)  # All its distances take 144 MB.
    linkage(rows, method)
    tracemalloc.start()
    linkage(rows, method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < limit


@pytest.mark.parametrize("metric", ["euclidean", "canberra"])
def test_a_matrix_that_cannot_fit_is_refused(metric):
    with pytest.raises(MemoryError, match=r"GB.*Ward and single"):
        linkage(np.ones((10_000_000, 1)), "average", metric)


@pytest.mark.parametrize("method", ["single", "average", "ward"])
@pytest.mark.parametrize(
    ("given", "message"),
    [
        (col(0, 1, np.nan), "NaN"),
        (col(0, 1, np.inf), "infinity"),
        (col(1), "1 sample"),
        (np.ones((2, 2, 2)), "dim 3"),
        (X / 20 * 1e308, "overflow"),
        (X * 1e-200, "underflow"),
        ([], "got 0"),
        ([1, 2], "got 2"),
        ([1, -np.nan, 2], "NaN"),
        ([1, np.inf, -0.0], "infinity"),
        ([1, -1, 2], "Negative"),
    ],
)
def test_bad_input(method, given, message):
    with pytest.raises(ValueError, match=message):
        linkage(given, method)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "nearest"}, "method"),
        ({"method": "median", "metric": "cosine"}, "euclidean"),
        ({"metric": "precomputed"}, "square"),
        ({"metric": lambda u, v: np.nan}, "NaN"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        linkage(X, **options)


def test_a_block_of_tiny_rows_among_others_is_no_underflow():
    X = sample("uniform", 1025, 3)
    X[-1] = 1e-200
    assert_allclose(linkage(X, "average")[:, 2], hierarchy.linkage(X, "average")[:, 2])
