"""Eigenvectors and minimum cuts, against plain float64 and scikit-learn."""

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.sparse import csr_array, diags_array, eye_array, kron, random_array
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from fastcluster_kernels.graphs import Graph, Groups
from fastcluster_nb import SpectralClustering, config_context, spectral_clustering
from fastcluster_nb.progress import silent
from fastcluster_nb.spectral import embedding
from fastcluster_nb.spectral.components import Components
from fastcluster_nb.spectral.mincut import minimum_cut
from tests.samples import sample
from tests.spectral import naive

pytestmark = pytest.mark.filterwarnings("error", "ignore:Graph is not fully connected")


@pytest.fixture
def only_iterate(monkeypatch):
    monkeypatch.setattr(embedding, "_DECOMPOSABLE", 0)


def embedded(matrix, cut, count, tolerance=1e-3):
    graph = Graph.of(matrix)
    masses = embedding.masses_for(cut, graph)
    return embedding.embedding(graph, masses, Components.of(graph, 0 * masses), count, tolerance, 0, silent), masses


@pytest.mark.usefixtures("only_iterate")
@pytest.mark.parametrize("cut", ["ncut", "ratiocut"])
@pytest.mark.parametrize("affinity", ["rbf", "nearest_neighbors"])
@pytest.mark.parametrize(
    ("kind", "n", "d", "count"),
    [
        ("blobs", 90, 3, 5),
        ("uniform", 403, 2, 4),
        ("lattice", 331, 2, 9),
        ("duplicates", 350, 5, 19),
        ("far", 301, 2, 6),
    ],
)
def test_the_least_eigenvectors(kind, n, d, count, affinity, cut):
    W = naive.weights(SpectralClustering(1, affinity=affinity, n_neighbors=15).fit(sample(kind, n, d)).affinity_matrix_)
    vectors, masses = embedded(W if affinity == "rbf" else csr_array(W), cut, count, tolerance=1e-7)
    assert np.allclose(masses, W.sum(axis=1) if cut == "ncut" else W.sum() / n)
    values, expected = naive.eigenpairs(W, masses)
    roots, tied = np.sqrt(masses)[:, None], values <= values[count - 1] + 1e-9
    assert np.allclose(vectors.T @ (masses[:, None] * vectors), np.eye(count), atol=1e-6)
    assert subspace_angles(roots * vectors, roots * expected[:, tied]).max() < 1e-4


@pytest.mark.parametrize("tolerance", [1e-3, 0])
def test_a_long_path_has_tiny_gaps_and_cosines_for_eigenvectors(tolerance):
    n = 20_000
    vectors, _ = embedded(diags_array([np.ones(n - 1)] * 2, offsets=[-1, 1], format="csr"), "ratiocut", 4, tolerance)
    assert subspace_angles(vectors, np.cos(np.outer(np.arange(n) + 0.5, np.arange(4)) * np.pi / n)).max() < 1e-4


def test_iterations_that_run_out_warn_unless_a_decomposition_can_stand_in(monkeypatch):
    X, model = sample("uniform", 3001, 2), SpectralClustering(3, affinity="nearest_neighbors", random_state=0)
    expected = model.fit_predict(X[:300])
    monkeypatch.setattr(embedding, "MAX_ITER", 2)
    assert np.array_equal(model.fit_predict(X[:300]), expected)
    with pytest.warns(ConvergenceWarning, match="did not converge in 2 iterations"):
        model.fit(X)


@pytest.mark.parametrize("labelling", ["kmeans", "discretize", "cluster_qr"])
@pytest.mark.parametrize("options", [{"gamma": 0.3}, {"affinity": "nearest_neighbors"}], ids=["rbf", "neighbours"])
@pytest.mark.parametrize("n", [120, 400])
def test_the_clusters_of_scikit_learn(n, options, labelling):
    X = make_blobs(n, centers=[[0, 0], [3, 0], [0, 4], [4, 4]], random_state=0)[0]
    ours, theirs = (
        estimator(4, assign_labels=labelling, random_state=0, **options).fit(X).labels_
        for estimator in (SpectralClustering, cluster.SpectralClustering)
    )
    assert adjusted_rand_score(ours, theirs) > 0.99


