"""The same values give the same clusters, whatever holds them."""

import pickle
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from fastcluster_nb import KModes, KPrototypes
from tests.modes.naive import planted

CODES = planted(700, [3, 5, 400, 4])
WORDS = np.char.add("word ", CODES.astype(str))
GAPS = CODES[1] == CODES


def with_gaps(values, *fillers):
    """One value of each column is missing, spelt in each of these ways in turn."""
    table = values.astype(object)
    table[GAPS] = np.resize(np.array(fillers, object), GAPS.sum())
    return table


def polars_of(table):
    return pl.DataFrame(table.tolist(), schema=list("abcd"), orient="row")


DAYS = np.array([date(2020, 1, 1) + timedelta(day) for day in range(400)])[CODES]
CONTAINERS = {
    "int16": lambda: CODES.astype(np.int16),
    "huge integers": lambda: CODES.astype(np.uint64) + 2**63,
    "big-endian": lambda: CODES.astype(">i4"),
    "fortran": lambda: np.asfortranarray(CODES),
    "reversed strides": lambda: CODES[::-1, ::-1].copy()[::-1, ::-1],
    "strided and read-only": lambda: np.broadcast_to(np.repeat(CODES, 2, axis=1)[:, ::2], CODES.shape),
    "signed zeros": lambda: np.where(CODES == 0, np.resize([0.0, -0.0, 0.0], CODES.shape), CODES),
    "signed NaNs": lambda: with_gaps(CODES, np.nan, -np.nan).astype(np.float32),
    "masked": lambda: np.ma.MaskedArray(CODES, GAPS),
    "unicode": lambda: WORDS,
    "bytes": lambda: WORDS.astype("S9"),
    "variable strings": lambda: WORDS.astype(np.dtypes.StringDType()),
    "times": lambda: with_gaps(CODES, None).astype("M8[ns]"),
    "objects": lambda: with_gaps(WORDS, None, np.nan, float("nan"), pd.NA, pd.NaT, np.datetime64("NaT")),
    "list of integers": lambda: CODES.tolist(),
    "list of mixed types": lambda: np.where(CODES % 2, (CODES - 1).astype(str).astype(object), CODES).tolist(),
    "pandas integers": lambda: pd.DataFrame(CODES),
    "pandas nullable": lambda: pd.DataFrame(with_gaps(CODES + 2**60, None), dtype="Int64"),
    "pandas strings": lambda: pd.DataFrame(with_gaps(WORDS, None), dtype="string"),
    "pandas objects as strings": lambda: pd.DataFrame(with_gaps(WORDS, None), dtype="string[python]"),
    "pandas categories": lambda: pd.DataFrame(with_gaps(WORDS, None)).astype("category"),
    "pandas times": lambda: pd.DataFrame(with_gaps(CODES, None).astype("M8[ns]")),
    "pandas assorted": lambda: pd.DataFrame(with_gaps(CODES, np.nan)).astype({0: "Float64", 1: "f4", 2: "M8[ns]"}),
    "polars integers": lambda: polars_of(CODES),
    "polars nullable": lambda: polars_of(with_gaps(CODES + 2**60, None)),
    "polars floats": lambda: polars_of(with_gaps(CODES * 1.0, None, np.nan)),
    "polars strings": lambda: polars_of(with_gaps(WORDS, None)),
    "polars categories": lambda: polars_of(with_gaps(WORDS, None)).cast(pl.Categorical),
    "polars dates": lambda: polars_of(with_gaps(DAYS, None)),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers(container):
    X, expected = CONTAINERS[container](), KModes(6).fit(CODES)
    model = KModes(6).fit(X)
    pickled = pickle.dumps(model)
    assert model.cost_ == expected.cost_
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(pickle.loads(pickled).predict(X), expected.labels_)
    assert_array_equal(model.predict(X[40:90]), expected.labels_[40:90])
    assert not any(name in pickled for name in (b"pandas", b"polars", b"fastcluster_kernels"))


@pytest.mark.parametrize("X", [CODES.astype(np.int16), CODES / 2, WORDS, WORDS.astype(object)], ids=lambda X: X.dtype)
def test_centres_are_the_users_values(X):
    modes, centres = KModes(6).fit(CODES).cluster_centers_, KModes(6).fit(X).cluster_centroids_
    rows = (CODES[:, None] == modes).argmax(axis=0)
    assert_array_equal(centres, X[rows, np.arange(4)], strict=True)


def test_many_distinct_objects_with_equal_hashes_and_gaps():
    ids = list(range(-2, 40_000))  # −1 and −2 have one hash.
    column = [*ids, -1, -1, -1, -2, None, float("nan"), pd.NA, float("nan"), None]
    model = KModes(3).fit(np.array(column, object)[:, None])
    assert model.cluster_centers_.ravel().tolist() == [None, -1, -2]
    assert model.cost_ == 40_000


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_of_strings_that_rarely_repeat(frame):
    X = frame({"id": [*map(str, range(140_000)), "7", None, None, None]})
    model = KModes(2).fit(X)
    assert (model.cluster_centers_[1, 0], model.cost_) == ("7", 139_999)
    assert pd.isna(model.cluster_centers_[0, 0])


def test_a_lone_categorical_of_huge_integers():
    X = pd.DataFrame({"id": pd.Categorical([2**60, 2**60, 2**60 + 1, 2**60 + 1, None])})
    assert KModes(2).fit(X).cluster_centers_.tolist() == [[2**60], [2**60 + 1]]


def test_polars_hashes_that_collide(monkeypatch):
    monkeypatch.setattr(pl.Series, "hash", lambda series: pl.Series(np.zeros(len(series), np.uint64)))
    assert_array_equal(KModes(6).fit_predict(polars_of(with_gaps(WORDS, None))), KModes(6).fit_predict(CODES))


def test_an_unseen_value_matches_nothing():
    model = KModes(2).fit([["a", "x", None]] * 3 + [["b", "y", "q"]] * 2)
    assert model.predict([["new", "y", "new"], ["new", "new", "new"], ["b", "new", np.nan]]).tolist() == [1, 0, 0]
    assert model.score([["new", "new", "new"], ["a", "x", pd.NA]]) == -3


def test_prediction_from_another_container():
    model = KModes(6).fit(pd.DataFrame(with_gaps(WORDS, np.nan), columns=list("abcd")).astype("category"))
    assert_array_equal(model.predict(polars_of(with_gaps(WORDS, None))), model.labels_)
    assert_array_equal(KModes(6).fit(CODES).predict(CODES.astype(np.float32)), model.labels_)


SHOP = {
    "price": [1.0, 2.0, 3.0, 50.0, 51.0, 52.0],
    "drink": ["tea", "tea", None, "wine", None, None],
    "cups": [1, 1, 1, 4, 5, 6],
    "hot": [True, True, True, False, False, True],
}
SHOP_CENTRES = [[2.0, "tea", 1.0, True], [51.0, None, 5.0, False]]


def centres_of(model):
    return sorted([None if pd.isna(value) else value for value in row] for row in model.cluster_centers_)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, lambda table: list(zip(*table.values(), strict=True))])
