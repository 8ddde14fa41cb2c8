"""The serial share of the large fits, which limits their gain from many cores."""

import pytest

from benchmarks.hardware import THREADS
from benchmarks.isolation import isolated
from benchmarks.registry import WORKLOADS
from benchmarks.report import Figure
from benchmarks.threads import thread_times
from benchmarks.workload import OURS

LARGE = [
    "kmeans-pixels-k64",
    "kmeans-blobs-k100",
    "kmeans-glosses-k1024",
    "sparse-tfidf-k64",
    "mixture-full-fashion50-k20",
    "kmedoids-fasterpam-fashion50-20k-k50",
    "kmodes-fit-planted-5M-k20",
    "lvq-lvq1-fashion50-k200",
    "dbscan-walks-5M",
    "hdbscan-flights-100k",
    "scale-hdbscan-2500000",
    "scale-optics-1000000",
    "meanshift-pixels-204k",
    "linkage-single-walks-1M",
    "linkage-ward-walks-1M",
    "linkage-average-fashion50-20k",
    "linkage-complete-blobs4-20k",
    "linkage-centroid-blobs8-15k",
    "diana-blobs8-50k",
    "birch-blobs8-300k",
    "spectral-rbf-fashion50-6k-k10",
    "spectral-neighbours-uniform2-1M-k4",
    "silhouette-fashion50-40k-k16",
]


@pytest.mark.skipif(THREADS < 2, reason="needs two threads")
@pytest.mark.parametrize("name", LARGE)
def test_serial_share(name, report):
    (workload,) = (each for each in WORKLOADS if each.name == name)
    (contender,) = (each for each in workload.contenders if each.name == OURS)
    with isolated(workload, contender, workload.problem()) as run:
        alone, together, serial = run(thread_times)
    assert 0 < serial <= together
    value = f"{serial / alone:.1%}; {THREADS} threads gain {alone / together:.2f}×"
    report.figures.append(Figure(f"Serial share of {name}", value, "5%", serial < 0.05 * alone))
