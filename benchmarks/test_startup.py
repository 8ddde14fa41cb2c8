"""How long a fresh interpreter takes to import the engine and to finish its first fit."""

import subprocess
import sys

import pytest

from benchmarks.report import StartUp

IMPORT = ("import numba", "import fastcluster_kernels")
FIT = (
    "import numpy; from fastcluster_nb import KMeans; X = numpy.random.default_rng(0).random((1000, 8))",
    "KMeans(8, random_state=0).fit(X)",
)


@pytest.fixture(autouse=True)
def empty_compile_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))


def printed_by(*lines):
    return subprocess.check_output([sys.executable, "-c", "\n".join(lines)], text=True)


def seconds(setup, statement):
    clock = "import time; start = time.perf_counter()"
    return float(printed_by(setup, clock, statement, "print(time.perf_counter() - start)"))


def compilations(setup, statement):
    listen = "from numba.core import event; event.register('numba:compile', log := event.RecordingListener())"
    return int(printed_by(listen, setup, statement, "print(sum(e.is_start for _, e in log.buffer))"))


def test_import(report):
    n_compiled = compilations(*IMPORT)
    best = min(seconds(*IMPORT) for _ in range(3))
    report.start_up.append(StartUp("`import fastcluster_kernels`, beyond `import numba`", best, 0.1, n_compiled))


def test_first_fit(report):
    report.start_up.append(StartUp("First `KMeans` fit, empty cache", seconds(*FIT), 10))
    n_compiled = compilations(*FIT)
    best = min(seconds(*FIT) for _ in range(3))
    report.start_up.append(StartUp("First `KMeans` fit in a later process", best, 0.5, n_compiled))