def test_categorical_columns_are_found(frame):
    model = KPrototypes(2, random_state=0).fit(frame(SHOP))
    assert model.categorical_.tolist() == [1, 3]
    assert centres_of(model) == SHOP_CENTRES
    assert model.gamma_ == pytest.approx((np.std(SHOP["price"]) + np.std(SHOP["cups"])) / 4)
    assert_array_equal(model.predict(frame(SHOP)), model.labels_)


def test_a_categorical_of_integers_is_not_numeric():
    assert KPrototypes(2).fit(pd.DataFrame(SHOP).astype({"cups": "category"})).categorical_.tolist() == [1, 2, 3]


@pytest.mark.parametrize("columns", [[1, 3], (-1, 1), ["drink", "hot"], [False, True, False, True], np.array([1, 3])])
def test_ways_to_name_categorical_columns(columns):
    X = pd.DataFrame(SHOP)
    model = KPrototypes(2, random_state=0, categorical=columns).fit(X)
    assert centres_of(model) == SHOP_CENTRES
    assert_array_equal(KPrototypes(2, random_state=0).fit_predict(X, categorical=columns), model.labels_)
    assert_array_equal(model.predict(X, categorical=columns), model.labels_)


def test_numbers_written_as_strings():
    X = np.array([["1", "a"], ["2", "a"], ["9", "b"]])
    assert centres_of(KPrototypes(2, random_state=0).fit(X, categorical=1)) == [[1.5, "a"], [9.0, "b"]]


@pytest.mark.parametrize(("category", "dtype"), [(7, np.float64), (2**60 + 1, object)])
def test_integer_input_keeps_its_means_and_its_categories(category, dtype):
    centres = KPrototypes(1, categorical=1).fit(np.array([[1, category], [2, category]])).cluster_centers_
    assert (centres.tolist(), centres.dtype) == ([[1.5, category]], dtype)
