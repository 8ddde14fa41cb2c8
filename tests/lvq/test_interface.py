"""Labels, starts, stopping, batches, bad input, and being a good guest."""

import os
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastcluster_nb import LVQ, config_context
from tests import naive, naive_lvq
from tests.processes import run
from tests.samples import sample

METHODS = ["lvq1", "olvq1", "lvq2.1", "lvq3", "glvq"]
X, y = load_iris(return_X_y=True)
START = X[[0, 50, 100]], [0, 1, 2]


@parametrize_with_checks([LVQ(method) for method in METHODS])
def test_estimator_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "names",
    [
        np.array(["c", "a", "b"]),
        np.array([b"c", b"a", b"b"]),
        np.array([2**62, -7, 2**62 + 1]),
        np.array([3.0, 1.0, 2.0], np.float32),
        np.array([30, 10, 20], object),
        np.array(["2020-03", "2020-01", "2020-02"], "datetime64[M]"),
        pd.Series([(1, 2), (0, 5), (1, 1)]).to_numpy(),
    ],
)
def test_labels_of_any_type(names):
    numbered = LVQ(init=START, random_state=0).fit(X, y)
    named = LVQ(init=(START[0], names), random_state=0).fit(X, names[y])
    np.testing.assert_array_equal(named.classes_, np.sort(names), strict=True)
    np.testing.assert_array_equal(named.prototype_labels_, names, strict=True)
    np.testing.assert_array_equal(named.predict(X), names[numbered.predict(X)], strict=True)


def test_data_frames():
    model = LVQ(random_state=0).set_output(transform="pandas")
    frame = pd.DataFrame(X, columns=list("abcd"))
    distances = model.fit_transform(frame, pd.Series(list("xyz"), dtype="category")[y])
    assert (list(distances), list(model.classes_)) == (["lvq0", "lvq1", "lvq2"], list("xyz"))
    np.testing.assert_allclose(distances, naive.distances(X, model.prototypes_), rtol=1e-12)


