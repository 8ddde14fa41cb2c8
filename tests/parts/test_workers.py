"""What only workers in processes of their own can show."""

import os
import signal
from contextlib import contextmanager

import dask.array as da
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.base import clone

from fastcluster_nb import GaussianMixture, KMeans
from fastcluster_nb.parts.scattered import Scattered
from tests.samples import sample

X = sample("blobs", 6000, 4)
MODELS = [KMeans(12, max_iter=6, random_state=0), GaussianMixture(3, init_params="k-means++", tol=0.01, random_state=0)]


@pytest.fixture(scope="module")
def processes():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers, Client(workers) as client:
        yield client


@contextmanager
def killing_a_worker(client, at_pass):
    """Ends the worker that holds the most, with no warning, just before that pass over the rows."""
    reduced, passes = Scattered.reduced, []

    def counted(parts, merge):
        passes.append(merge)
        if len(passes) == at_pass:
            held = client.has_what()
            os.kill(client.run(os.getpid)[max(held, key=lambda worker: len(held[worker]))], signal.SIGKILL)
        return reduced(parts, merge)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Scattered, "reduced", counted)
        yield
    assert len(passes) > at_pass


@pytest.mark.parametrize(("model", "at_pass"), list(zip(MODELS, (19, 20), strict=True)), ids=["KMeans", "mixture"])
def test_a_killed_worker_changes_nothing(model, at_pass, processes):
    clone(model).fit(X)  # The workers then find the kernels compiled.
    rows = da.from_array(X, (500, 4))
    expected = clone(model).fit(rows)
    with killing_a_worker(processes, at_pass):
        found = clone(model).fit(rows)
    for name in (name for name in vars(expected) if name.endswith("_")):
        assert_array_equal(getattr(found, name), getattr(expected, name))


def test_fits_within_tasks_leave_the_workers_free(processes):
    def inertia(model, rows):
        return model.fit(da.from_array(rows, (3000, 4))).inertia_

    model = KMeans(3, init=X[:3], max_iter=1)
    expected = clone(model).fit(X).inertia_
    fits = [processes.submit(inertia, model, X, workers=[worker], pure=False) for worker in processes.nthreads()]
    assert [fit.result(timeout=300) for fit in fits] == pytest.approx([expected] * len(fits))
