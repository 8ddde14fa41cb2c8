import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics

from fastcluster_kernels import METRICS, assign, pairwise_distances
from tests import naive
from tests.samples import KINDS, col, sample

DTYPES = [np.float32, np.float64]
SHAPES = [(1, 1, 1), (7, 50, 2), (130, 37, 9), (45, 70, 131), (31, 3, 1300), (22, 6, 19), (700, 5, 2)]


def assert_close(found, expected, dtype, metric="euclidean"):
    assert found.dtype == dtype
    # Unit rows round, which leaves an absolute error in the angle between them.
    slack = 1e-15 * np.sqrt(expected) + 1e-30 if metric == "cosine" else 0
    assert np.all(np.abs(found - expected) <= (1e-5 if dtype == np.float32 else 1e-12) * expected + slack)


def assert_like_naive(X, Y, metric, p=2):
    expected, dtype = naive.distances(X, Y, metric, p), np.result_type(X.dtype, Y.dtype)
    assert_close(pairwise_distances(X, Y, metric, p=p), expected, dtype, metric)
    labels, distances = assign(X, Y, metric, p=p)
    assert_close(distances, expected.min(axis=1), dtype, metric)
    assert_close(expected[np.arange(len(labels)), labels], expected.min(axis=1), np.float64, metric)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("metric", [metric for metric in METRICS if metric != "haversine"])
def test_every_metric_on_every_kind_of_data(metric, dtype):
    for kind in KINDS:
        if not (metric == "sqeuclidean" and dtype == np.float32 and kind in ("tiny", "huge")):
            for n, m, d in SHAPES:
                rows = sample(kind, n + m, d, dtype)
                assert_like_naive(rows[:n], rows[n:], metric, p=3)


@pytest.mark.parametrize("metric", [metric for metric in METRICS if metric not in ("haversine", "cosine")])
def test_ties_go_to_the_lowest_index(metric):
    rows = sample("lattice", 900, 5)
    expected = naive.distances(rows[100:], rows[:100], metric, 3).argmin(axis=1)
    assert np.array_equal(assign(rows[100:], rows[:100], metric, p=3).labels, expected)


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev"])
def test_float32_leaves_close_calls_to_float64(metric):
    centres = np.float32(np.arange(20, 0, -1)[:, None] * [-1e-9, 0])
    labels, distances = assign(np.float32([[1, 0], [-1, 0], [0, 0]]), centres, metric)
    assert labels.tolist() == [19, 0, 19]
    np.testing.assert_allclose(distances, [1, 1, 1e-9], rtol=1e-5)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("spread", [1, 1e-3, 1e-7])
def test_haversine(spread, dtype):
    places = ((sample("uniform", 200, 2) - 0.5) * [np.pi, 2 * np.pi] * spread + (1 - spread) * 0.7).astype(dtype)
    assert_like_naive(places[:150], places[150:], "haversine")


def test_haversine_at_the_poles_antipodes_and_date_line():
    places = np.array([[np.pi / 2, 0], [-np.pi / 2, 1], [0, np.pi - 1e-3], [0, 1e-3 - np.pi], [0, 0]])
    assert pairwise_distances(places, metric="haversine") == pytest.approx(metrics.pairwise.haversine_distances(places))
    with pytest.raises(ValueError, match="radians"):
        pairwise_distances([[48.9, 2.4]], metric="haversine")


@pytest.mark.parametrize("p", [0.5, 1, 1.5, 2, 7])
def test_minkowski_powers(p):
    rows = sample("blobs", 60, 6)
    assert_like_naive(rows[:40], rows[40:], "minkowski", p)


@pytest.mark.parametrize("p", [400, 5000, np.inf])
def test_high_powers_neither_overflow_nor_vanish(p):
    assert pairwise_distances([[0, 0]], [[3e4, 1e4], [1e-5, 3e-5]], "minkowski", p=p)[0] == pytest.approx([3e4, 3e-5])


@pytest.mark.parametrize("metric", ["l2", "l1", "cityblock", "cosine", "chebyshev", "hamming"])
def test_agrees_with_scikit_learn(metric):
    X = sample("lattice", 80, 7)
    assert pairwise_distances(X, metric=metric) == pytest.approx(metrics.pairwise_distances(X, metric=metric), abs=1e-7)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_a_matrix_of_many_panels_is_symmetric_with_a_zero_diagonal(metric):
    X = sample("duplicates", 700, 500, np.float32)
    found = pairwise_distances(X, metric=metric)
    assert np.array_equal(found, found.T)
    assert not found.diagonal().any()
    assert_close(found[:, -40:], naive.distances(X, X[-40:], metric), np.float32, metric)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("metric", [metric for metric in METRICS if metric != "cosine"])  # A sample picks its type.
