"""A file that is read in parts gives what it gives whole."""

import errno
import io
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fastcluster_nb import KMeans
from fastcluster_nb.cli import pictures
from fastcluster_nb.saving import load_with_metadata
from tests.cli.outcomes import assert_alike, error, invoke, report

Begin = Callable[[], None]


def contents(path: str) -> object:
    if path.endswith(".parquet"):
        frame = pl.read_parquet(path)
        return frame.schema, frame.rows()
    return Path(path).read_bytes()


def same_in_parts(command: str, output: str, in_parts: Begin) -> dict:
    expected, written = report(f"{command} -o {output}"), contents(output)
    Path(output).unlink()
    in_parts()
    assert_alike(report(f"{command} -o {output}"), expected)
    assert contents(output) == written
    return expected


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("kmeans -k 3", "out.parquet"),
        ("kmeans -k 3 --exclude x", "out.jsonl"),
        ("kmeans -k 2:4", "out.csv"),
        ("kmeans -k 2:4 --choose-by davies-bouldin", "out.csv"),
        ("minibatch-kmeans -k 2:4 --choose-by elbow", "out.csv"),
        ("gaussian-mixture -k 2:4 --columns v,y", "out.tsv"),
        ("birch -k 2:4 --threshold 2", "out.csv"),
        ("kmodes -k 2:4 --columns kind,soil", "out.csv"),
        ("kprototypes -k 3 --n-init 1", "out.csv"),
        ("dbscan --eps 2", "out.csv"),
        ("lvq --target kind", "out.csv"),
    ],
)
@pytest.mark.usefixtures("trees")
def test_parquet(command: str, output: str, in_parts: Begin) -> None:
    found = same_in_parts(f"{command} in.parquet", output, in_parts)
    assert found["left_out"]["row"] in ("numbers the rows", "not asked for")


@pytest.mark.usefixtures("trees")
def test_the_saved_model_is_the_same(in_parts: Begin) -> None:
    report(f"{(command := 'kmeans in.parquet -k 3 --standardize --save-model')} whole")
    in_parts()
    report(f"{command} parts")
    (whole, recipe), (parts, other_recipe) = map(load_with_metadata, ("whole", "parts"))
    assert_alike(other_recipe, recipe)
    np.testing.assert_allclose(parts.cluster_centers_, whole.cluster_centers_, atol=1e-9)
    np.testing.assert_array_equal(parts.labels_, whole.labels_)


@pytest.mark.parametrize(
    "fit", ["kmeans -k 3 --standardize", "kprototypes -k 3 --n-init 1", "lvq --target kind", "dbscan --eps 2"]
)
@pytest.mark.usefixtures("trees")
def test_predict(fit: str, in_parts: Begin) -> None:
    report(f"{fit} in.parquet --save-model model")
    assert same_in_parts("predict model in.parquet", "out.csv", in_parts)["n_clusters"] == 3


@pytest.mark.parametrize(
    ("dtype", "order", "options", "output"),
    [
        ("f4", "C", "", "out.npy"),
        ("f4", "C", "--standardize", "out.parquet"),
        (">f4", "F", "--exclude column2", "out.npy"),
        ("i2", "C", "", "out.csv"),
    ],
)
def test_npy(dtype: str, order: str, options: str, output: str, trees: pl.DataFrame, in_parts: Begin) -> None:
    np.save("in.npy", np.c_[trees["y"], np.stack(trees["v"])].astype(dtype, order=order))
    same_in_parts(f"kmeans in.npy -k 3 {options}", output, in_parts)
    assert sorted(path.name for path in Path().iterdir()) == ["in.npy", "in.parquet", output]


@pytest.mark.parametrize("output", ["out.npy", "out.csv"])
def test_whole_parts_are_skipped(output: str, trees: pl.DataFrame, in_parts: Begin) -> None:
    row = pl.int_range(900)
    trees.select("x", y=pl.when(row >= 400).then("y"), v=pl.when(row % 7 > 0).then("v")).write_parquet("in.parquet")
    found = same_in_parts("kmeans in.parquet -k 3 --skip-missing --standardize", output, in_parts)
    assert (found["columns"], found["skipped"]) == (["x", "y", "v"], 471)