def test_each_cut_minimises_its_own_measure():
    """A path of cliques. Its lightest edge cuts off one vertex, and its first clique holds most of the weight."""
    sizes, W = [10, 10, 20, 1], np.zeros((41, 41))
    for first, size, weight in zip(np.cumsum([0, *sizes[:-1]]), sizes, [20, 4, 1, 0], strict=True):
        W[first : first + size, first : first + size] = weight
    for i, weight in [(9, 0.5), (19, 0.5), (39, 0.4)]:
        W[i, i + 1] = W[i + 1, i] = weight
    for cut, place in [("ncut", 10), ("ratiocut", 20), ("mincut", 40)]:
        labels = spectral_clustering(W, n_clusters=2, cut=cut, random_state=0)
        assert naive.same_partition(labels, np.arange(41) < place), cut


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_minimum_cuts_of_random_graphs(form):
    rng = np.random.default_rng(0)
    for trial in range(150):
        n = rng.integers(2, 26)
        sides = rng.integers(0, 3, n)
        present = rng.random((n, n)) < np.where(sides[:, None] == sides, rng.random(), 0.1 * rng.random())
        values = [np.ones((n, n)), rng.integers(1, 4, (n, n)), rng.lognormal(0, 1, (n, n))][trial % 3]
        W = np.triu(values * (present | np.eye(n, k=1, dtype=bool)), 1).astype(float)
        W += W.T
        weight, side = minimum_cut(Graph.of(form(W)))
        assert weight == pytest.approx(naive.minimum_cut(W)[0], rel=1e-12)
        assert weight == pytest.approx(W[side][:, ~side].sum(), rel=1e-12)


@pytest.mark.parametrize("kind", ["blobs", "uniform", "far"])
def test_repeated_minimum_cuts(kind):
    model = SpectralClustering(5, cut="mincut").fit(sample(kind, 50, 2))
    assert naive.same_partition(model.labels_, naive.repeated_minimum_cuts(naive.weights(model.affinity_matrix_), 5))


def test_the_minimum_cuts_of_a_ring_and_a_torus():
    def ring(n):
        return csr_array(sum(eye_array(n, k=k) for k in (1, -1, n - 1, 1 - n)))

    assert minimum_cut(Graph.of(ring(50_000)))[0] == 2
    assert minimum_cut(Graph.of(csr_array(kron(ring(20), eye_array(20)) + kron(eye_array(20), ring(20)))))[0] == 4


@pytest.mark.parametrize(("affinity", "n"), [("rbf", 900), ("nearest_neighbors", 8000)])
def test_the_same_bits_on_any_number_of_threads(affinity, n):
    matrix = SpectralClustering(1, affinity=affinity).fit(sample("uniform", n, 2)).affinity_matrix_
    found = set()
    for n_threads in (1, 2, 7):
        with config_context(n_threads=n_threads):
            found.add(embedded(naive.weights(matrix) if affinity == "rbf" else matrix, "ncut", 6)[0].tobytes())
    assert len(found) == 1


@pytest.mark.parametrize("grouping", ["few", "many", "a permutation"])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_contraction_adds_up_the_edges_between_groups(grouping, n_threads):
    n, rng = 5000, np.random.default_rng(0)
    weights = (one_way := random_array((n, n), density=0.002, rng=rng)) + one_way.T
    weights = csr_array(weights - diags_array(weights.diagonal()))
    labels = {"few": rng.integers(-1, 3, n), "many": rng.integers(-1, 1500, n)}.get(grouping, rng.permutation(n))
    members = csr_array(labels[:, None] == np.arange(labels.max() + 1), dtype=float)
    expected = members.T @ weights @ members
    with config_context(n_threads=n_threads):
        found = csr_array(tuple(Graph.of(weights).contracted(Groups.of(labels)).edges), expected.shape)
    assert abs(found - expected + diags_array(expected.diagonal())).max() < 1e-9
