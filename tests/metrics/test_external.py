"""Indices that compare two labellings."""

import numpy as np
import pytest
from sklearn import metrics as theirs

from fastcluster_nb import metrics
from tests.metrics import naive

SHARED = ["rand_score", "adjusted_rand_score", "fowlkes_mallows_score", "pair_confusion_matrix"]
INFORMATION = ["normalized_mutual_info_score", "adjusted_mutual_info_score"]
SCORES = [getattr(metrics, name) for name in [*SHARED[:3], *INFORMATION, "pair_jaccard_score"]]


def labellings(n, k, m):
    rng = np.random.default_rng(n)
    a = rng.integers(0, k, n)
    return a, np.where(rng.random(n) < 0.6, a % m, rng.integers(-1, m, n))


@pytest.mark.parametrize(("n", "k", "m"), [(12, 2, 3), (500, 7, 4), (300, 200, 150), (70_000, 5, 30)])
def test_agrees_with_scikit_learn(n, k, m):
    a, b = labellings(n, k, m)
    for name in SHARED:
        np.testing.assert_allclose(getattr(metrics, name)(a, b), getattr(theirs.cluster, name)(a, b), 1e-14)
    for name in INFORMATION:
        for average in ("min", "geometric", "arithmetic", "max"):
            expected = getattr(theirs, name)(a, b, average_method=average)
            assert getattr(metrics, name)(a, b, average_method=average) == pytest.approx(expected, abs=1e-10)


def test_pairs_are_counted_as_defined():
    a, b = labellings(200, 5, 9)
    in_a, in_b = ((each[:, None] == each)[~np.eye(200, dtype=bool)] for each in (a, b))
    assert metrics.pair_confusion_matrix(a, b).ravel().tolist() == np.bincount(2 * in_a + in_b).tolist()
    assert metrics.pair_jaccard_score(a, b) == (in_a & in_b).sum() / (in_a | in_b).sum()


@pytest.mark.parametrize(
    ("a", "b"),
    [
        labellings(400, 3, 5),
        (np.maximum(np.arange(3000), 2), np.minimum(np.maximum(np.arange(3000), 1), 2998)),
        (np.arange(3000) < 2, np.arange(3000) < 3),
    ],
    ids=["ordinary", "nearly all alone", "nearly all together"],
)
def test_adjusted_mutual_information_keeps_its_digits(a, b):
    expected = naive.adjusted_mutual_information(a.tolist(), b.tolist())
    assert metrics.adjusted_mutual_info_score(a, b) == pytest.approx(expected, rel=1e-13)


RENAMINGS = {
    "text": lambda a: np.char.add("c", a.astype(str)),
    "a list of text": lambda a: [f"c{label}" for label in a],
    "objects": lambda a: a.astype(str).astype(object),
    "floats": lambda a: (a - 3).astype(np.float32),
    "scattered": lambda a: a * 10**17 - 2**62,
    "int8": lambda a: (a * 42 - 128).astype(np.int8),
    "uint64": lambda a: a.astype(np.uint64) + np.uint64(2**63),
    "small uint64": lambda a: a.astype(np.uint64),
    "dates": lambda a: a.astype("datetime64[D]"),
    "strided": lambda a: a.repeat(2)[::2],
}


@pytest.mark.parametrize("rename", RENAMINGS.values(), ids=RENAMINGS)
def test_labels_of_any_type(rename):
    a, b = labellings(300, 7, 4)
    assert [score(rename(a), b) for score in SCORES] == pytest.approx([score(a, b) for score in SCORES], rel=1e-14)
    expected = theirs.cluster.contingency_matrix(b, rename(a))
    np.testing.assert_array_equal(metrics.contingency_matrix(b, rename(a)), expected)
    np.testing.assert_array_equal(metrics.contingency_matrix(b, rename(a), sparse=True).toarray(), expected)


def test_mixed_labels_stay_distinct():
    assert metrics.contingency_matrix([1, "1", None, 1], [0, 1, 2, 0]).tolist() == np.diag([2, 1, 1]).tolist()
    assert metrics.rand_score([1, "1", 1], [0, 1, 0]) == metrics.rand_score([2**63, 2**63 + 1, -1], [0, 1, 2]) == 1


def test_options_of_the_contingency_matrix():
    assert metrics.contingency_matrix([5, 5, 9], [True, False, True], eps=0.5).tolist() == [[1.5, 1.5], [0.5, 1.5]]
    assert metrics.contingency_matrix([0], [0], dtype=np.float32).dtype == np.float32
    with pytest.raises(ValueError, match="eps"):
        metrics.contingency_matrix([0], [0], eps=1, sparse=True)


def test_a_million_distinct_labels():
    i = np.arange(2_000_000)
    assert metrics.pair_jaccard_score(i // 2 * 1_000_003, i // 4) == 1 / 3
    assert metrics.adjusted_mutual_info_score(i // 2, i // 4) == pytest.approx(2 / 3, abs=1e-5)
    with pytest.raises(MemoryError, match="sparse=True"):
        metrics.contingency_matrix(i, i)


def test_pair_counts_do_not_overflow():
    i = np.arange(400_000)
    assert metrics.adjusted_rand_score(i % 2, i % 4) == pytest.approx(0.499998125, abs=1e-9)


@pytest.mark.parametrize("labels", [[], [7], [1, 1, 1], np.arange(4), [0, 0, 1]], ids=str)
def test_identical_labellings_score_one(labels):
    assert [score(labels, labels) for score in SCORES] == [1] * len(SCORES)


@pytest.mark.parametrize("trivial", [np.zeros(6), np.arange(6)], ids=["together", "alone"])
def test_a_trivial_labelling_is_no_better_than_chance(trivial):
    for average in ("min", "max"):
        assert metrics.adjusted_mutual_info_score(trivial, [0, 0, 1, 1, 2, 2], average_method=average) == 0
    assert metrics.adjusted_rand_score(trivial, [0, 0, 1, 1, 2, 2]) == 0


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1, 2], "inconsistent"),
        ([[0], [1]], "1D"),
        ([0.0, np.nan], "NaN"),
        (["a", np.nan], "NaN"),
        (np.ma.masked_equal([0, 1], 1), "missing"),
        ([0.0, np.inf], "infinity"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        metrics.adjusted_rand_score(labels, [0, 1])


def test_continuous_labels_get_a_warning():
    with pytest.warns(UserWarning, match="continuous"):
        assert metrics.rand_score([0.5, 0.25, 0.5], [0, 1, 0]) == 1
