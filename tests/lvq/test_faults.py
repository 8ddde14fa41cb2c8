import numpy as np
import pytest

from fastcluster_nb import LVQ

y = np.arange(3000) % 3
X = np.random.default_rng(0).normal(size=(3000, 2)) + 3 * y[:, None]


def test_a_huge_constant_column_changes_no_prediction():
    stamped = np.column_stack([X, np.full(3000, 1.7000000001234e18)])
    assert LVQ(random_state=0).fit(stamped, y).score(stamped, y) > 0.97


def test_partial_fit_follows_edited_labels():
    model = LVQ(random_state=0).fit(X, y)
    model.prototypes_, model.prototype_labels_ = model.prototypes_[::-1], model.prototype_labels_[::-1]
    assert model.partial_fit(X[:3], y[:3]).score(X, y) > 0.97


@pytest.mark.parametrize("labels", [["a", "b", np.nan], [1, "1", 2]])
def test_labels_are_not_turned_into_text(labels):
    with pytest.raises(ValueError, match="missing"):
        LVQ().fit(X[:3], labels)
