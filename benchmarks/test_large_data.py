"""k-means on a file that is larger than a cap on memory, and on two Dask workers."""

import os
import pickle
import platform
import subprocess
import sys
import time
from unittest import mock
from zlib import crc32

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose

from benchmarks.datasets import blobs
from benchmarks.report import Figure, duration, megabytes
from benchmarks.requirements import require
from fastcluster_nb import KMeans

K, D = 100, 32
CAP = 640_000_000  # Bytes, for the whole process. The file is four times as large.
ON_DASK = 10_000_000  # Rows.


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "blobs.npy"
    np.save(path, blobs(CAP * 4 // (4 * D), D, K, np.float32))
    yield path
    path.unlink()


def timed(call, *args):
    start = time.perf_counter()
    return call(*args), time.perf_counter() - start


def from_one_start(X, n_iterations=20, estimator=KMeans):
    return estimator(K, init=np.array(X[:K]), max_iter=n_iterations, tol=0)


FROM_THE_FILE = """
import pickle, sys, time, zlib, numpy
from fastcluster_nb import KMeans
X = numpy.load(sys.argv[1], mmap_mode="r")
model = pickle.load(sys.stdin.buffer)
KMeans(**model.get_params()).fit(X[:500_000])
start = time.perf_counter()
model.fit(X)
seconds = time.perf_counter() - start
peak = 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
pickle.dump((model.cluster_centers_, zlib.crc32(model.labels_), seconds, peak), sys.stdout.buffer)
"""


@pytest.mark.skipif(platform.system() != "Linux", reason="needs Linux")
def test_file_of_four_times_the_cap(path, report):
    X, small = np.load(path), np.load(path, mmap_mode="r")[:500_000]
    for rows in (small, np.array(small)):  # The other process then finds the kernels compiled.
        from_one_start(X).fit(rows)
    printed = subprocess.check_output(
        [sys.executable, "-c", FROM_THE_FILE, path], input=pickle.dumps(from_one_start(X))
    )
    centres, labels, seconds, peak = pickle.loads(printed)
    model, in_memory = timed(from_one_start(X).fit, X)
    assert labels == crc32(model.labels_)
    assert_allclose(centres, model.cluster_centers_, rtol=1e-6)
    times = f"{seconds / in_memory:.2f}× ({duration(seconds)} and {duration(in_memory)})"
    report.figures += [
        Figure(f"Peak memory of the process, on {megabytes(X.nbytes)}", megabytes(peak), megabytes(CAP), peak < CAP),
        Figure("Time from the file, over that in memory", times, "1.5×", seconds < 1.5 * in_memory),
    ]


@pytest.fixture(scope="module")
def client():
    require("distributed")
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    # Dask leaves MALLOC_TRIM_THRESHOLD_ in this process's environment, which would slow every later contender.
    with (
        mock.patch.dict(os.environ),
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers,
        Client(workers) as client,
    ):
        yield client


def rows_of(path, first, last):
    return np.array(np.load(path, mmap_mode="r")[first:last])


def on_workers(path, n, n_chunks):
    import dask
    import dask.array as da
    from distributed import wait

    size = n // n_chunks
    chunks = (dask.delayed(rows_of)(path, i * size, (i + 1) * size) for i in range(n_chunks))
    X = da.concatenate([da.from_delayed(chunk, (size, D), np.float32) for chunk in chunks]).persist()
    wait(X)
    return X


def with_labels(model, X):
    """A fit, and its labels on the workers."""
    from distributed import wait

    wait(model.fit(X).labels_.persist())
    return model


@pytest.mark.parametrize("start", ["one start", "its own seeding"])
def test_dask_beside_memory(start, path, client, report):
    rows, X = rows_of(path, 0, ON_DASK), on_workers(path, ON_DASK, 10)
    model = from_one_start(rows) if start == "one start" else KMeans(K, max_iter=20, tol=0, random_state=0)
    for small in (X[::50], rows[::50].copy()):
        KMeans(K, max_iter=1).fit(small)
    inertia, seconds = timed(lambda: with_labels(model, X).inertia_)
    expected, in_memory = timed(lambda: model.fit(rows).inertia_)
    assert inertia == pytest.approx(expected, rel=1e-9 if start == "one start" else 0.05)
    times = f"{seconds / in_memory:.2f}× ({duration(seconds)} and {duration(in_memory)})"
    report.figures.append(
        Figure(f"Time on Dask over that in memory, from {start}", times, "1.5×", seconds < 1.5 * in_memory)
    )


def test_dask_beside_dask_ml(path, client, report):
    require("dask_ml")
    from dask_ml.cluster import KMeans as TheirKMeans

    first, X = rows_of(path, 0, K), on_workers(path, ON_DASK, 10)
    results = []
    for estimator in (KMeans, TheirKMeans):
        with_labels(from_one_start(first, 1, estimator), X[::50])
        results.append(timed(with_labels, from_one_start(first, 20, estimator), X))
    (ours, seconds), (theirs, their_seconds) = results
    ours.cluster_centers_ = theirs.cluster_centers_
    assert ours.inertia_ == pytest.approx(-ours.score(X), rel=0.01)
    times = f"{their_seconds / seconds:.2f}× ({duration(their_seconds)} and {duration(seconds)})"
    report.figures.append(Figure("dask-ml's time over ours, from one start", times, "5×", their_seconds > 5 * seconds))


def bytes_sent():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


@pytest.mark.skipif(platform.system() != "Linux", reason="needs Linux")
def test_cost_of_a_task(path, client, report):
    """On chunks so small that the kernels take no time: the difference that ten more iterations make."""
    n_chunks, costs = 200, []
    X, first = on_workers(path, 400 * n_chunks, n_chunks), rows_of(path, 0, K)
    for n_iterations in (1, 1, 11):
        before = np.array([time.perf_counter(), time.process_time(), bytes_sent()])
        assert from_one_start(first, n_iterations).fit(X).n_iter_ == n_iterations
        costs.append(np.array([time.perf_counter(), time.process_time(), bytes_sent()]) - before)
    seconds, scheduling, n_bytes = (costs[2] - costs[1]) / (10 * n_chunks)
    report.figures += [
        Figure("Time per chunk and iteration, on two workers", duration(seconds)),
        Figure("Of which processor time in the client and the scheduler", duration(scheduling)),
        Figure("Bytes sent per chunk and iteration, between all processes", f"{n_bytes / 1000:.1f} kB"),
    ]
