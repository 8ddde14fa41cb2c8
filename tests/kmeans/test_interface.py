import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import cluster
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastcluster_nb
from fastcluster_nb import KMeans, MiniBatchKMeans, k_means
from tests.samples import col, sample

both = pytest.mark.parametrize("estimator", [KMeans, MiniBatchKMeans])
X = sample("lattice", 300, 3)


@pytest.mark.parametrize("name", ["KMeans", "MiniBatchKMeans", "kmeans_plusplus"])
def test_scikit_learns_parameters_and_defaults(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (fastcluster_nb, cluster))
    assert [(p.name, p.kind, p.default) for p in ours.values() if p.name != "metric"] == [
        (p.name, p.kind, p.default) for p in theirs.values()
    ]


@both
def test_frames_integers_and_layouts(estimator):
    expected, frozen = estimator(5, random_state=0).fit(X).cluster_centers_, X.copy()
    frozen.flags.writeable = False
    frames = [pd.DataFrame(X, columns=list("abc")), pl.DataFrame(X, schema=list("abc"))]
    for same in [*frames, X.astype(int), frozen, np.asfortranarray(X), X.repeat(2, 0)[::2], sparse.coo_matrix(X)]:
        assert np.array_equal(estimator(5, random_state=0).fit(same).cluster_centers_, expected)
    for frame in frames:
        model = estimator(2).set_output(transform="pandas").fit(frame)
        assert model.feature_names_in_.tolist() == ["a", "b", "c"]
        assert model.transform(frame).columns.tolist() == [f"{estimator.__name__.lower()}{c}" for c in range(2)]


@both
def test_a_matrix_too_large_to_densify(estimator):
    rows, columns = np.arange(200_000), np.arange(200_000) % 2 * 999_999
    model = estimator(2, random_state=0).fit(sparse.csr_array((np.ones(200_000), (rows, columns))))
    assert (np.bincount(model.labels_).tolist(), model.inertia_) == ([100_000, 100_000], 0)


@both
def test_pipeline_and_grid_search(estimator):
    blobs = np.repeat(10 * np.eye(3), 30, axis=0) + sample("uniform", 90, 3)
    pipeline = make_pipeline(StandardScaler(), estimator(random_state=0))
    grid = {f"{estimator.__name__.lower()}__n_clusters": [2, 3, 4]}
    search = GridSearchCV(pipeline, grid, scoring="adjusted_rand_score", cv=3, n_jobs=2)
    search.fit(blobs[order := np.random.default_rng(0).permutation(90)], order // 30)
    assert (list(search.best_params_.values()), search.best_score_) == ([3], 1)


@both
def test_a_callable_start(estimator):
    calls = []

    def init(X, k, random_state):
        calls.append((X.shape, k, type(random_state)))
        return col(0, 10)

    model = estimator(2, init=init, n_init=2, random_state=0)
    assert model.fit(col(0, 0, 9, 9)).cluster_centers_.tolist() == [[0], [9]]
    assert calls == [((4, 1), 2, np.random.RandomState)] * 2


@both
@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 0},
        {"n_clusters": 2.0},
        {"n_init": "many"},
        {"max_iter": 0},
        {"tol": np.nan},
        {"init": "best"},
        {"metric": "manhattan"},
    ],
)
def test_bad_parameters(estimator, options):
    model = estimator(**options)
    with pytest.raises(ValueError, match=f"'{next(iter(options))}' parameter must be"):
        model.fit(X)
    with pytest.raises(NotFittedError):
        model.predict(X)


@both
def test_a_start_of_the_wrong_shape(estimator):
    with pytest.raises(ValueError, match="number of clusters 3"):
        estimator(3, init=X[:2]).fit(X)
    with pytest.raises(ValueError, match="number of features"):
        estimator(2, init=X[:2, :2]).fit(X)
    with pytest.warns(RuntimeWarning, match="only one init"):
        estimator(2, init=X[:2], n_init=5).fit(X)


def test_the_function_form():
    blobs = sample("blobs", 300, 3)
    ours, theirs = (f(blobs, 4, random_state=0, return_n_iter=True) for f in (k_means, cluster.k_means))
    assert all(a == pytest.approx(b) for a, b in zip(ours, theirs, strict=True))


@both
def test_progress(estimator, capsys):
    estimator(3).fit(X)
    assert capsys.readouterr() == ("", "")
    estimator(3, verbose=1).fit(X)
    output, errors = capsys.readouterr()
    assert (output, errors.split(":")[0]) == ("", estimator.__name__)


def test_partial_fit_follows_scikit_learn_through_a_pickle():
    ours, theirs = MiniBatchKMeans(30, random_state=0), cluster.MiniBatchKMeans(30, random_state=0)
    for batch in np.split(sample("blobs", 6000, 4), 20):
        ours = pickle.loads(pickle.dumps(ours.partial_fit(batch)))
        assert np.array_equal(ours.labels_, theirs.partial_fit(batch).labels_)
    assert ours.cluster_centers_ == pytest.approx(theirs.cluster_centers_)
    assert ours.n_steps_ == theirs.n_steps_


def test_partial_fit_keeps_digits_that_float32_would_drop_and_honours_edits():
    model = MiniBatchKMeans(1).partial_fit(col(1, dtype="f4"), sample_weight=[1e8])
    for _ in range(100):
        model.partial_fit(col(2, dtype="f4"))
    assert model.cluster_centers_.item() == np.float32(1 + 1e-6)
    model.cluster_centers_[:] = 5
    assert model.partial_fit(col(5, dtype="f4")).cluster_centers_.item() == 5


def test_without_labels():
    blobs = sample("blobs", 5000, 3)
    model = MiniBatchKMeans(4, compute_labels=False, random_state=0).fit(blobs)
    assert not hasattr(model, "labels_")
    assert model.inertia_ == pytest.approx(-model.score(blobs), rel=0.1)


def test_a_few_wide_sparse_rows():
    wide = sparse.random_array((400, 20_000), density=0.001, format="csr", rng=0)
    model = KMeans(6, random_state=0).fit(wide)
    assert np.array_equal(model.predict(wide[:20]), model.labels_[:20])


def test_the_start_is_not_written_to():
    start = X[:4].copy()
    for estimator in (KMeans, MiniBatchKMeans):
        assert not np.shares_memory(estimator(4, init=start).fit(X).cluster_centers_, start)
    assert np.array_equal(start, X[:4])


def test_partial_fit_keeps_its_number_of_clusters():
    with pytest.raises(ValueError, match="n_clusters was 3"):
        MiniBatchKMeans(3).partial_fit(X).set_params(n_clusters=5).partial_fit(X)
