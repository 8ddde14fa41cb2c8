import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, squareform

from fastcluster_kernels.cpu.neighbours import lightest_edge
from fastcluster_nb.neighbourhoods import Measure
from tests.samples import sample


@pytest.mark.parametrize("kind", ["blobs", "heavy tails", "duplicates", "lattice"])
@pytest.mark.parametrize(("min_samples", "alpha"), [(1, 1.0), (12, 0.5), (5, 2.0)])
def test_floors_from_scouts_hide_no_edge(kind, min_samples, alpha, monkeypatch):
    monkeypatch.setattr(lightest_edge, "_WORTH_SHARING", 0)
    X = sample(kind, 1500, 2)
    cores, _, weights = Measure("euclidean", {}).neighbourhoods(X).spanning_tree(min_samples, alpha)
    reachability = np.maximum(cdist(X, X) / alpha, np.maximum.outer(cores, cores))
    assert_allclose(np.sort(weights), linkage(squareform(reachability, checks=False))[:, 2], rtol=1e-12)
