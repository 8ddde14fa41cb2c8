"""The command of each estimator, and the options that are generated for it."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import fastcluster_nb
from fastcluster_kernels import get_config
from fastcluster_nb import selection
from fastcluster_nb.cli.algorithms import ALGORITHMS
from fastcluster_nb.cli.parameters import METHODS, parsed
from tests.cli.outcomes import error, invoke, misuse, report, said

OPTIONS = {
    "dbscan": "--eps 3 --min-samples 3",
    "hdbscan": "--min-cluster-size 10",
    "optics": "--cluster-method dbscan --eps 3",
    "mean-shift": "--bandwidth 5",
    "kmodes": "-k 3 --columns kind",
    "lvq": "--target kind",
}
PLACES = "name,lng,lat\na,170.0,60.0\nb,170.01,60.0\nc,170.03,60.0\n"  # 556 m and 1,112 m apart


@pytest.fixture
def blobs() -> pl.DataFrame:
    kind = np.arange(60) % 3
    x, y = (np.array([[0, 0], [20, 0], [0, 20]])[kind] + np.random.default_rng(0).normal(0, 0.5, (60, 2))).T
    frame = pl.DataFrame({"id": np.arange(60), "x": x, "y": y, "kind": np.array(["ash", "elm", "fir"])[kind]})
    frame.write_csv("in.csv")
    return frame


def test_every_estimator_has_a_command() -> None:
    exported = [getattr(fastcluster_nb, name) for name in fastcluster_nb.__all__]
    assert {each for each in exported if hasattr(each, "fit")} <= {each.estimator for each in ALGORITHMS.values()}


@pytest.mark.parametrize("name", ALGORITHMS)
def test_cluster_save_and_predict(name: str, blobs: pl.DataFrame) -> None:
    found = report(f"{name} in.csv {OPTIONS.get(name, '-k 3')} -o out.csv --save-model model.fcnb")
    written = pl.read_csv("out.csv")
    assert written.drop("cluster").equals(blobs)
    assert adjusted_rand_score(blobs["kind"], written["cluster"]) == 1
    assert [cluster["size"] for cluster in found["clusters"]] == [20, 20, 20]

    blobs.select("kind", "y", "x").reverse().write_parquet("next.parquet")
    result = invoke("predict model.fcnb next.parquet -o next.csv")
    if hasattr(ALGORITHMS[name].estimator, "predict"):
        assert said(result, "Clusters") == "3"
        assert pl.read_csv("next.csv")["cluster"].reverse().equals(written["cluster"])
    else:
        assert "cannot place new rows" in error(result)


def test_every_way_to_choose_k_is_offered() -> None:
    assert METHODS == selection.METHODS


def test_help_comes_from_the_estimator() -> None:
    text = " ".join(invoke("optics --help").stdout.split())
    assert "--xi NUMBER The share by which reachability must change" in text
    assert "--cluster-method xi|dbscan" in text
    assert "--predecessor-correction / --no-predecessor-correction" in text
    assert "--metric TEXT One of euclidean" in text  # by way of "As in `DBSCAN`"
    assert not [flag for flag in ("--leaf-size", "--verbose", "--memory", "-k,") if flag in text]


@pytest.mark.parametrize(
    ("name", "parameter", "text", "value"),
    [
        ("optics", "min_samples", "4", 4),
        ("optics", "min_samples", "0.1", 0.1),
        ("optics", "max_eps", "inf", np.inf),
        ("kmeans", "n_init", "auto", "auto"),
        ("kmeans", "n_init", "7", 7),
        ("minibatch-kmeans", "max_no_improvement", "none", None),
        ("kmedoids", "metric_params", '{"p": 3}', {"p": 3}),
    ],
)
def test_values_take_the_annotated_type(name: str, parameter: str, text: str, value: object) -> None:
    found = parsed(ALGORITHMS[name].estimator, parameter, text)
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("dbscan in.csv --eps wide", "'--eps': 'wide' is not a number"),
        ("dbscan in.csv --min-samples 0", "'--min-samples': it must be an integer of at least 1"),
        ("dbscan in.csv --metric haversine", "needs --eps, in metres"),
        ("dbscan in.csv -k 3", "No such option"),
        ("kmeans in.csv -k 0", "'-k'"),
        ("kmeans in.csv -k 5:2", "'-k'"),
        ("kmeans in.csv -k 3 --choose-by elbow", "a range"),
        ("lvq in.csv", "--target"),
        ("warmup kmean", "'kmean' is not one of kmeans"),
    ],
)
@pytest.mark.usefixtures("blobs")
def test_misuse(command: str, message: str) -> None:
    assert message in misuse(invoke(command))


@pytest.mark.parametrize(
    ("command", "method"),
    [
        ("kmeans", "silhouette"),
        ("kmeans --choose-by elbow", "elbow"),
        ("gaussian-mixture", "bic"),
        ("agglomerative --choose-by davies-bouldin", "davies_bouldin"),
        ("kprototypes", "elbow"),
    ],
)
@pytest.mark.usefixtures("blobs")
def test_a_range_chooses_k(command: str, method: str) -> None:
    found = report(f"{command} in.csv -k 2:6")
    assert (found["selection"]["best_k"], found["selection"]["method"], found["n_clusters"]) == (3, method, 3)
    assert [each["k"] for each in found["selection"]["scores"]] == [2, 3, 4, 5, 6]


@pytest.mark.usefixtures("blobs")
def test_a_threshold_takes_the_place_of_k() -> None:
    assert report("agglomerative in.csv --distance-threshold 10")["n_clusters"] == 3


def test_standardizing_keeps_the_summary_in_the_original_units() -> None:
    Path("in.csv").write_text("big,a,b,same\n100,0,0,.1\n900,0,0,.1\n200,1,1,.1\n1000,1,1,.1\n")
    found = report("kmeans in.csv -k 2 --standardize --n-init 10")
    means = sorted(list(cluster["means"].values()) for cluster in found["clusters"])
    np.testing.assert_allclose(means, [[500, 0, 0, 0.1], [600, 1, 1, 0.1]])
    assert found["inertia"] == pytest.approx(4 * 400**2 / np.var([100, 900, 200, 1000]))


@pytest.mark.parametrize(("metres", "labels"), [(550, [-1, -1, -1]), (560, [0, 0, -1]), (1120, [0, 0, 0])])
def test_haversine_takes_degrees_and_metres(metres: int, labels: list[int]) -> None:
    Path("in.csv").write_text(PLACES)
    options = f"--metric haversine --eps {metres} --min-samples 2 -o out.csv --save-model model"
    assert report(f"dbscan in.csv {options}")["noise"] == labels.count(-1)
    assert pl.read_csv("out.csv")["cluster"].to_list() == labels
    report("predict model in.csv -o again.csv")
    assert Path("again.csv").read_text() == Path("out.csv").read_text()


def test_haversine_names_what_is_no_place() -> None:
    Path("in.csv").write_text(PLACES.replace("lng,lat", "a,b"))
    command = "dbscan in.csv --metric haversine --eps 560 --min-samples 2"
    assert "Row 1 of column 'a' holds 170, which is no latitude" in error(invoke(command))
    assert report(f"{command} --columns b,a")["noise"] == 1
    assert "takes a latitude and a longitude" in error(invoke(f"{command} --columns b"))
    assert "--standardize would spoil" in error(invoke(f"{command} --standardize"))


def test_categories() -> None:
    Path("in.csv").write_text("name,drink,floor,age\na,tea,1,20\nb,tea,1,22\nc,it's,7,60\nd, it's,7,64\ne,,7,62\n")
    assert "Row 5 of column 'drink' is missing. Fill it in, or pass --keep-missing" in error(invoke("kmodes in.csv"))
    assert report("kmodes in.csv -k 2 --skip-missing")["left_out"] == {"name": "never repeats", "age": "never repeats"}
    found = report("kprototypes in.csv -k 2 --categorical floor --keep-missing")
    means = sorted(list(cluster["means"].values()) for cluster in found["clusters"])
    assert means == [["it's", "7", 62], ["tea", "1", 21]]


def test_lvq_writes_classes_and_does_not_learn_from_its_target() -> None:
    Path("in.csv").write_text("x,grade\n1.5,007\n2.5,007\n8.5,010\n9.5,010\n5.5,\n")
    assert "Row 5 of column 'grade' is missing" in error(invoke("lvq in.csv --target grade"))
    found = report("lvq in.csv --target grade --skip-missing -o out.csv")
    assert (found["columns"], found["accuracy"]) == (["x"], 1)
    assert Path("out.csv").read_text().split()[-3:] == ["8.5,010,010", "9.5,010,010", "5.5,,"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("kmeans -k 2:4", ["Number of clusters", "$x$"]),
        ("agglomerative -k 3", ["Height"]),
        ("optics", ["Reachability"]),
        ("kprototypes -k 3", ["Principal component"]),
        ("lvq --target kind", ["elm"]),
    ],
)
def test_plot(command: str, words: list[str], blobs: pl.DataFrame) -> None:
    blobs.rename({"x": "$x$"}).write_csv("in.csv")
    assert said(invoke(f"{command} in.csv --plot out.svg"), "Plot") == "out.svg"
    picture = Path("out.svg").read_text().replace("\\$", "$")
    assert all(word in picture for word in words)


@pytest.mark.usefixtures("blobs")
def test_backend_and_threads_reach_the_engine(monkeypatch: pytest.MonkeyPatch) -> None:
    seen, fit = [], fastcluster_nb.KMeans.fit
    monkeypatch.setattr(fastcluster_nb.KMeans, "fit", lambda *args: (seen.append(get_config()), fit(*args))[1])
    report("kmeans in.csv --backend cpu --threads 1")
    assert seen == [{"backend": "cpu", "n_threads": 1}]


@pytest.mark.usefixtures("blobs")
def test_a_gpu_is_used_or_refused_in_one_line() -> None:
    result = invoke("kmeans in.csv -k 3 --backend gpu")
    assert "backend='gpu' was asked for" in error(result) if result.exit_code else said(result, "Clusters") == "3"
