import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import cophenet, is_valid_linkage
from scipy.spatial.distance import cdist, squareform

from fastcluster_kernels import config_context, pairwise_distances
from fastcluster_kernels.cpu.division import division
from fastcluster_nb.divisive import DIANA
from tests import reference
from tests.divisive import naive
from tests.samples import KINDS, sample

R = json.loads(Path(reference.__file__).with_name("diana.json").read_text("utf-8"))

BAD_SHAPES = {
    "growing gaps": np.cumsum(np.arange(150.0))[:, None],
    "gaps that outgrow all digits": 7.0 ** np.arange(150)[:, None],
    "outliers within outliers": np.vstack([sample("blobs", 100, 2), [[1e18, 0], [0, 1e40], [-1e90, 0]]]),
    "all equal": np.full((150, 3), 0.1),
    "all equally far": np.eye(120),
    "grid": np.indices((12, 12)).reshape(2, -1).T * 1.0,
    "grid far away": np.indices((5, 5, 5)).reshape(3, -1).T + 1.7e9,
}


def assert_is_diana(Z, D):
    assert is_valid_linkage(Z)
    assert (np.diff(Z[:, 2]) >= 0).all()
    assert_allclose(squareform(cophenet(Z)), naive.cophenetic(D), rtol=1e-11, atol=0)


def assert_is_rs(model, answer):
    merges = np.array(answer["merges"])
    children = np.where(merges < 0, -merges - 1, merges + len(merges))
    assert_array_equal(model.linkage_matrix_[:, :2], np.sort(children))
    assert_allclose(model.linkage_matrix_[:, 2], answer["heights"], rtol=1e-12)
    assert model.divisive_coefficient_ == pytest.approx(answer["coefficient"], rel=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("name", R["datasets"])
def test_gives_rs_tree(name, metric):
    X = np.array(reference.ANSWERS["datasets"][name]["X"])
    assert_is_rs(DIANA(metric=metric).fit(X), R["datasets"][name][metric])


def test_gives_rs_tree_under_ties():
    assert_is_rs(DIANA(metric="manhattan").fit(R["whole"]["X"]), R["whole"])


@pytest.mark.parametrize("d", [1, 3, 70])
@pytest.mark.parametrize("kind", KINDS)
def test_splits_as_the_definition_does(kind, d):
    X = sample(kind, 131, d)
    assert_is_diana(DIANA().fit(X).linkage_matrix_, cdist(X, X))


@pytest.mark.parametrize("shape", BAD_SHAPES)
def test_bad_shapes(shape):
    X = BAD_SHAPES[shape]
    assert_is_diana(DIANA().fit(X).linkage_matrix_, cdist(X, X))


@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine", "haversine", "precomputed", "canberra"])
def test_metrics(metric):
    X = sample("uniform", 100, 2 if metric == "haversine" else 5) - 0.5
    D = (
        cdist(X, X, metric)
        if metric == "canberra"
        else pairwise_distances(X, metric=metric.replace("precomputed", "l2"))
    )
    assert_is_diana(DIANA(metric=metric).fit(D if metric == "precomputed" else X).linkage_matrix_, D)


def test_zero_rows_are_at_one_from_all_under_cosine():
    X = sample("blobs", 90, 4)
    X[[3, 40, 41]] = 0
    assert_is_diana(DIANA(metric="cosine").fit(X).linkage_matrix_, pairwise_distances(X, metric="cosine"))


def test_float32_is_measured_in_float64():
    X = sample("far", 120, 3, np.float32)
    assert_is_diana(DIANA().fit(X).linkage_matrix_, cdist(X, X))


@pytest.mark.parametrize("kind", ["blobs", "lattice", "outlier"])
def test_large_clusters_split_as_small_ones_do(kind, monkeypatch):
    X = sample(kind, 200, 3)
    monkeypatch.setattr(division, "_SMALL", 1000)
    assert_is_diana(DIANA().fit(X).linkage_matrix_, cdist(X, X))


@pytest.mark.parametrize(("n", "d"), [(4000, 20), (8000, 2)])  # In the second, threads share each move too.
def test_threads_do_not_change_the_bits(n, d):
    X, found = sample("duplicates", n, d), []
    for n_threads in (1, 2, 7):
        with config_context(n_threads=n_threads):
            found.append(DIANA().fit(X).linkage_matrix_.tobytes())
    assert found[0] == found[1] == found[2]
