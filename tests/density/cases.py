"""Data, with its true distances, for each way that neighbourhoods are searched."""

from functools import cache
from unittest import mock

import numpy as np
import pytest

from fastcluster_kernels.cpu.neighbours import precision
from tests import naive
from tests.samples import sample

PATHS = {
    "plane": (700, 2),
    "few": (600, 7),
    "float screen": (1300, 20),
    "short screen": (900, 40),
    "byte screen": (700, 100),
}
KINDS = ["blobs", "uniform", "lattice", "duplicates", "far", "two scales", "outlier", "heavy tails"]
OTHER_METRICS = ["sqeuclidean", "cosine", "manhattan", "chebyshev", "minkowski", "hamming", "haversine"]

# Among so few rows, a large share is near every query, and bytes would be turned down.
despite_doubts = mock.patch.object(precision, "_MOST_IN_DOUBT", np.inf)

_cases = pytest.mark.parametrize(
    ("kind", "path", "metric"),
    [(kind, path, "euclidean") for path in PATHS for kind in KINDS]
    + [("lattice" if metric == "hamming" else "duplicates", "few", metric) for metric in OTHER_METRICS]
    + [("lattice", "few", "manhattan"), ("duplicates", "byte screen", "cosine")],
)


def every_case(test):
    return _cases(despite_doubts(test))


@cache
def case(kind, path, metric):
    """(X, its distance matrix). Minkowski's power is 3."""
    X = sample(kind, *PATHS[path])
    if metric == "haversine":
        X = np.tanh(X[:, :2] / 5) * [1.5, 3]
    return X, naive.distances(X, X, metric, p=3)


def radius_for(D, metric, neighbours):
    """A radius that holds about so many neighbours: a distance that occurs, where ties are exact."""
    ranked = np.unique(D)
    place = max(1, ranked.searchsorted(np.quantile(D, neighbours / len(D))))
    rounds = metric in ("cosine", "minkowski", "haversine")
    return ranked[place] * (1 + 1e-9) + 1e-20 if rounds else ranked[place]
