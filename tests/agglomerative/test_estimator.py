from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.metrics.pairwise import manhattan_distances
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastcluster_nb.hierarchical import AgglomerativeClustering, linkage, ward_tree
from fastcluster_nb.hierarchical.trees import coefficient
from tests.agglomerative.naive import assert_valid
from tests.samples import col, sample

X = sample("uniform", 150, 3)
GRAPH = kneighbors_graph(X, 5)
LINKAGES = ["ward", "complete", "average", "single"]


def assert_as_scikit_learn(data, **options):
    ours, theirs = (
        kind(compute_distances=True, **options).fit(data)
        for kind in (AgglomerativeClustering, cluster.AgglomerativeClustering)
    )
    for name in ("n_clusters_", "n_leaves_", "n_connected_components_"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert_array_equal(ours.children_, np.sort(theirs.children_))
    assert_allclose(ours.distances_, theirs.distances_, rtol=1e-9)
    if np.array_equal(ours.children_, theirs.children_):  # Its single linkage leaves pairs unsorted.
        assert_array_equal(ours.labels_, theirs.labels_)
    assert len(set(zip(ours.labels_, theirs.labels_, strict=True))) == ours.n_clusters_


@parametrize_with_checks([AgglomerativeClustering(), AgglomerativeClustering(linkage="average")])
def test_estimator_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", LINKAGES)
@pytest.mark.parametrize("connectivity", [None, GRAPH, GRAPH.toarray(), partial(kneighbors_graph, n_neighbors=7)])
@pytest.mark.parametrize("cut", [{"n_clusters": 1}, {"n_clusters": 9}, {"n_clusters": None, "distance_threshold": 0.2}])
def test_scikit_learns_answers(method, connectivity, cut):
    assert_as_scikit_learn(X, linkage=method, connectivity=connectivity, **cut)


@pytest.mark.parametrize("connectivity", [None, GRAPH])
def test_metrics(connectivity):
    for metric in ("cosine", "l1"):
        assert_as_scikit_learn(X, linkage="average", metric=metric, connectivity=connectivity)
    assert_as_scikit_learn(cdist(X, X), linkage="complete", metric="precomputed", connectivity=connectivity)


def test_callable_metrics():
    assert_as_scikit_learn(X, linkage="average", metric=manhattan_distances)
    assert_as_scikit_learn(X, linkage="average", metric=lambda u, v: abs(u - v).max(), connectivity=GRAPH)


@pytest.mark.parametrize("options", [{"n_clusters": 5, "compute_full_tree": False}, {"n_clusters": 110}])
def test_a_partial_tree(options):
    assert_as_scikit_learn(X, connectivity=GRAPH, **options)


@pytest.mark.parametrize("method", LINKAGES)
def test_a_graph_in_pieces_is_completed(method):
    options = {"linkage": method, "connectivity": kneighbors_graph(X, 1), "n_clusters": 4}
    with pytest.warns(UserWarning, match="connected components"):
        assert_as_scikit_learn(X, **options)


@pytest.mark.parametrize("method", [*LINKAGES, "weighted"])
def test_a_complete_graph_constrains_nothing_even_under_ties(method):
    rows = sample("lattice", 80, 2) + 1e9
    model = AgglomerativeClustering(linkage=method, connectivity=np.ones((80, 80))).fit(rows)
    assert_valid(model.linkage_matrix_, cdist(rows, rows), method)


@pytest.mark.parametrize("options", [{}, {"connectivity": GRAPH}, {"connectivity": GRAPH, "n_clusters": 6}])
def test_ward_tree(options):
    ours, theirs = (function(X, return_distance=True, **options) for function in (ward_tree, cluster.ward_tree))
    for own, expected in zip(ours[:4], theirs, strict=False):
        assert_array_equal(own, expected)
    assert_allclose(ours[4], theirs[4])
    assert len(ward_tree(X, **options)) == 4


def test_the_hierarchy_is_kept(tmp_path, capsys):
    for _ in range(2):
        model = AgglomerativeClustering(linkage="median", memory=str(tmp_path), verbose=1).fit(X)
        assert_array_equal(model.linkage_matrix_, linkage(X, "median"))
    assert model.agglomerative_coefficient_ == coefficient(model.linkage_matrix_)
    assert not hasattr(model, "distances_")
    assert any(tmp_path.rglob("output.pkl"))
    assert "merging" in capsys.readouterr().err


def test_a_merge_at_the_threshold_is_not_made():
    model = AgglomerativeClustering(None, linkage="single", distance_threshold=2).fit(col(0, 1, 3))
    assert model.n_clusters_ == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 151}, "more clusters than samples"),
        ({"n_clusters": None}, "Exactly one"),
        ({"n_clusters": None, "distance_threshold": 1, "compute_full_tree": False}, "compute_full_tree"),
        ({"metric": "cosine"}, "Ward can only"),
        ({"connectivity": np.ones((3, 3))}, "Wrong shape"),
        ({"connectivity": GRAPH, "linkage": "centroid"}, "no connectivity"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        AgglomerativeClustering(**options).fit(X)
