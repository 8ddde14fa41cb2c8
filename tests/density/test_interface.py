import inspect
import pickle

import numpy as np
import pytest
from sklearn import cluster

import fastcluster_nb
from fastcluster_kernels.cpu import pool
from fastcluster_kernels.cpu.neighbours import geometry
from fastcluster_nb import DBSCAN, HDBSCAN, OPTICS, MeanShift, config_context
from tests.samples import sample


@pytest.mark.parametrize("name", ["DBSCAN", "HDBSCAN", "OPTICS", "MeanShift", "estimate_bandwidth"])
def test_scikit_learns_parameters_and_defaults(name):
    ours, theirs = (
        inspect.signature(getattr(module, name)).parameters.values() for module in (fastcluster_nb, cluster)
    )
    for our, their in zip(list(ours)[: len(theirs)], theirs, strict=True):
        assert (our.name, our.kind) == (their.name, their.kind)
        assert our.default == their.default or our.name == "copy"


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (DBSCAN(0.08), (60_000, 2)),
        (HDBSCAN(20, 6), (40_000, 2)),
        (HDBSCAN(20, 6), (4000, 30)),
        (OPTICS(), (20_000, 3)),
        (MeanShift(bandwidth=0.7, assign_labels="visits"), (9000, 2)),
    ],
)
def test_the_same_bits_on_any_number_of_threads(model, shape):
    X, results = sample("blobs", *shape).round(2), set()
    for n_threads in (1, 2, 7):
        with config_context(n_threads=n_threads):
            fitted = vars(pickle.loads(pickle.dumps(model.fit(X))))
            results.add(tuple(np.asarray(value).tobytes() for name, value in fitted.items() if name.endswith("_")))
    assert len(results) == 1


@pytest.mark.parametrize(("n_jobs", "threads"), [(None, 6), (-1, 6), (-2, 5), (2, 2), (50, 6)])
def test_n_jobs_caps_the_threads(n_jobs, threads):
    seen = set()

    def metric(a, b):
        seen.add(pool.allowed_threads())
        return 0

    with config_context(n_threads=6):
        DBSCAN(metric=metric, n_jobs=n_jobs).fit(np.eye(2))
    assert seen == {threads}


@pytest.mark.parametrize("estimator", [DBSCAN, HDBSCAN, OPTICS, MeanShift])
def test_progress_and_an_untouched_input(estimator, capsys):
    X = np.asfortranarray(sample("blobs", 200, 2))
    X.flags.writeable = False
    assert np.array_equal(estimator(verbose=1).fit_predict(X), estimator().fit_predict(X.tolist()))
    assert capsys.readouterr().err.startswith(f"{estimator.__name__}: ")


@pytest.mark.parametrize(("model", "shape"), [(DBSCAN(0.3), (2000, 2)), (HDBSCAN(20), (1500, 20))])
def test_predictions_share_an_index_until_the_next_fit(model, shape, monkeypatch):
    X = sample("blobs", *shape)
    state, labels = pickle.dumps(model.fit(X)), model.predict(X + 0.01)
    sizes, build = [], geometry.build
    monkeypatch.setattr(geometry, "build", lambda *args: sizes.append(len(args[1])) or build(*args))
    assert np.array_equal(model.predict(X[:7] + 0.01), labels[:7])
    assert model.predict(X[:3] + 1e6).tolist() == [-1] * 3
    assert sizes == [7, 3]
    assert pickle.dumps(model) == state
    assert np.array_equal(model.fit(X + 100).predict(X + 100), model.labels_)
