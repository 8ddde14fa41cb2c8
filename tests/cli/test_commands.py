"""predict, score, bench and warmup, and the tutorial that uses them."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics

from fastcluster_nb import KMeans, KModes, save
from fastcluster_nb.cli import compiling, scoring
from tests.cli.outcomes import error, invoke, report, said
from tests.processes import ROOT


@pytest.fixture
def frame() -> pd.DataFrame:
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(90, 2)) * [1, 1000] + [5, 0], columns=["x", "y"])
    frame.to_csv("in.csv", index=False)
    return frame


def test_predict_scales_as_the_fit_did(frame: pd.DataFrame) -> None:
    report("kmeans in.csv -k 4 --standardize --save-model model -o out.csv")
    part = frame["x"] > 5.5  # Its own mean and spread would give other clusters.
    frame[part].assign(extra=1e9)[["y", "extra", "x"]].to_csv("next.csv", sep=";", decimal=",", index=False)
    found = report("predict model next.csv --decimal-comma -o next.parquet")
    assert found["left_out"] == {"extra": "not in the model"}
    assert pd.read_parquet("next.parquet")["cluster"].tolist() == pd.read_csv("out.csv")["cluster"][part].tolist()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("next.csv", "x,Y\n1,2\n", "needs the column 'y', which the file lacks. It has 'x', 'Y'"),
        ("next.csv", "x,y,y\n1,2,3\n", "2 columns called 'y'"),
        ("next.csv", "x,y\n1,two\n", "Row 1 of column 'y' holds 'two'"),
        ("next.jsonl", '{"x": 1, "y": [1, 2]}', "takes 2 features, but the file has 3"),
        ("model", "x,y\n1,2\n", "model"),
    ],
)
@pytest.mark.usefixtures("frame")
def test_predict_names_what_does_not_fit(name: str, text: str, message: str) -> None:
    report("kmeans in.csv --save-model model")
    Path(name).write_text(text)
    assert message in error(invoke(f"predict model {name}"))


@pytest.mark.parametrize("has_names", [True, False])
def test_predict_takes_a_model_from_python(frame: pd.DataFrame, has_names: bool) -> None:
    model = KMeans(3, random_state=0).fit(frame[["y", "x"]] if has_names else frame.to_numpy())
    save(model, "model")
    assert invoke("predict model in.csv -o out.csv").stderr == ""
    np.testing.assert_array_equal(pd.read_csv("out.csv")["cluster"], model.labels_)


def test_categories_of_a_model_from_python_keep_their_types() -> None:
    frame = pd.DataFrame({"floor": [1, 1, 7, 7], "drink": ["tea", "tea", "tea", "tea"]})
    frame.to_csv("in.csv", index=False)
    save(model := KModes(2).fit(frame), "model")
    report("predict model in.csv -o out.csv")
    np.testing.assert_array_equal(pd.read_csv("out.csv")["cluster"], model.labels_)


@pytest.mark.parametrize("recipe", [7, {}, {"columns": ["x", "y"], "scaling": {"mean": [0], "deviation": [1]}}])
def test_a_damaged_recipe_is_refused(frame: pd.DataFrame, recipe: object) -> None:
    recipe = recipe | {"keep_missing": False} if isinstance(recipe, dict) else recipe
    save(KMeans(2).fit(frame.to_numpy()), "model", {"command_line": recipe})
    assert "damaged" in error(invoke("predict model in.csv"))


def test_score_leaves_out_noise_and_rows_without_a_cluster(frame: pd.DataFrame) -> None:
    X, labels, truth = frame.to_numpy(), np.arange(90) % 4 - 1, np.arange(90) % 2
    frame.assign(cluster=7, cluster_2=labels, truth=truth).to_csv("in.csv", index=False)
    with Path("in.csv").open("a") as file:
        file.write("n/a,1,7,,0\n")
    found, kept = report("score in.csv --truth truth"), labels >= 0
    assert (found["labels"], found["columns"], found["noise"], found["skipped"]) == ("cluster_2", ["x", "y"], 23, 1)
    for name in ("silhouette", "davies_bouldin", "calinski_harabasz"):
        assert found[name] == pytest.approx(getattr(sklearn.metrics, f"{name}_score")(X[kept], labels[kept]))
    for name in ("rand", "adjusted_rand", "adjusted_mutual_info"):
        assert found[name] == pytest.approx(getattr(sklearn.metrics, f"{name}_score")(truth, labels))


def test_score_says_when_it_samples(frame: pd.DataFrame, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(scoring, "MAX_PAIRS", 900)
    monkeypatch.setattr(scoring, "LEAST_SAMPLE", 10)
    frame.assign(cluster=frame["y"] > 0).to_csv("in.csv", index=False)
    assert "on a sample of 10 rows" in report("score in.csv")["remarks"]["silhouette"]
    assert "pass --exact" in said(invoke("score in.csv"), "Dunn")
    assert report("score in.csv --exact")["dunn"] > 0


def test_score_of_labels_alone() -> None:
    Path("in.csv").write_text("ours,theirs,one\na,p,z\na,p,z\nb,q,z\n")
    assert said(invoke("score in.csv --labels ours --truth theirs"), "Adjusted Rand") == "1.000"
    assert "--labels" in error(invoke("score in.csv"))
    Path("in.csv").write_text("x,cluster\n1.5,0\n2.5,0\n3.5,-1\n")
    assert "but there are 1" in error(invoke("score in.csv"))


@pytest.mark.usefixtures("frame")
def test_bench() -> None:
    found = report("bench dbscan in.csv --standardize --eps 0.4 --rows 80 --repeat 1")
    assert (found["sample"], found["agreement"]) == (80, 1)
    assert found["speed_up"] == found["scikit_learn_seconds"] / found["fastcluster_nb_seconds"]
    assert (
        said(invoke("bench kmeans in.csv --metric cosine"), "scikit-learn") == "not timed: its KMeans has no --metric"
    )
    assert said(invoke("bench kmedoids in.csv"), "scikit-learn") == "not timed: it has no k-medoids"


def test_warmup(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(compiling, "SHAPES", [(60, 2, 3)])
    names = ["kmeans", "kprototypes", "lvq", "score"]
    assert [line.split()[0] for line in invoke(["warmup", *names]).stdout.splitlines()] == names


def test_the_tutorial_prints_what_it_shows() -> None:
    """Python blocks run. So does each command, and the lines of a text block after it are among those it printed."""
    printed, names = [], {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(block, names)
        for command in block.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(command)
            result = invoke(arguments)
            assert program == "fastcluster-nb"
            printed = [line.split() for line in (result.stdout + result.stderr).splitlines()]
        if language == "text":
            assert [line for line in block.splitlines() if line and line.split() not in printed] == []
        elif language == "sh":
            assert result.exit_code == 0 or result.stderr.strip() in (ROOT / "docs/tutorial.md").read_text("utf-8")
    assert Path("january.png").stat().st_size > 0
