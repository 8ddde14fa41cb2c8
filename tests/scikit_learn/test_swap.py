"""That scikit-learn's tests run on our code, that none is forgotten, and that the list of failures is sound."""

import pkgutil
import re
import sys
from importlib import import_module

import pytest
import sklearn.cluster
import sklearn.metrics

import fastcluster_nb
from tests.processes import ROOT
from tests.scikit_learn import test_theirs
from tests.scikit_learn.failures import FAILURES, DocumentedDifference, PrivateDetail
from tests.scikit_learn.swap import CLUSTERING, INDICES, collected, is_ours

SUITES = {suite.__name__: suite for name, suite in vars(test_theirs).items() if name.startswith("Test")}


def names_in(suite):
    return [name for name in vars(suite) if name.startswith("test_")]


def test_their_tests_see_our_names():
    seen = test_theirs.TestKMeans.test_kmeans_results.__globals__
    assert (seen["KMeans"], seen["kmeans_plusplus"]) == (fastcluster_nb.KMeans, fastcluster_nb.kmeans_plusplus)
    seen = test_theirs.TestInternalIndices.test_silhouette.__globals__
    assert seen["silhouette_score"] is fastcluster_nb.metrics.silhouette_score


def test_scikit_learn_keeps_its_own():
    assert sklearn.cluster.KMeans.__module__ == "sklearn.cluster._kmeans"
    for name in [name for name in sys.modules if name.partition(".")[0] == "sklearn"]:
        assert not [key for key, value in vars(sys.modules[name]).items() if is_ours(value)], name


@pytest.mark.parametrize(
    ("package", "swaps"),
    [
        ("sklearn.cluster.tests", CLUSTERING),
        ("sklearn.mixture.tests", CLUSTERING),
        ("sklearn.metrics.cluster.tests", INDICES),
    ],
)
def test_every_module_that_reaches_us_is_run(package, swaps):
    modules = [module.name for module in pkgutil.iter_modules(import_module(package).__path__, f"{package}.")]
    reaching = {name: bool(names_in(SUITES.get(name) or collected(name, swaps))) for name in modules}
    assert reaching == {name: name in SUITES for name in modules}


def test_each_listed_failure_is_a_test_with_a_reason():
    names = [name for suite in SUITES.values() for name in names_in(suite)]
    page = (ROOT / "docs" / "scikit-learn.md").read_text("utf-8")
    for pattern, failure in FAILURES.items():
        assert any(re.fullmatch(pattern.partition(r"\[")[0], name) for name in names), pattern
        assert isinstance(failure, PrivateDetail | DocumentedDifference)
        assert isinstance(failure, PrivateDetail) or failure.words in page, pattern
