import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score

from fastcluster_nb.hierarchical import AgglomerativeClustering, cut_tree, linkage
from fastcluster_nb.hierarchical.trees import coefficient
from tests.samples import col, sample

X = sample("uniform", 60, 3)


def test_scipys_cuts():
    Z = hierarchy.linkage(X, "average")
    assert_array_equal(cut_tree(Z, [1, 2, 7, 59]), hierarchy.cut_tree(Z, [1, 2, 7, 59]))
    assert_array_equal(cut_tree(Z, height=Z[40, 2]), hierarchy.cut_tree(Z, height=Z[40, 2])[:, 0])


def test_tied_heights_are_cut_by_merge_order():
    labels = cut_tree(linkage(col(0, 1, 2, 3), "single"), 2)
    assert np.count_nonzero(np.diff(labels)) == labels.max() == 1


def test_inverted_heights():
    Z = linkage(X, "centroid")
    assert not hierarchy.is_monotonic(Z)
    assert_array_equal(cut_tree(Z, range(1, 61)).max(axis=0), np.arange(60))
    for height in Z[:, 2] + 1e-9:
        assert adjusted_rand_score(cut_tree(Z, height=height), hierarchy.fcluster(Z, height, "distance")) == 1


def test_a_tree_as_deep_as_it_has_rows():
    n = 50_000
    assert cut_tree(linkage(np.arange(n)[:, None] ** 2.0), 3).tolist() == [0] * (n - 2) + [1, 2]


def test_coefficient():
    assert coefficient(linkage(col(0, 1, 5))) == pytest.approx((0.75 + 0.75 + 0) / 3)
    assert coefficient(linkage(col(2, 2, 2))) == 0


@pytest.mark.parametrize(
    ("Z", "options", "message"),
    [
        ([[0, 1, 1, 2]], {}, "Exactly one"),
        ([[0, 1, 1, 2]], {"n_clusters": 1, "height": 1}, "Exactly one"),
        ([[0, 1, 1, 2]], {"n_clusters": 3}, "at most"),
        ([[0, 1, 1, 2]], {"n_clusters": 1.5}, "integer"),
        ([[0, 1, 1, 2]], {"height": np.nan}, "height"),
        ([[0, 1, 1]], {"height": 1}, "shape"),
        ([[0, 2, 1, 2]], {"height": 1}, "does not exist"),
        ([[0, 0, 1, 2]], {"height": 1}, "merged once"),
        ([[0, 1, np.nan, 2]], {"height": 1}, "NaN"),
    ],
)
def test_bad_input(Z, options, message):
    with pytest.raises(ValueError, match=message):
        cut_tree(Z, **options)


def test_a_threshold_undoes_an_inversion_and_narrow_counts_work():
    model = AgglomerativeClustering(None, distance_threshold=1.9, linkage="centroid")
    assert model.fit([[0, 0], [2, 0], [1, 1.8]]).n_clusters_ == 3
    assert AgglomerativeClustering(np.uint8(3)).fit(np.arange(300.0)[:, None]).labels_.max() == 2
