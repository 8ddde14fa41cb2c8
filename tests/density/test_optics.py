import numpy as np
import pytest
from sklearn import cluster
from sklearn.neighbors import radius_neighbors_graph

from fastcluster_nb import OPTICS, cluster_optics_xi
from tests import naive, naive_density
from tests.density.cases import case, every_case, radius_for
from tests.samples import col, sample


def graph_of(model):
    return model.ordering_, model.core_distances_, model.reachability_, model.predecessor_


def assert_same_graph(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-11, atol=2e-15)


@every_case
def test_like_naive(kind, path, metric):
    X, D = case(kind, path, metric)
    for min_samples, max_eps in [(2, np.inf), (5, radius_for(D, metric, 10)), (45, np.inf)]:
        found = graph_of(
            OPTICS(min_samples=min_samples, max_eps=max_eps, metric=metric if metric != "euclidean" else "l2", p=3).fit(
                X
            )
        )
        assert_same_graph(found, naive_density.optics(D, min_samples, max_eps))


@pytest.mark.parametrize("kind", ["blobs", "lattice"])
def test_precomputed(kind):
    X = sample(kind, 300, 2)
    D = naive.distances(X, X)
    for matrix, max_eps in [(D, np.inf), (D, 1.5), (radius_neighbors_graph(X, 2, mode="distance"), 1.5)]:
        assert_same_graph(
            graph_of(OPTICS(metric="precomputed", max_eps=max_eps).fit(matrix)), naive_density.optics(D, 5, max_eps)
        )


@pytest.mark.parametrize("options", [{}, {"min_samples": 0.03, "max_eps": 1}, {"cluster_method": "dbscan", "eps": 0.6}])
def test_like_scikit_learn(options):
    X = sample("blobs", 500, 2)
    ours, theirs = OPTICS(**options).fit(X), cluster.OPTICS(**options).fit(X)
    assert_same_graph(graph_of(ours), graph_of(theirs))
    assert np.array_equal(ours.labels_, theirs.labels_)


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("kind", ["blobs", "lattice", "duplicates", "heavy tails"])
@pytest.mark.parametrize("correct", [False, True])
def test_xi_extraction_is_scikit_learns(kind, correct):
    for min_samples, max_eps in [(2, np.inf), (4, 1.1), (9, np.inf)]:
        model = OPTICS(min_samples=min_samples, max_eps=max_eps, predecessor_correction=correct).fit(
            sample(kind, 600, 2)
        )
        graph = {"reachability": model.reachability_, "predecessor": model.predecessor_, "ordering": model.ordering_}
        for xi, size in [(0.05, None), (0.005, 3), (0.3, 0.02), (0, 2)]:
            labels, valleys = cluster.cluster_optics_xi(
                **graph, min_samples=min_samples, min_cluster_size=size, xi=xi, predecessor_correction=correct
            )
            found = model.extract_xi(xi, size)
            assert found[1].tolist() == valleys.tolist()
            assert np.array_equal(found[0], labels)


def test_a_cut_without_refitting():
    model = OPTICS(min_samples=2, max_eps=10).fit(col(0, 1, 5, 6, 20))
    assert [model.extract_dbscan(eps).tolist() for eps in (1, 4)] == [[0, 0, 1, 1, -1], [0, 0, 0, 0, -1]]
    with pytest.raises(ValueError, match="smaller than 10"):
        model.extract_dbscan(11)


def test_heaps_of_duplicates():
    model = OPTICS().fit(col(0, 1).repeat(100_000, axis=0))
    assert np.array_equal(model.ordering_, np.arange(200_000))
    assert np.flatnonzero(model.reachability_).tolist() == [0, 100_000]


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="no greater than the number of samples"):
        OPTICS().fit(col(1, 2))
    with pytest.warns(UserWarning, match="All reachability values are inf"):
        OPTICS(min_samples=2, max_eps=0.1).fit(col(1, 2))
    with pytest.raises(ValueError, match="each row number once"):
        cluster_optics_xi(reachability=[1, 2], predecessor=[-1, 0], ordering=[0, 7], min_samples=2)


def test_many_points_that_compete_for_the_same_targets():
    X = sample("uniform", 1500, 2) * 1e-16
    assert_same_graph(graph_of(OPTICS().fit(X)), naive_density.optics(naive.distances(X, X), 5))
