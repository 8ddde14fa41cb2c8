import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score

from fastcluster_kernels import config_context
from fastcluster_nb.birch import Birch
from tests.birch import naive
from tests.samples import KINDS, col, sample


def tree_of(X, threshold=0.5, branching=50, **options):
    return Birch(threshold=threshold, branching_factor=branching, n_clusters=None, **options).fit(X)


@pytest.mark.parametrize("branching", [3, 9])
@pytest.mark.parametrize("kind", KINDS)
def test_subclusters_are_those_of_exact_arithmetic(kind, branching):
    X = sample(kind, 90, 2)
    threshold = {"uniform": 0.05, "tiny": 0.5e-30, "huge": 0.5e30}.get(kind, 0.5)
    model, (centres, sizes) = tree_of(X, threshold, branching), naive.subclusters(X, threshold, branching)
    found = naive.in_order(model.subcluster_centers_, model.subcluster_sizes_)
    assert_allclose(found[0], centres, rtol=1e-13)
    assert_array_equal(found[1], sizes)


@pytest.mark.parametrize(("d", "threshold", "branching"), [(1, 0.02, 4), (3, 0.7, 7), (8, 1.5, 50), (40, 4.5, 16)])
def test_agrees_with_scikit_learn(d, threshold, branching):
    X, options = sample("blobs", 700, d), {"threshold": threshold, "branching_factor": branching, "n_clusters": 6}
    ours, theirs = Birch(**options).fit(X), cluster.Birch(**options).fit(X)
    assert_allclose(np.sort(ours.subcluster_centers_, axis=0), np.sort(theirs.subcluster_centers_, axis=0))
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    for name in ("n_samples_", "radius", "sq_norm_", "squared_sum_"):
        values = (sorted(getattr(entry, name) for entry in model.root_.subclusters_) for model in (ours, theirs))
        assert_allclose(*values)


@pytest.mark.parametrize("scale", [2.0**-400, 2.0**-70, 2.0**62, 2.0**127, 2.0**400])
def test_scales_that_float32_cannot_hold_change_no_decision(scale):
    X = sample("blobs", 600, 5)
    assert_array_equal(tree_of(X * scale, scale, 20).subcluster_centers_, tree_of(X, 1, 20).subcluster_centers_ * scale)


def test_nodes_wider_than_one_word_of_scores():
    X = sample("blobs", 900, 3)
    theirs = cluster.Birch(threshold=0.3, branching_factor=150, n_clusters=None).fit(X).subcluster_centers_
    assert_allclose(np.sort(tree_of(X, 0.3, 150).subcluster_centers_, axis=0), np.sort(theirs, axis=0))


def test_a_shift_keeps_the_subclusters():
    X = np.random.default_rng(0).normal(size=(300, 2))
    near, far = tree_of(X), tree_of(X + 1e8)
    assert_allclose(far.subcluster_centers_ - 1e8, near.subcluster_centers_, atol=1e-7)
    assert_array_equal(far.labels_, near.labels_)


def test_an_exact_shift_breaks_no_tie_differently():
    X = sample("lattice", 2000, 3)
    assert_array_equal(tree_of(X + 1e15, 1, 6).subcluster_sizes_, tree_of(X, 1, 6).subcluster_sizes_)


def test_a_radius_may_equal_the_threshold():
    assert tree_of(col(0, 1, 1, 0, 0, 0, 1, 1, 1, 0) + 1e9).subcluster_sizes_.tolist() == [10]


def test_float32_rows_do_not_drift():
    assert tree_of(np.full((2**20, 1), 1.1, np.float32)).subcluster_centers_.tolist() == [[np.float32(1.1)]]


@pytest.mark.parametrize("most", [None, 40])
def test_batches_and_pickling_change_nothing(most):
    X, stream = sample("blobs", 1500, 3), Birch(branching_factor=5, n_clusters=None, max_subclusters=most)
    for batch in np.split(X, [1, 2, 100, 777]):
        stream = pickle.loads(pickle.dumps(stream.partial_fit(batch)))
    whole = tree_of(X, 0.5, 5, max_subclusters=most)
    assert_array_equal(stream.subcluster_centers_, whole.subcluster_centers_)
    assert stream.threshold_ == whole.threshold_


@pytest.mark.parametrize("most", [1, 7, 200])
@pytest.mark.parametrize("kind", ["blobs", "lattice", "outlier", "heavy tails", "huge"])
def test_the_threshold_rises_to_keep_the_bound(kind, most):
    X = sample(kind, 3000, 3)
    model = tree_of(X, 1e-3, 10, max_subclusters=most)
    entries = [entry for leaf in model._get_leaves() for entry in leaf.subclusters_]
    assert most / 4 <= len(entries) <= most
    assert max(entry.radius for entry in entries) <= model.threshold_ * (1 + 1e-12)
    assert model.subcluster_sizes_.sum() == len(X)
    assert_allclose(sum(entry.linear_sum_ for entry in entries), X.sum(axis=0), rtol=1e-10)
    assert_allclose(sum(entry.squared_sum_ for entry in entries), np.square(X).sum())


def test_a_drifting_stream_stays_small():
    model, sizes = Birch(n_clusters=None, max_subclusters=300, compute_labels=False), []
    for step in range(40):
        sizes.append(len(pickle.dumps(model.partial_fit(sample("blobs", 2000, 2, seed=step) + 10 * step))))
    assert max(sizes) < 100_000


def test_a_lower_bound_applies_to_the_tree_so_far():
    X = sample("blobs", 500, 2)
    assert len(tree_of(X).set_params(max_subclusters=10).partial_fit(X[:1]).subcluster_centers_) <= 10


def test_the_views_show_one_consistent_tree():
    model = tree_of(sample("blobs", 400, 2), 0.1, 4)
    chain = model._get_leaves()
    assert_array_equal(np.vstack([leaf.centroids_ for leaf in chain]), model.subcluster_centers_)
    assert [leaf.prev_leaf_ for leaf in chain] == [model.dummy_leaf_, *chain[:-1]]
    pending = model.root_.subclusters_
    while pending:
        if (entry := pending.pop()).child_:
            below = entry.child_.subclusters_
            assert len(below) <= 4
            assert_allclose(sum(part.linear_sum_ for part in below), entry.linear_sum_)
            pending += below


def test_sparse_rows_give_the_same_bits():
    X = np.maximum(sample("blobs", 300, 6), 0)
    dense, sparse = tree_of(X, 1), tree_of(csr_array(X), 1)
    assert_array_equal(sparse.subcluster_centers_, dense.subcluster_centers_)
    assert_array_equal(sparse.labels_, dense.labels_)


@pytest.mark.parametrize("n", [1000, 25_000])
def test_rows_go_to_the_nearest_centre_on_any_threads(n):
    X = np.random.default_rng(0).integers(0, 60, (n, 2)).astype(float)
    for n_threads in (1, 7):
        with config_context(n_threads=n_threads):
            model = tree_of(X, 0.6)
        assert_array_equal(
            model.labels_[:1000], cdist(X[:1000], model.subcluster_centers_, "sqeuclidean").argmin(axis=1)
        )
