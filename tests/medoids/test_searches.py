"""Each search against its definition, and PAM against R."""

import numpy as np
import pytest

from fastcluster_kernels.cpu.medoids import medoids
from fastcluster_nb import KMedoids, config_context
from tests import naive, naive_prototypes
from tests.reference import ANSWERS
from tests.samples import sample


@pytest.fixture(params=["stored", "computed"])
def distances(request, monkeypatch):
    """Only inputs of more rows than these would do without a matrix."""
    if request.param == "computed":
        monkeypatch.setattr(medoids, "_MOST_STORED", 0)


@pytest.mark.parametrize("name", ANSWERS["datasets"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_pam_gives_rs_answers(name, metric):
    X = np.array(ANSWERS["datasets"][name]["X"])
    for k, answer in ANSWERS["datasets"][name]["pam"][metric].items():
        for data, how in [(X, metric), (naive.distances(X, X, metric), "precomputed")]:
            model = KMedoids(int(k), metric=how, method="pam").fit(data)
            assert model.medoid_indices_.tolist() == sorted(np.ravel(answer["medoids"]))
            assert model.inertia_ == pytest.approx(answer["cost"], rel=1e-12)
            assert model.set_params(max_iter=0).fit(data).inertia_ == pytest.approx(answer["build_cost"], rel=1e-12)


@pytest.mark.parametrize("k", [1, 2, 9])
def test_pam_under_exact_ties(k, distances):
    X = sample("lattice", 150, 2)
    D = naive.distances(X, X, "manhattan")
    expected = naive_prototypes.pam(D, naive_prototypes.build(D, k))
    assert KMedoids(k, metric="manhattan", method="pam").fit(X).medoid_indices_.tolist() == sorted(expected)


def assert_fasterpam_follows_its_definition(X, k, metric="euclidean", **options):
    D, order = naive.distances(X, X, metric, **options), np.random.RandomState(0).permutation(len(X))
    model = KMedoids(k, metric=metric, metric_params=options, init=np.arange(k), random_state=0).fit(X)
    expected = naive_prototypes.fasterpam(D, range(k), order)
    assert model.inertia_ == pytest.approx(naive_prototypes.cost(D, expected), rel=1e-11)
    assert np.array_equal(model.labels_, D[:, model.medoid_indices_].argmin(axis=1))


@pytest.mark.parametrize(
    "metric", ["sqeuclidean", "cosine", "manhattan", "chebyshev", "minkowski", "hamming", "haversine"]
)
def test_fasterpam_under_every_metric(metric):
    X = sample("lattice", 131, 8) if metric == "hamming" else sample("uniform", 131, 2)
    assert_fasterpam_follows_its_definition(X, 11, metric, **({"p": 3} if metric == "minkowski" else {}))


@pytest.mark.parametrize("kind", ["blobs", "duplicates", "far", "two scales", "heavy tails", "tiny", "huge"])
@pytest.mark.parametrize(("n", "d", "dtype"), [(97, 3, np.float64), (900, 40, np.float32), (490, 130, np.float32)])
def test_fasterpam_through_the_screens(kind, n, d, dtype, distances):
    assert_fasterpam_follows_its_definition(sample(kind, n, d, dtype), 4)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_pam_through_the_screens(metric, distances):
    X = sample("blobs", 490, 130, np.float32)
    D = naive.distances(X, X, metric)
    expected = naive_prototypes.pam(D, start := naive_prototypes.build(D, 5))
    assert KMedoids(5, metric=metric, method="pam", max_iter=0).fit(X).medoid_indices_.tolist() == sorted(start)
    assert KMedoids(5, metric=metric, method="pam").fit(X).medoid_indices_.tolist() == sorted(expected)


def test_many_swaps_in_one_call_are_those_of_one_at_a_time(monkeypatch):
    X = sample("blobs", 1200, 2)
    stored = KMedoids(150, random_state=0).fit(X)
    monkeypatch.setattr(medoids, "_MOST_STORED", 0)
    computed = KMedoids(150, random_state=0).fit(X)
    assert np.array_equal(stored.medoid_indices_, computed.medoid_indices_)
    assert stored.n_iter_ == computed.n_iter_


def test_no_swap_improves_on_a_matrix_that_is_not_symmetric():
    D = np.random.default_rng(0).random((75, 75)).astype(np.float32)
    model = KMedoids(6, metric="precomputed", random_state=0).fit(D)
    costs = [naive_prototypes.swap_costs(D.astype(float), model.medoid_indices_, c).min() for c in range(75)]
    assert min(costs) == pytest.approx(model.inertia_, rel=1e-12)


@pytest.mark.parametrize("kind", ["blobs", "lattice"])
def test_alternation_ends_with_each_medoid_central(kind):
    X = sample(kind, 500, 3)
    model, D = KMedoids(7, method="alternate", random_state=0).fit(X), naive.distances(X, X)
    assert model.n_iter_ > 1
    for c, medoid in enumerate(model.medoid_indices_ if kind == "blobs" else ()):
        members = np.flatnonzero(model.labels_ == c)
        assert medoid == members[D[np.ix_(members, members)].sum(axis=0).argmin()]
    assert model.inertia_ < KMedoids(7, max_iter=0, random_state=0).fit(X).inertia_


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_clara_comes_close_and_counts_all_rows(metric):
    X = sample("blobs", 1500, 4)
    D = naive.distances(X, X)
    model = KMedoids(12, metric=metric, method="clara", random_state=0).fit(D if metric == "precomputed" else X)
    assert model.inertia_ == pytest.approx(naive_prototypes.cost(D, model.medoid_indices_))
    assert model.inertia_ < 1.15 * KMedoids(12, random_state=0).fit(X).inertia_


@pytest.mark.parametrize("method", ["fasterpam", "pam", "alternate", "clara"])
def test_the_same_bits_on_any_number_of_threads(method, distances):
    X, found = sample("blobs", 2000, 20, np.float32), set()
    for n_threads in (1, 2, 7):
        with config_context(n_threads=n_threads):
            model = KMedoids(15, method=method, random_state=0).fit(X)
        found.add((model.medoid_indices_.tobytes(), model.inertia_, model.n_iter_))
    assert len(found) == 1
