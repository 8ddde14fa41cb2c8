"""A warning names the caller's line."""

import numpy as np
import pytest

from fastcluster_nb import MiniBatchKMeans, metrics, ward_tree

X = np.arange(12.0).reshape(6, 2)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ward_tree(X, n_clusters=2), "only with a connectivity"),
        (lambda: ward_tree(X, connectivity=np.eye(6)), "connected components"),
        (lambda: MiniBatchKMeans(2, init=X[:2], n_init=3).fit(X), "only one init"),
        (lambda: metrics.rand_score([0.5, 1.5], [0, 1]), "continuous values"),
    ],
)
def test_a_warning_points_at_the_caller_from_any_depth(call, words):
    with pytest.warns(Warning, match=words) as caught:
        call()
    assert [warning.filename for warning in caught] == [__file__]