@pytest.mark.parametrize("init", ["k-means", "random"])
def test_each_class_starts_among_its_own_rows(init):
    model = LVQ("lvq2.1", prototypes_per_class=[3, 1, 2], init=init, window=0, random_state=0).fit(
        X + 100 * y[:, None], y
    )
    assert model.prototype_labels_.tolist() == (model.prototypes_[:, 0] // 100).tolist() == [0, 0, 0, 1, 2, 2]
    assert np.allclose(model.prototypes_[3], X[y == 1].mean(axis=0) + 100) == (init == "k-means")


def test_tol_stops_at_the_same_epoch_in_any_units():
    fits = [LVQ(max_iter=500, tol=1e-4, random_state=0).fit(rows, y) for rows in (X, X * 1e-9, X * 1e9, X + 1e6)]
    (n_iter,) = {model.n_iter_ for model in fits}
    assert 1 < n_iter < LVQ(max_iter=500, random_state=0).fit(X, y).n_iter_ == 500


def test_a_tol_that_is_never_met_changes_nothing():
    fits = [LVQ(max_iter=300, tol=tol, random_state=0).fit(X, y) for tol in (0, 1e-300)]
    np.testing.assert_array_equal(fits[0].prototypes_, fits[1].prototypes_)


def test_only_shuffling_needs_a_seed():
    def fit(seed, shuffle):
        return LVQ(random_state=seed, shuffle=shuffle).fit(X, y).prototypes_.tolist()

    assert fit(0, False) == fit(1, False) != fit(0, True) == fit(0, True) != fit(1, True)


def test_the_same_bits_on_any_number_of_threads():
    rows, results = sample("blobs", 60_000, 7), set()
    for n_threads in (1, 2, 7):
        with config_context(n_threads=n_threads):
            model = LVQ(prototypes_per_class=30, max_iter=2, tol=1e-9, random_state=0).fit(rows, rows[:, 0] > 0)
        results.add(model.prototypes_.tobytes())
    assert len(results) == 1


def test_any_layout_works_and_inputs_are_left_alone():
    expected = LVQ(init=START, random_state=0).fit(X, y).prototypes_
    np.testing.assert_array_equal(START[0], X[[0, 50, 100]])
    for rows in (np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], X.copy()):
        rows.flags.writeable = False
        np.testing.assert_array_equal(LVQ(init=START, random_state=0).fit(rows, y).prototypes_, expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_batches_make_one_pass_at_a_steady_rate_and_survive_pickling(method, dtype):
    model, rows = LVQ(method, init=START, learning_rate=0.1, shuffle=False), X.astype(dtype)
    for batch in np.split(np.arange(150), [1, 40, 41, 120]):
        model = pickle.loads(pickle.dumps(model.partial_fit(rows[batch], y[batch], classes=[2, 1, 0])))
    expected = naive_lvq.lvq(method, rows, y, START, 0.1, falling=False).astype(dtype)
    np.testing.assert_allclose(model.prototypes_, expected, rtol=1e-12, strict=True)


@pytest.mark.parametrize("method", METHODS)
def test_a_class_gets_its_prototypes_as_its_rows_arrive(method):
    model = LVQ(method, prototypes_per_class=2, random_state=0).partial_fit(X[100:101], y[100:101], classes=[0, 1, 2])
    assert (model.classes_.tolist(), model.predict(X[:1]).tolist()) == ([0, 1, 2], [2])
    assert model.partial_fit(X, y).prototype_labels_.tolist() == [2, 0, 0, 1, 1, 2]
    assert model.score(X, y) > 0.85


def test_partial_fit_goes_on_from_a_fit_and_from_edits_but_fit_starts_again():
    model = LVQ("lvq1", learning_rate=0.1, shuffle=False).fit(X, y)
    fitted = model.prototypes_.copy()
    model.prototypes_ += 0.5
    expected = naive_lvq.lvq("lvq1", X, y, (fitted + 0.5, [0, 1, 2]), 0.1, falling=False)
    np.testing.assert_array_equal(model.partial_fit(X, y).prototypes_, expected)
    np.testing.assert_array_equal(model.fit(X, y).prototypes_, fitted)


def test_partial_fit_holds_to_its_classes():
    with pytest.raises(ValueError, match="classes must be passed"):
        LVQ().partial_fit(X, y)
    model = LVQ(random_state=0).partial_fit(X, y, classes=[0, 1, 2])
    with pytest.raises(ValueError, match="not the same"):
        model.partial_fit(X, y, classes=[0, 1, 2, 3])
    with pytest.raises(ValueError, match=r"not among the classes \[0 1 2\]: 3"):
        model.partial_fit(X, y + 1)


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "method": ["lvq2", None],
        "prototypes_per_class": [0, 1.5, None, "2", [1, 2], [1, 0, 1], [[1], [1, 2]], 51],
        "init": ["means", X[:3], (X[:3, :2], [0, 1, 2]), (X[:3], [0, 1]), (X[:3], [0, 1, 1]), (X[:4], [0, 1, 2, 3])],
        "learning_rate": [0, 1.5, np.nan, "fast", None],
        "max_iter": [0, 2.5],
        "tol": [-1, np.inf],
        "window": [-0.1, 2],
        "epsilon": [-0.1, 2],
        "steepness": [-1, np.inf],
        "shuffle": ["yes"],
        "verbose": [-1],
    }.items(),
)
def test_bad_parameters_are_named(name, values):
    for value in values:
        with pytest.raises(ValueError, match=name):
            LVQ(**{name: value}).fit(X, y)


@pytest.mark.parametrize(
    ("rows", "labels", "cause"),
    [
        (X * np.nan, y, "NaN"),
        (X * 1e150, y, "overflow"),
        (X.astype(np.float32) * 1e35, y, "overflow"),
        (X * 1e-200, y, "underflow"),
        (sparse.csr_array(X), y, "dense data is required"),
        (X, y[1:], "150 rows, but 149 labels"),
        (X, y / 2, "continuous"),
        (X, np.where(y, y, np.inf), "infinity"),
        (X, np.where(y, y, np.nan), "missing"),
        (X, np.array(["a", None, "b"])[y], "missing"),
        (X, pd.array(["a", None, "b"], "string")[y], "missing"),
        (X, np.c_[y, y], "1d array"),
    ],
)
def test_bad_input_names_its_cause(rows, labels, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        LVQ().fit(rows, labels)


def test_verbose_shows_the_epochs(capsys):
    LVQ(max_iter=7, verbose=1, random_state=0).fit(X, y)
    assert "7/7" in capsys.readouterr().err


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs signals")
def test_ctrl_c_stops_an_epoch_within_a_second():
    interrupt = """
    import os, signal, threading, time
    from fastcluster_nb import LVQ
    from tests.samples import sample
    X = sample("uniform", 200_000, 20)
    y = X[:, 0] > 0.5
    model = LVQ(init=(X[:20_000], y[:20_000]), random_state=0).partial_fit(X[:1], y[:1], classes=y)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.process_time()
    try:
        model.fit(X, y)
    except KeyboardInterrupt:
        print(time.process_time() - start < 1.3)
    """
    assert run(interrupt, path=sys.path) == "True"
