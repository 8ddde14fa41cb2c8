import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import cluster, metrics
from sklearn.base import clone
from sklearn.datasets import make_blobs

import fastcluster_nb as nb
from fastcluster_nb import select_k, selection
from tests.samples import col

X, TRUTH = make_blobs(300, 3, centers=5, cluster_std=0.5, random_state=1)


@pytest.mark.parametrize("method", selection.METHODS)
def test_each_method_finds_the_blobs(method):
    result = select_k(pd.DataFrame(X, columns=list("abc")), range(9, 1, -1), method, random_state=0)
    assert (result.best_k, result.k_values.tolist(), result.sample_size) == (5, list(range(2, 10)), None)
    assert metrics.adjusted_rand_score(TRUTH, result.best_estimator.labels_) == 1
    assert result.best_estimator.feature_names_in_.tolist() == list("abc")


@pytest.mark.parametrize(
    "estimator",
    [
        nb.KMeans(random_state=0),
        nb.KMeans(metric="cosine", random_state=0),
        nb.KMedoids(metric="manhattan", random_state=0),
        nb.AgglomerativeClustering(linkage="average"),
        nb.DIANA(),
        nb.Birch(),
        cluster.BisectingKMeans(random_state=0),
    ],
    ids=str,
)
def test_scores_and_the_best_are_those_of_separate_fits(estimator):
    result, metric = select_k(X, [2, 5, 7], estimator=estimator), getattr(estimator, "metric", "euclidean")
    fits = {k: clone(estimator).set_params(n_clusters=k).fit(X) for k in (2, 5, 7)}
    assert_allclose(result.scores, [metrics.silhouette_score(X, fit.labels_, metric=metric) for fit in fits.values()])
    assert result.best_estimator.n_clusters == result.best_k
    assert np.array_equal(result.best_estimator.labels_, fits[result.best_k].labels_)
    assert not hasattr(estimator, "n_features_in_")


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
def test_auto_suits_the_estimator():
    assert select_k(X, range(1, 8), estimator=nb.GaussianMixture(), random_state=0)[::4] == (5, "bic")
    table = np.array(list("abcde"))[TRUTH, None].repeat(4, axis=1)
    assert select_k(table, range(1, 8), estimator=nb.KModes())[::4] == (5, "elbow")


def test_a_sample_is_declared(monkeypatch):
    monkeypatch.setattr(selection, "_PAIRS", 30_000)
    monkeypatch.setattr(selection, "_LEAST_SAMPLE", 10)
    result = select_k(X, range(3, 8), random_state=0)
    assert (result.best_k, result.sample_size) == (5, 100)


def test_duplicates():
    assert select_k(col(0, 0, 4, 4, 9, 9), range(1, 6), "elbow", random_state=0).best_k == 3
    assert select_k(col(0, 1, 2, 50, 51, 52, 100, 101, 102), range(1, 10), "elbow", random_state=0).best_k == 3
    with pytest.raises(ValueError, match="nothing to score"):
        select_k(np.ones((9, 2)), [2, 3])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "k_values"),
        ((5,), "k_values"),
        (([2, 2.5],), "k_values"),
        (([1, 2],), "from 2 to 299"),
        (([2, 3], "elbow"), "at least three"),
        (([2, 3], "gap"), "method"),
        (([2, 3], "bic", nb.KMeans()), "for mixtures"),
        (([2, 3], "auto", nb.DBSCAN()), "no k to choose"),
        (([2, 3], "silhouette", nb.KModes()), "use 'elbow'"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        select_k(X, *arguments)
