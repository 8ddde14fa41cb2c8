"""Graphs in pieces, outliers, odd units and bad shapes."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from fastcluster_nb import SpectralClustering, spectral_clustering
from fastcluster_nb.spectral.components import Components
from fastcluster_nb.spectral.labelling import by_kmeans
from tests.spectral.naive import same_partition

pytestmark = pytest.mark.filterwarnings("error", "ignore:Graph is not fully connected")

CUTS = ["ncut", "ratiocut", "mincut"]
LABELLINGS = ["kmeans", "discretize", "cluster_qr"]


def gaussians(centres, n):
    truth = np.arange(len(centres)).repeat(n)
    return np.random.default_rng(0).normal(size=(len(truth), 2)) + np.array(centres)[truth], truth


def cliques(*sizes):
    return block_diag(*(np.ones((size, size)) for size in sizes)), np.arange(len(sizes)).repeat(sizes)


@pytest.mark.parametrize("n", [30, 300])
@pytest.mark.parametrize("affinity", ["rbf", "laplacian"])
def test_the_default_width_follows_the_units(affinity, n):
    X, truth = gaussians([[0, 0], [10, 0]], n)
    for changed in (X, X * 1e3, X * 1e-6, X + 1.7e9, (X * 1e30).astype(np.float32)):
        assert same_partition(SpectralClustering(2, affinity=affinity, random_state=0).fit_predict(changed), truth)


def test_the_default_width_ignores_copies():
    X, truth = gaussians([[0, 0], [10, 0]], 20)
    assert same_partition(SpectralClustering(2, random_state=0).fit_predict(1e3 * X.repeat(12, 0)), truth.repeat(12))


@pytest.mark.parametrize("affinity", ["rbf", "poly", lambda x, y: 1])
def test_all_pairs_of_a_million_rows_are_refused(affinity):
    with pytest.raises(MemoryError, match=r"000\.0 GB.*nearest_neighbors"):
        SpectralClustering(affinity=affinity).fit(np.zeros((1_000_000, 2)))


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("cut", CUTS)
def test_components_are_clusters(cut, form):
    W, truth = cliques(6, 1, 9, 1)
    assert np.array_equal(spectral_clustering(form(W), n_clusters=4, cut=cut), truth)
    assert np.array_equal(spectral_clustering(form(0 * W), n_clusters=17, cut=cut), np.arange(17))
    with pytest.warns(UserWarning, match="4 components, for 2 clusters"):
        labels = spectral_clustering(form(W), n_clusters=2, cut=cut)
    assert same_partition(labels[truth % 2 == 0], truth[truth % 2 == 0])
    assert labels.max() == 1


@pytest.mark.parametrize("size", [8, 120])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize(("cut", "labelling"), [*zip(CUTS[:2] * 3, LABELLINGS * 2, strict=True), ("mincut", "kmeans")])
def test_fewer_components_than_clusters(cut, labelling, form, size):
    W, truth = cliques(size, size, 1, size + 3, 1)
    W[0, size] = W[size, 0] = 0.1
    labels = spectral_clustering(form(W), n_clusters=5, cut=cut, assign_labels=labelling, random_state=0)
    assert same_partition(labels, truth)


def test_spare_components_join_the_nearest():
    X, truth = gaussians([[0, 0], [500, 0], [30, 0], [530, 0]], [60, 40, 60, 40])
    assert same_partition(SpectralClustering(2, affinity="nearest_neighbors").fit_predict(X), truth % 2)
    X, truth = gaussians([[0, 0], [60, 0], [-1e6, 0], [1e9, 0]], [150, 150, 1, 1])
    assert same_partition(SpectralClustering(2).fit_predict(X), truth % 2)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_spare_components_join_along_faint_edges(form):
    W, truth = cliques(5, 6, 7, 8)
    W[0, 12] = W[12, 0] = W[5, 20] = W[20, 5] = 1e-40
    W[0, 5] = W[5, 0] = 1e-60
    assert same_partition(spectral_clustering(form(W), n_clusters=2), truth % 2)


def test_k_means_keeps_components_apart():
    rows, pieces = np.array([[0.0], [0.1], [0.2], [5.0], [9.0]]), np.array([0, 0, 1, 1, 1])
    labels = by_kmeans(rows, Components(pieces, 2, np.arange(5)), 3, 5, np.random.RandomState(0))
    assert same_partition(labels, [0, 0, 1, 2, 2])


@pytest.mark.parametrize("n", [50, 200])
@pytest.mark.parametrize("labelling", LABELLINGS)
def test_outliers_with_next_to_no_degree_follow_their_neighbours(labelling, n):
    X, truth = gaussians([[0, 0], [8, 0], [-14, 0], [30, 0]], [n, n, 1, 1])
    assert same_partition(
        SpectralClustering(2, gamma=1, assign_labels=labelling, random_state=0).fit_predict(X), truth % 2
    )


@pytest.mark.parametrize("scale", [1e-300, 1e308])
def test_affinities_of_any_magnitude(scale):
    W, truth = cliques(6, 7)
    assert same_partition(spectral_clustering(np.maximum(W, 0.01) * scale, n_clusters=2, random_state=0), truth)


SHAPES = {
    "growing gaps": lambda n: np.cumsum(1.002 ** np.arange(n))[:, None],
    "all equal": lambda n: np.ones((n, 2)),
    "lattice": lambda n: np.column_stack(np.divmod(np.arange(n), int(n**0.5))).astype(float),
}


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize(("affinity", "n"), [("rbf", 400), ("nearest_neighbors", 4900)])
@pytest.mark.parametrize("shape", SHAPES)
def test_bad_shapes_converge_in_few_iterations(shape, affinity, n, cut, monkeypatch):
    monkeypatch.setattr("fastcluster_nb.spectral.embedding.MAX_ITER", 40)
    monkeypatch.setattr("fastcluster_nb.spectral.embedding._DECOMPOSABLE", 0)
    labels = SpectralClustering(4, affinity=affinity, cut=cut, n_init=1, random_state=0).fit_predict(SHAPES[shape](n))
    assert set(labels) == {0, 1, 2, 3}
    if shape == "growing gaps" and cut == "ncut":
        assert np.count_nonzero(np.diff(labels)) == 3