def test_a_column_is_judged_by_all_its_parts(in_parts: Begin) -> None:
    row = np.arange(1500)
    columns = {
        "id": row * 3,
        "user_id": row % 1499,
        "steps": np.where(row < 1499, row, 5000),
        "count": row[::-1],
        "blank": np.full(1500, np.nan),
        "words": np.where(row < 600, row.astype(str), "many"),
        "code": np.char.add("c", row.astype(str)),
        "twin": np.char.add("c", (row % 1499).astype(str)),
    }
    pl.DataFrame(columns).write_parquet("in.parquet", row_group_size=100)
    found = same_in_parts("kprototypes in.parquet -k 2 --n-init 1", "out.csv", in_parts)
    assert found["columns"] == ["user_id", "steps", "words", "twin"]


@pytest.mark.parametrize(
    ("column", "value", "command", "message"),
    [
        ("y", None, "kmeans", "Row 778 of column 'y' is missing"),
        ("y", np.inf, "kmeans --skip-missing", "Row 778 of column 'y' holds 'inf'"),
        ("v", [1.0], "kmeans", "Row 778 of column 'v' holds 1 numbers, but most hold 2"),
        ("v", [1.0, None], "kmeans", "Row 778 of column 'v' is missing"),
        ("soil", " ", "kmodes --columns soil", "Row 778 of column 'soil' is missing"),
        ("y", 91.0, "dbscan --metric haversine --eps 9 --columns x,y", "Row 778 of column 'y' holds 91, which is no"),
    ],
)
def test_errors_give_the_true_row(
    column: str, value: object, command: str, message: str, trees: pl.DataFrame, in_parts: Begin
) -> None:
    changed = pl.when(pl.int_range(900) == 777).then(pl.lit(value)).otherwise(column).alias(column)
    trees.with_columns(changed, x=pl.col("x") - 1e6).write_parquet("in.parquet", row_group_size=200)
    in_parts()
    assert message in error(invoke(f"{command} in.parquet -o out.csv"))
    assert [path.name for path in Path().iterdir()] == ["in.parquet"]


def test_numbers_as_text(in_parts: Begin) -> None:
    pl.DataFrame({"x": ["1,5", "2,5", "1.001,5"] * 500}).write_parquet("in.parquet")
    found = same_in_parts("kmeans in.parquet -k 2 --thousands .", "out.parquet", in_parts)
    assert sorted(cluster["means"]["x"] for cluster in found["clusters"]) == [2, 1001.5]


@pytest.mark.usefixtures("trees")
def test_the_fit_gets_rows_on_disk(in_parts: Begin, monkeypatch: pytest.MonkeyPatch) -> None:
    seen, fit = [], KMeans.fit
    monkeypatch.setattr(KMeans, "fit", lambda model, X, y: (seen.append(X), fit(model, X))[1])
    np.save("in.npy", np.random.default_rng(0).random((900, 4)))
    in_parts()
    for command in ("in.npy", "in.npy --standardize", "in.parquet"):
        report(f"kmeans {command} -k 2")
    assert [Path(X.filename).name if X.filename else None for X in seen] == ["in.npy", None, None]


@pytest.mark.usefixtures("trees")
def test_no_room_for_the_copy(in_parts: Begin, monkeypatch: pytest.MonkeyPatch) -> None:
    class Full(io.BytesIO):
        def write(self, _: object) -> int:
            raise OSError(errno.ENOSPC, "No space left on device")

    in_parts()
    monkeypatch.setenv("TMPDIR", "absent")
    assert "copy of the columns in absent: No such file or directory. Set TMPDIR" in error(invoke("kmeans in.parquet"))
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Full())
    assert "No space left on device. Set TMPDIR" in error(invoke("kmeans in.parquet -o out.csv"))
    assert [path.name for path in Path().iterdir()] == ["in.parquet"]


@pytest.mark.usefixtures("trees")
def test_a_plot_says_that_it_is_a_sample(in_parts: Begin, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(pictures, "VALUES_DRAWN", 2000)
    in_parts()
    report("kmeans in.parquet -k 3 --plot out.svg")
    assert "A sample of 500 of the 900 rows" in Path("out.svg").read_text()


@pytest.mark.usefixtures("trees")
def test_score_and_output_over_the_input(in_parts: Begin) -> None:
    report("kmeans in.parquet -k 3 -o out.parquet")
    expected = report("score out.parquet --truth kind")
    in_parts()
    report("kmeans in.parquet -k 3 -o in.parquet")
    assert_alike(report("score in.parquet --truth kind"), expected)
