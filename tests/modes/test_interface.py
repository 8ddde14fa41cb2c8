"""Parameters, errors, and the conventions of scikit-learn and of kmodes."""

import doctest
from importlib import import_module
from inspect import signature

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastcluster_nb import KModes, KPrototypes
from tests.modes.naive import planted

ROWS = [["a", 1.0], ["a", 2.0], ["b", 9.0]]
ORDER = "the check shuffles the rows, and seeds and ties follow their order"


def cannot_apply(estimator):
    checks = {"check_sample_weight_equivalence_on_dense_data": ORDER}
    continuous = {"check_clustering": "no two of its values are equal, so as categories they have no clusters"}
    return checks | continuous if isinstance(estimator, KModes) else checks


@pytest.mark.filterwarnings("ignore:Every column holds numbers", "ignore:Number of distinct clusters")
@parametrize_with_checks([KModes(), KPrototypes(n_init=2)], expected_failed_checks=cannot_apply)
def test_estimator_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("module", ["kmodes", "kprototypes"])
def test_docstrings(module):
    failed, attempted = doctest.testmod(import_module(f"fastcluster_nb.modes.{module}"))
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize("ours", [KModes, KPrototypes])
def test_kmodes_arguments_fit_in_the_same_places(ours):
    theirs = getattr(pytest.importorskip(f"kmodes.{ours.__name__.lower()}"), ours.__name__)
    parameters = signature(theirs).parameters
    assert list(signature(ours).parameters)[: len(parameters)] == list(parameters)
    assert ours(2, *[parameter.default for parameter in parameters.values()][1:]).fit(ROWS).labels_.max() == 1


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_clusters": 0},
        {"max_iter": 0},
        {"n_init": 1.5},
        {"init": "k-means++"},
        {"init": 3},
        {"gamma": -1},
        {"gamma": np.inf},
        {"n_jobs": 0},
        {"verbose": -1},
        {"cat_dissim": max},
        {"num_dissim": max},
        {"categorical": [2]},
        {"categorical": "name"},
        {"categorical": [True]},
        {"categorical": 0.5},
    ],
    ids=str,
)
def test_bad_parameters(parameters):
    with pytest.raises(ValueError, match=f"'{next(iter(parameters))}' parameter"):
        KPrototypes(**{"n_clusters": 2} | parameters).fit(ROWS)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (ROWS[:1], {}, "n_samples=1 should be >= n_clusters=2"),
        ("ab", {}, "Expected 2D array"),
        (["a", "b"], {}, "Expected 2D array"),
        ([["a", 1], ["b"]], {}, "differ in length"),
        (pd.DataFrame({"a": []}), {}, "at least one row"),
        (pl.DataFrame({"a": [[1], [2]]}), {}, "'a' is nested"),
        (sparse.eye_array(3), {}, "sparse"),
        ([[{}, 1], [{}, 2]], {}, "hashable"),
        ([*ROWS, ["a", None]], {}, "Column 1 of X contains NaN"),
        (pd.DataFrame({"a": ["x", "y"], "b": pd.array([1, None])}), {}, "Column 1 of X contains NaN"),
        ([*ROWS, ["a", np.inf]], {}, "infinity"),
        ([*ROWS, ["a", 1e300]], {}, "overflow"),
        (ROWS, {"categorical": 1}, "Column 0 of X is not among `categorical`"),
        (ROWS, {"sample_weight": [1, -1, 1]}, "negative"),
        (ROWS, {"sample_weight": [0, 0, 0]}, "all zero"),
        (ROWS, {"sample_weight": [1, 1]}, "one weight per row"),
        (ROWS, {"sample_weight": 1e-290}, "underflow"),
    ],
)
def test_bad_input(X, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        KPrototypes(2).fit(X, **options)


@pytest.mark.parametrize(("init", "message"), [(ROWS, r"shape \(3, 2\)"), ([["a", 1], ["b", np.inf]], "infinity")])
def test_bad_starts(init, message):
    with pytest.raises(ValueError, match=message):
        KPrototypes(2, init=init).fit(ROWS)


@pytest.mark.parametrize(
    "init", [[["b", 9], ["a", 0]], pd.DataFrame([["b", 9], ["?", 0]]), [np.array([9, 0]), np.array(["b", "a"])]]
)
def test_ways_to_give_a_start(init):
    assert KPrototypes(2, init=init).fit(ROWS).cluster_centroids_.tolist() == [[9, "b"], [1.5, "a"]]


def test_prediction_checks_its_columns():
    X = pd.DataFrame(ROWS, columns=["kind", "size"])
    model = KPrototypes(2).fit(X)
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[["size", "kind"]])
    with pytest.raises(ValueError, match=r"the fit took columns \[0\]"):
        model.predict(X, categorical="size")


def test_a_failed_fit_leaves_no_model():
    model = KPrototypes(2).fit(ROWS)
    with pytest.raises(ValueError, match="NaN"):
        model.fit([[np.nan, "a", "b"], [1, "a", "b"]])
    with pytest.raises(NotFittedError):
        model.predict(ROWS)


def test_numbers_alone_draw_a_warning():
    with pytest.warns(UserWarning, match="pass `categorical`"):
        assert KPrototypes(2).fit([[0.0], [1.0], [9.0]]).cost_ == 0.5


def test_gamma_decides_between_numbers_and_categories():
    X = [["a", 0], ["b", 0], ["a", 3], ["b", 3]]
    by_number, by_category = (KPrototypes(2, gamma=gamma, random_state=0).fit_predict(X) for gamma in (0, 100))
    assert by_number[0] == by_number[1] != by_number[2]
    assert by_category[0] == by_category[2] != by_category[1]


@pytest.mark.parametrize("init", ["huang", "RANDOM"])
def test_more_starts_keep_the_best(init):
    X, random = planted(300, [4] * 8), np.random.RandomState(0)
    costs = [KModes(init=init, n_init=1, random_state=random).fit(X).cost_ for _ in range(6)]
    assert KModes(init=init, n_init=6, random_state=0).fit(X).cost_ == min(costs) < max(costs)


def test_the_progress_bar(capsys):
    KModes(2).fit(ROWS)
    assert capsys.readouterr().err == ""
    KModes(2, verbose=1).fit(ROWS)
    assert "KModes: iterating" in capsys.readouterr().err


def test_polars_nanoseconds_are_kept():
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({"t": polars.Series([1, 1, 2, 2]).cast(polars.Datetime("ns"))})
    assert KModes(2).fit(frame).predict(frame).tolist() == [0, 0, 1, 1]
