"""How long a fresh interpreter takes to import the engine and to finish its first fit."""

import subprocess
import sys

import pytest

from benchmarks.report import StartUp

IMPORT = ("import numba", "import fastcluster_kernels")
FITS = [  # The estimator, its arguments, and the seconds allowed with an empty cache.
    ("KMeans", "8, random_state=0", 10),
    ("DBSCAN", "", 15),
    ("HDBSCAN", "", 15),
    ("OPTICS", "", 15),
    ("MeanShift", "", 15),
    ("GaussianMixture", "8, random_state=0", 15),
    ("KMedoids", "8, random_state=0", 15),
    ("KModes", "8", 15),
    ("AgglomerativeClustering", "8", 15),
    ("DIANA", "8", 15),
    ("Birch", "", 15),
    ("SpectralClustering", "8, random_state=0", 15),
]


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


@pytest.mark.parametrize(("name", "arguments", "limit"), FITS, ids=[name for name, *_ in FITS])
def test_first_fit(name, arguments, limit, report):
    setup = f"import numpy; from fastcluster_nb import {name}; X = numpy.random.default_rng(0).random((1000, 8))"
    fit = f"{name}({arguments}).fit(X)"
    report.start_up.append(StartUp(f"First `{name}` fit, empty cache", seconds(setup, fit), limit))
    n_compiled = compilations(setup, fit)
    best = min(seconds(setup, fit) for _ in range(3))
    report.start_up.append(StartUp(f"First `{name}` fit in a later process", best, 0.5, n_compiled))
