"""Each method against its naive form and against R, and what the defaults achieve."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import scale

from fastcluster_kernels.cpu.serial import lvq_rules
from fastcluster_nb import LVQ
from tests import naive, naive_lvq
from tests.reference import ANSWERS
from tests.samples import KINDS, col, sample

METHODS = ["lvq1", "olvq1", "lvq2.1", "lvq3", "glvq"]
every_method = pytest.mark.parametrize("method", METHODS)


def labelled(kind, n, d, dtype=np.float64):
    """Three classes in bands of the first feature, with a fifth of the labels at random."""
    X, rng = sample(kind, n, d, dtype), np.random.default_rng(1)
    y = np.argsort(np.argsort(X[:, 0], kind="stable")) * 3 // n
    y = np.where(rng.random(n) < 0.2, rng.integers(0, 3, n), y)
    y[:3] = 0, 1, 2
    return X, y


def assert_as_naive(method, X, y, k, **options):
    start = X[:k], y[:k]
    model = LVQ(method, init=start, learning_rate=0.1, max_iter=2, shuffle=False, **options).fit(X, y)
    expected = naive_lvq.lvq(method, X, y, start, 0.1, 2, **options).astype(X.dtype)
    if method == "glvq":  # The exponential may round differently.
        np.testing.assert_allclose(model.prototypes_, expected, rtol=max(1e-9, np.finfo(X.dtype).resolution))
    else:
        np.testing.assert_array_equal(model.prototypes_, expected, strict=True)
    np.testing.assert_array_equal(model.predict(X), y[naive.distances(X, model.prototypes_).argmin(axis=1)])


@every_method
@pytest.mark.parametrize("kind", KINDS)
def test_hard_data(method, kind):
    assert_as_naive(method, *labelled(kind, 150, 3), 40)


@every_method
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("d", "k"), [(1, 3), (2, 16), (7, 17), (33, 32), (130, 65)])
def test_shapes(method, d, k, dtype):
    assert_as_naive(method, *labelled("far", 120, d, dtype), k)


@pytest.mark.parametrize("method", ["lvq2.1", "lvq3", "glvq"])
@pytest.mark.parametrize(("window", "epsilon", "steepness"), [(0, 0, 0), (0.6, 0.5, 3), (1, 1, 2000)])
def test_the_parameters_of_the_rules(method, window, epsilon, steepness):
    assert_as_naive(method, *labelled("blobs", 100, 4), 9, window=window, epsilon=epsilon, steepness=steepness)


@every_method
def test_the_schedule_runs_on_across_kernel_calls(method, monkeypatch):
    monkeypatch.setattr(lvq_rules, "_VALUES_PER_CALL", 1000)
    assert_as_naive(method, *labelled("blobs", 100, 4), 9)


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize("name", ANSWERS["datasets"])
def test_r(name, method):
    data = ANSWERS["datasets"][name]
    X, y, rows, answer = np.array(data["X"]), np.array(data["y"]), data["lvq"]["start"], data["lvq"]["methods"][method]
    options = {"window": answer.get("win", 0), "epsilon": answer.get("epsilon", 0), "max_iter": data["lvq"]["epochs"]}
    model = LVQ(method, init=(X[rows], y[rows]), learning_rate=answer["alpha"], shuffle=False, **options).fit(X, y)
    np.testing.assert_allclose(model.prototypes_, answer["prototypes"], rtol=1e-13)


def test_a_tie_goes_to_the_lowest_index():
    start = col(*[9] * 20, 1, *[-1, 1] * 20) + 1.7e9
    model = LVQ("lvq1", init=(start, [0] * 61), learning_rate=0.5, max_iter=1).fit([[1.7e9]], [0])
    assert (model.prototypes_ - start).ravel().tolist() == [0] * 20 + [-0.5] + [0] * 40


def test_glvq_steps_down_the_gradient_of_its_loss():
    def loss(W):
        right, wrong = ((W - x) ** 2).sum(axis=1)
        return 1 / (1 + np.exp(-10 * (right - wrong) / (right + wrong)))

    x, start = np.array([0.3, 0.4]), np.array([[0.0, 0.0], [0.8, 0.5]])
    gradient = np.array([(loss(start + h) - loss(start - h)) / 2e-6 for h in 1e-6 * np.eye(4).reshape(4, 2, 2)])
    moved = LVQ(init=(start, [0, 1]), learning_rate=0.1).partial_fit([x], [0], classes=[0, 1]).prototypes_
    np.testing.assert_allclose((moved - start).ravel(), -0.1 * gradient * ((start - x) ** 2).sum() / 10, rtol=1e-6)


@every_method
@pytest.mark.parametrize(("load", "count"), [(load_iris, 1), (load_wine, 1), (load_digits, 3)])
def test_defaults_are_accurate_in_any_units(method, load, count):
    X, y = load(return_X_y=True)
    X, folds = scale(X) if load is load_wine else X, StratifiedKFold(3, shuffle=True, random_state=0)
    for unit, origin in [(1, 0), (1e-20, 0), (1e20, 0), (1, 1e9)]:
        model = LVQ(method, prototypes_per_class=count, random_state=0)
        assert cross_val_score(model, X * unit + origin, y, cv=folds).mean() > 0.9


@every_method
@pytest.mark.filterwarnings("error")
def test_long_training_at_the_automatic_rate_stays_accurate(method):
    X, y = load_digits(return_X_y=True)
    stream = LVQ(method, random_state=0)
    for _ in range(100):
        stream.partial_fit(X, y, classes=range(10))
    assert min(stream.score(X, y), LVQ(method, max_iter=200, random_state=0).fit(X, y).score(X, y)) > 0.9


@every_method
@pytest.mark.filterwarnings("error")
def test_defaults_hold_where_most_rows_are_misclassified(method):
    rng, y = np.random.default_rng(0), np.arange(6000) % 30
    X = rng.normal(size=(30, 6))[y] + 1.2 * rng.normal(size=(6000, 6))
    assert 0.25 < LVQ(method, random_state=0).fit(X, y).score(X, y) < 0.5


@every_method
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_random_labels_at_the_highest_rate_stay_finite(method, dtype):
    X, y = sample("huge", 300, 3, dtype), np.arange(300) % 10
    model = LVQ(method, learning_rate=1, window=1, max_iter=300, random_state=0).fit(X, y)
    assert np.isfinite(model.transform(X)).all()


def test_prototypes_that_are_pushed_out_give_a_warning():
    with pytest.warns(ConvergenceWarning, match="lower learning_rate"):
        LVQ("lvq1", learning_rate=0.5, random_state=0).fit(sample("uniform", 300, 3), np.arange(300) % 10)


@every_method
@pytest.mark.parametrize("value", [0, 7])
def test_equal_rows_leave_the_prototypes_on_them(method, value):
    model = LVQ(method, prototypes_per_class=2, random_state=0).fit(np.full((12, 2), value), np.arange(12) % 2)
    assert model.prototypes_.tolist() == [[value, value]] * 4


@every_method
@pytest.mark.parametrize("count", [1, 2])
def test_one_class(method, count):
    X = sample("uniform", 30, 2)
    model = LVQ(method, prototypes_per_class=count, random_state=0).fit(X, ["only"] * 30)
    assert set(model.predict(X)) == {"only"}
    assert np.abs(model.prototypes_ - 0.5).max() < 0.5