def test_measuring_each_pair_once_changes_no_bit(metric, dtype):
    for n in (31, 64, 203):
        X = sample("uniform", n, 2 if metric == "haversine" else 70, dtype)
        X[5], X[-1] = X[-2], X[2]
        once, twice = (pairwise_distances(X, Y, metric, p=3) for Y in (X, X.copy()))
        assert np.array_equal(once, twice)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("metric", [metric for metric in METRICS if metric != "cosine"])
def test_a_row_has_the_same_distances_alone_as_among_others(metric, dtype):
    for d, m in [(2, 2), (2, 5), (2, 12), (3, 4), (9, 6), (40, 3)]:
        X = sample("uniform", 60, 2 if metric == "haversine" else d, dtype)
        alone, among = (pairwise_distances(rows, X[-m:], metric, p=3) for rows in (X[:1], X))
        assert np.array_equal(alone, among[:1])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", KINDS)
def test_narrow_rows_among_a_few_centres_round_as_numpy_does(kind, dtype):
    for n, k, d in [(1, 1, 1), (2049, 9, 1), (4111, 5, 3), (333, 3, 7)]:
        X, centres = sample(kind, n, d, dtype), sample(kind, k, d, seed=1)
        expected = np.square(X[:, None] - centres).sum(axis=2)
        labels, distances = assign(X, centres, "sqeuclidean")
        assert np.array_equal(labels, expected.argmin(axis=1))
        assert np.array_equal(distances, expected.min(axis=1))


def test_cosine_of_zero_rows_and_extreme_lengths():
    X = np.array([[0, 0], [1e-310, 0], [0, 1e300], [-2, -2]])
    centres = np.array([[1, 0], [0, 0], [0, 5]])
    assert pairwise_distances(X, centres, "cosine")[:3].tolist() == [[1, 1, 1], [0, 1, 1], [1, 1, 0]]
    assert pairwise_distances(X, metric="cosine")[0].tolist() == [0, 1, 1, 1]
    labels, distances = assign(X, centres, "cosine")
    assert (labels.tolist(), distances.tolist()) == ([0, 0, 2, 1], [1, 0, 0, 1])


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
def test_sparse_rows(metric):
    X = sparse.random_array((300, 90), density=0.05, format="csr", rng=0)
    assert_like_naive(X, np.vstack([X[:20].toarray(), X[20:40].toarray() * (1 + 1e-4) + 1e-5]), metric)


def test_sparse_rows_with_repeated_and_unsorted_columns_are_left_as_they_came():
    X = sparse.csr_array(([1.0, 2.0, 3.0], [2, 0, 2], [0, 3]), shape=(1, 3))
    assert pairwise_distances(X, [[2, 0, 1]]).tolist() == [[3]]
    assert X.indices.tolist() == [2, 0, 2]
    X.indices[0] = 7
    with pytest.raises(ValueError, match="indices"):
        pairwise_distances(X, [[2, 0, 1]])


def test_centres_far_beyond_the_rows():
    X = sample("blobs", 300, 4, np.float32)
    assert_like_naive(X, np.vstack([np.full(4, 1e120), X[:9]]), "euclidean")


def test_any_layout_and_type_of_number():
    X = sample("lattice", 40, 6)
    expected, frozen = pairwise_distances(X), X.copy()
    frozen.flags.writeable = False
    for same in [frozen, np.asfortranarray(X), np.repeat(X, 2, 1)[:, ::2], X.astype(">f8"), X.astype("u1"), X.tolist()]:
        assert np.array_equal(pairwise_distances(same), expected)


@pytest.mark.parametrize("function", [pairwise_distances, assign])
@pytest.mark.parametrize(
    ("X", "Y", "options", "message"),
    [
        (col(1, np.nan), col(1), {}, "X contains NaN"),
        (col(1), col(np.inf), {}, "contains infinity"),
        (np.empty((0, 1)), col(1), {}, "at least one row"),
        (col(1), np.empty((0, 1)), {}, "at least one row"),
        ([1.0, 2.0], col(1), {}, "2 dimensions"),
        (col(1), [[1, 2]], {}, "X has 1 features"),
        ([["1"]], col(1), {}, "real numbers"),
        ([[1j]], col(1), {}, "real numbers"),
        (np.ma.masked_equal(col(1, 2), 2), col(1), {}, "masked"),
        (col(1e308), col(-1e308), {}, "overflow"),
        (col(1e30, dtype="f4"), col(0, dtype="f4"), {"metric": "sqeuclidean"}, "overflow"),
        (col(1), col(1), {"metric": "taxi"}, "metric must be one of"),
        (col(1), col(1), {"metric": "minkowski", "p": 0}, "p must be"),
        (col(1), col(1), {"metric": "haversine"}, "2 features"),
        (sparse.csr_array(col(1)), col(1), {"metric": "hamming"}, "sparse"),
    ],
)
def test_bad_input_is_named(function, X, Y, options, message):
    with pytest.raises(ValueError, match=message):
        function(X, Y, **options)
