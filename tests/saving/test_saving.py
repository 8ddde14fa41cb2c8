import datetime
import io
import json
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import cluster
from sklearn.base import BaseEstimator

import fastcluster_nb as nb
from fastcluster_nb.saving import load_with_metadata
from tests.saving.fitted import CLASSES, FITS, NEW, X, answers


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.model"


def reloaded(model, path):
    nb.save(model, path)
    return nb.load(path)


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, BaseEstimator | np.random.RandomState):
        assert_same(found.__getstate__(), expected.__getstate__())
    elif isinstance(expected, dict):
        assert_same(sorted(found.items()), sorted(expected.items()))
    elif isinstance(expected, tuple | list):
        for ours, theirs in zip(found, expected, strict=True):
            assert_same(ours, theirs)
    else:
        assert getattr(found, "dtype", None) == getattr(expected, "dtype", None)
        np.testing.assert_equal(*(each.toarray() if sparse.issparse(each) else each for each in (found, expected)))


def test_every_estimator_has_a_case():
    assert set(FITS) == {name for name in nb.__all__ if isinstance(getattr(nb, name), type)}


@pytest.mark.parametrize("name", FITS)
def test_a_model_comes_back_whole(name, path):
    model = FITS[name]()
    assert_same(reloaded(model, path), model)
    assert_same(reloaded(type(model)(), path), type(model)())


@pytest.mark.parametrize("name", FITS)
def test_files_of_version_1_still_open(name):
    model, recorded = load_with_metadata(Path(__file__).with_name("version1") / f"{name}.model")
    assert answers(model) == recorded["answers"]
    assert {key for key in recorded["attributes"] if key[0] != "_"} <= set(vars(model))


@pytest.mark.parametrize("name", ["MiniBatchKMeans", "LVQ", "Birch"])
def test_learning_goes_on_as_if_never_saved(name, path):
    model = FITS[name]()
    assert_same(reloaded(model, path).partial_fit(X[::-1], CLASSES[::-1]), model.partial_fit(X[::-1], CLASSES[::-1]))


def test_sparse_rows_frames_and_precomputed_distances(path):
    frame, D = pd.DataFrame(X, columns=["a", "b"]), np.abs(X[:, :1] - X[:, 0])
    for model, data in [
        (nb.DBSCAN(1.5), sparse.csr_array(X)),
        (nb.DBSCAN(1e-9), X),
        (nb.HDBSCAN(metric="cosine"), sparse.csr_matrix(X)),
        (nb.HDBSCAN(metric="precomputed"), D),
        (nb.KMedoids(2, metric="precomputed", random_state=np.random.RandomState(np.random.Philox(0))), D),
        (nb.KMedoids(2, metric="mahalanobis", random_state=np.int64(0)), frame),
        (nb.KMeans(2, random_state=0).set_output(transform="pandas"), frame),
    ]:
        assert_same(reloaded(model.fit(data), path), model)


def test_categories_of_many_types(path):
    day = datetime.datetime(2020, 1, 2, 3, tzinfo=datetime.UTC)
    values = [b"\xff", Decimal("1.10"), day, day.date(), day - day, float("inf"), 2**70, (1, "a"), "\ud800", True]
    values += [
        pd.Interval(0, 1.5),
        pd.Timestamp("2020-01-01 00:00:00.000000001"),
        pd.Period("2020-03"),
        pd.Timedelta(7),
    ]
    table = np.fromiter(values, object).reshape(-1, 1)
    model = nb.KModes(len(values)).fit(table)
    loaded = reloaded(model, path)
    assert_same(loaded.cluster_centers_.tolist(), model.cluster_centers_.tolist())
    assert loaded.predict(table).tolist() == model.labels_.tolist()


def test_what_cannot_be_saved_is_named_and_destroys_nothing(path):
    path.write_text("kept")
    for model, message in [(nb.DBSCAN(metric=max), "'metric'"), (cluster.KMeans(), "sklearn.KMeans")]:
        with pytest.raises(ValueError, match=message):
            nb.save(model, path)
    assert [(each.name, each.read_text()) for each in path.parent.iterdir()] == [(path.name, "kept")]


def edited(path, edit):
    """A copy of an archive after `edit(members)`."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    edit(members)
    with zipfile.ZipFile(path.with_name("edited"), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path.with_name("edited")


def as_npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize("name", FITS)
def test_no_wrong_array_reaches_a_kernel(name, path):
    """Each array in turn is cut short, flattened, or put out of range. The model is refused, or it is still usable."""
    nb.save(FITS[name](), path)
    with np.load(path) as arrays:
        originals = {f"{key}.npy": arrays[key] for key in arrays.files if key != "model.json"}
    n_refused = 0
    for key, array in originals.items():
        shifted = [array + 1000, array - 1000] if array.dtype.kind == "i" else []
        for wrong in [np.atleast_1d(array)[:-1], array.reshape(-1, 1), *shifted]:
            try:
                model = nb.load(
                    edited(path, lambda members, key=key, wrong=wrong: members.update({key: as_npy(wrong)}))
                )
                assert len(answers(model)) in (len(NEW), len(X))
                if hasattr(model, "partial_fit"):
                    model.partial_fit(X, CLASSES)
            except ValueError:
                n_refused += 1
    assert n_refused >= 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(version=2), "version 2.*upgrade"),
        (lambda header: header["model"].update({"class": "set_config"}), "not an estimator"),
        (lambda header: header["model"]["state"].update(predict=1), "not a fitted attribute"),
        (lambda header: header["model"]["state"].pop("cluster_centers_"), "cluster_centers_ is missing"),
        (lambda header: header["model"]["state"].update(inertia_={"os.getcwd": []}), "damaged"),
    ],
)
def test_a_wrong_header(change, message, path):
    def edit(members):
        change(header := json.loads(members["model.json"]))
        members["model.json"] = json.dumps(header)

    nb.save(FITS["KMeans"](), path)
    with pytest.raises(ValueError, match=message):
        nb.load(edited(path, edit))


def test_pickles_and_damage_are_refused(path):
    nb.save(model := FITS["KMeans"](), path)
    with pytest.raises(ValueError, match="allow_pickle"):
        nb.load(edited(path, lambda members: members.update({"0.npy": as_npy(np.array([None]))})))
    whole, centres = path.read_bytes(), model.cluster_centers_
    for content in (b"", whole[: len(whole) // 2], whole.replace(centres.tobytes(), (centres + 1).tobytes())):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            nb.load(path)
