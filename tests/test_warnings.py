"""A warning names the caller's line."""

import numpy as np
import pytest

from fastcluster_nb import ward_tree

X = np.arange(12.0).reshape(6, 2)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ward_tree(X, n_clusters=2), "only with a connectivity"),
        (lambda: ward_tree(X, connectivity=np.eye(6)), "connected components"),
    ],
)
def test_a_warning_points_at_the_caller_from_any_depth(call, words):
    with pytest.warns(Warning, match=words) as caught:
        call()
    assert [warning.filename for warning in caught] == [__file__]
