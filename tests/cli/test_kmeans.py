"""The command from file to file. Every small table has rows 1 and 2 in one cluster, 3 and 4 in the other."""

import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import Result

from fastcluster_nb.cli import choosing, features, reading
from fastcluster_nb.cli.options import Source
from tests.cli.outcomes import error, said

Run = Callable[..., Result]

CLEAN = "id,name,x,y\n007,ash,1.50,2\n008,elm,2.50,4\n009,fir,11.50,20\n010,oak,12.50,22\n"
POINTS = [[1.5, 2], [2.5, 4], [11.5, 20], [12.5, 22]]


def test_summary(kmeans: Run) -> None:
    result = kmeans(text=CLEAN)
    assert said(result, "Rows") == "4"
    assert said(result, "Columns") == "x, y"
    assert said(result, "Left out") == "id (numbers the rows); name (text)"
    assert said(result, "Inertia") == "5.000"
    assert said(result, "Size") == "2 2"
    means = set(zip(said(result, "x").split(), said(result, "y").split(), strict=True))
    assert means == {("2.000", "3.000"), ("12.00", "21.00")}
    assert result.stderr == ""


def test_summary_of_wide_data_and_many_clusters(kmeans: Run) -> None:
    np.save("in.npy", np.random.default_rng(0).normal(size=(60, 100)))
    text = kmeans("-k", "30", source="in.npy").stdout
    assert "column20 and 80 more" in " ".join(text.split())
    assert "first 20 columns in the 16 largest clusters" in text
    assert "…" not in text
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n"),
        "\n,,,\n" + CLEAN + ",,,\n",
        CLEAN.partition("\n")[2],
        CLEAN.replace("007", "#007").replace("008", "#008").replace("009", "#009"),
        CLEAN.replace("name", '"two\nlines"').replace("ash", '"a, ""b""\nc"'),
    ],
)
def test_other_spellings_give_the_clean_result(kmeans: Run, text: str) -> None:
    result = kmeans(text=text)
    assert said(result, "Rows").split()[0] == "4"
    assert said(result, "Inertia") == "5.000"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Trees\n\n" + CLEAN, [], "Line 1 of in.csv, 'Trees', looks like a title"),
        ("Trees,,,\n" + CLEAN, [], "looks like a title"),
        (CLEAN.replace("x,y", "2023,2024"), [], "--header or --no-header"),
        (CLEAN.replace("2.50,4", "2.50"), [], "line 3 has fewer fields"),
        (CLEAN.replace("2.50,4", "2.50,4,5"), [], "line 3 has more fields"),
        (CLEAN.replace("elm", '"elm'), [], "line 3 has a quote"),
        (CLEAN.replace("elm", "élm").encode("latin-1"), [], "not UTF-8"),
        (CLEAN.replace(",2.50", ","), [], "Row 2 of column 'x' is missing"),
        (CLEAN.replace(",2.50", ",n/a"), [], "Row 2 of column 'x' is missing ('n/a')"),
        (CLEAN.replace(",20", ",inf"), [], "Row 3 of column 'y' holds 'inf'"),
        (CLEAN.replace(",20", ",about 20"), [], "Row 3 of column 'y' holds 'about 20'"),
        ('x,y\n"1,200.50",1\n"3,400.00",5\n', [], "'x' holds '1,200.50'. Write it in the form 1234.5"),
        ("x;y\n1.200,5;1\n2;5\n", [], 'pass --thousands "." --decimal-comma'),
        ("x;y\n1,200;1\n2;5\n", [], '--thousands "," if thousands'),
        ("x;y\n1,200;1\n2,5;5\n", ["--thousands", ","], "Row 2 of column 'x' holds '2,5'"),
        (CLEAN, ["--thousands", ",", "--decimal-comma"], "not the decimal mark"),
        (CLEAN.replace(",2.50", ",n/a").replace("11.50", "big"), ["--skip-missing"], "Row 3 of column 'x' holds 'big'"),
        ("x,y\n1.5,\n,2.5\n", ["--skip-missing"], "Every row has a missing value"),
        (CLEAN, ["--plot", "out.txt"], "must end in .png, .svg or .pdf"),
        (CLEAN, ["--save-model", "in.csv"], "would overwrite in.csv"),
        ("x;y\n1,5;1\n2,5;5\n", [], "'x' holds '1,5'. Pass --decimal-comma"),
        ("x;y\n1,5;1\n1.234;5\n", ["--decimal-comma"], "Row 2 of column 'x' holds '1.234'"),
        (CLEAN, ["--columns", "name"], "Row 1 of column 'name' holds 'ash'"),
        (CLEAN, ["--exclude", "nme"], "no column 'nme'. The nearest names are 'name'"),
        (CLEAN, ["--exclude", "x,y"], "no numeric column"),
        (CLEAN, ["-k", "5"], "more clusters than there are rows (4)"),
        (CLEAN, ["-o", "out.npy"], "cannot hold column 'name'"),
        ("x,y\n", [], "no rows"),
        ("", [], "no rows"),
        (None, [], "in.csv does not exist"),
        (None, ["-o", "out.xlsx"], "must end in"),
        (None, ["-o", "absent/out.csv"], "Cannot write in the folder"),
    ],
)
def test_errors_name_the_cause(kmeans: Run, text: str | bytes, options: list[str], message: str) -> None:
    assert message in error(kmeans(*options, text=text))


@pytest.mark.parametrize(
    ("text", "options", "inertia"),
    [
        (CLEAN.replace(",", ";").replace(".", ","), ["--decimal-comma"], "5.000"),
        (CLEAN.replace("x,y", "2023,2024"), ["--header"], "5.000"),
        ("2\n4\n20\n22\n", ["--no-header"], "4.000"),
        ("Trees\n\n" + CLEAN, ["--skip-lines", "1"], "5.000"),
        ('x\n999.0\n"1,001.0"\n"1,000,000"\n1000002\n', ["--thousands", ","], "4.000"),
        ("x;y\n999,5;0\n1.001,5;0\n1.000.000;0\n1000002;0\n", ["--thousands", "."], "4.000"),
        ("x\n999\n1\u202f001\n1 000 000\n1000002\n", ["--thousands", " "], "4.000"),
        ("x\n999\n1'001\n1'000'000\n1000002\n", ["--thousands", "'"], "4.000"),
        (CLEAN + "011,yew,n/a,3\n012,box,1,\n", ["--skip-missing"], "5.000"),
        (CLEAN.replace("id", "TreeID").replace("010", "500"), [], "5.000"),
        (CLEAN.replace(",2.50", ",n/a"), ["--exclude", "x"], "4.000"),
        (CLEAN, ["--columns", "id,x"], "2.000"),
        (CLEAN.replace("x,y", '"x, cm",y'), ["--columns", "x, cm", "--columns", "y"], "5.000"),
    ],
)
def test_options_are_a_way_out(kmeans: Run, text: str, options: list[str], inertia: str) -> None:
    assert said(kmeans(*options, text=text), "Inertia") == inertia


def test_late_text_in_a_numeric_column(kmeans: Run) -> None:
    text = "x,y\n" + "1.5,2.5\n" * 50_000 + "1.5,oops\n"
    assert "Row 50001 of column 'y' holds 'oops'" in error(kmeans(text=text))


@pytest.mark.parametrize(
    "text", [CLEAN, CLEAN.replace(",", ";"), ',a,a, b\n0,"p,""q""",1.0,2\n1,"",1e0,2\n2,,9,2\n3, r ,+9,2\n']
)
def test_csv_rows_are_unaltered(kmeans: Run, text: str) -> None:
    kmeans("-o", "out.csv", text=text)
    lines = Path("out.csv").read_text().splitlines()
    rows, labels = zip(*(re.split(r"[,;](?=\w+$)", line) for line in lines), strict=True)
    assert list(rows) == text.splitlines()
    assert labels in [("cluster", "0", "0", "1", "1"), ("cluster", "1", "1", "0", "0")]


def test_labels_stay_with_their_rows_in_a_large_file(kmeans: Run) -> None:
    side = np.random.default_rng(0).integers(2, size=300_000)
    pl.DataFrame({"id": np.arange(len(side)), "x": side * 10.0}).write_csv("in.csv")
    kmeans("-o", "out.tsv")
    written = pl.read_csv("out.tsv", separator="\t")
    np.testing.assert_array_equal(written["id"], np.arange(len(side)))
    np.testing.assert_array_equal(written["cluster"] == written["cluster"][0], side == side[0])


def test_an_existing_cluster_column_is_kept_and_not_used(kmeans: Run) -> None:
    result = kmeans("-o", "in.csv", text="x,Cluster\n1,70\n2,0\n8,70\n9,0\n")
    assert said(result, "Left out") == "Cluster (earlier clusters)"
    written = pl.read_csv("in.csv")
    assert written.columns == ["x", "Cluster", "cluster_2"]
    assert written["Cluster"].to_list() == [70, 0, 70, 0]


def test_a_failure_leaves_the_old_output(kmeans: Run) -> None:
    Path("out.csv").write_text("old")
    error(kmeans("-o", "out.csv", "-k", "9", text=CLEAN))
    assert Path("out.csv").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "out.csv"]


def test_csv_to_parquet_types_measurements_and_keeps_codes(kmeans: Run) -> None:
    kmeans("-o", "out.parquet", "--columns", "id,x,y", text=CLEAN)
    assert pl.read_parquet("out.parquet").row(0)[:4] == ("007", "ash", 1.5, 2.0)


def test_parquet_keeps_its_types(kmeans: Run) -> None:
    frame = pl.DataFrame(
        {"x": pl.Series([1, 2, 8, 9], dtype=pl.Float32), 'a "b"': [[1], [], None, [2]], "ok": [True] * 4}
    )
    frame.write_parquet("in.parquet")
    result = kmeans("-o", "out.parquet", source="in.parquet")
    assert said(result, "Left out") == 'a "b", ok (not numeric)'
    written = pl.read_parquet("out.parquet").drop("cluster")
    assert (written.schema, written.rows()) == (frame.schema, frame.rows())
    assert "Row 2 of column 'a \"b\"' is missing" in error(kmeans("--columns", 'a "b"', source="in.parquet"))


@pytest.mark.parametrize("dtype", ["float16", "float32", ">f8", "int8", "uint64"])
def test_npy(kmeans: Run, dtype: str) -> None:
    array = np.array(POINTS).astype(dtype)
    np.save("in.npy", array)
    assert said(kmeans("-o", "out.npy", source="in.npy"), "Inertia") == "5.000"
    written = np.load("out.npy")
    assert written.dtype.name == array.dtype.name
    np.testing.assert_array_equal(written[:, :2], array)
    assert written[:, 2].tolist() in [[0, 0, 1, 1], [1, 1, 0, 0]]
    kmeans("-o", "out.csv", source="in.npy")
    np.testing.assert_array_equal(pl.read_csv("out.csv"), written)


def test_float32_is_clustered_as_it_lies() -> None:
    np.save("in.npy", np.array(POINTS, np.float32))
    table = reading.read(Source(Path("in.npy")))
    assert features.gather(table, choosing.choose(table, [], []), features.Rules(False)).points is table.array


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{}, {}]), "as an array of numbers"),
        (np.zeros((2, 2, 2)), "shape (2, 2, 2)"),
        (np.array([[1, 2], [3, np.nan]]), "Row 2 of column 'column2' is missing"),
    ],
)
def test_bad_npy(kmeans: Run, array: np.ndarray, message: str) -> None:
    np.save("in.npy", array)
    assert message in error(kmeans(source="in.npy"))


@pytest.mark.parametrize("stem", ["it's [a]*?", "a=1/b", "~", "back\\slash"])
def test_names_stay_text(kmeans: Run, stem: str) -> None:
    Path("a=1").mkdir()
    Path("it's abc.csv").write_text("x\n1\n")
    name = '[/b] it\'s "x" :smile:'
    text = CLEAN.replace("x", '"' + name.replace('"', '""') + '"').replace("name", "\x1b[2J")
    result = kmeans("-o", f"{stem}.parquet", text=text, source=f"{stem}.csv")
    assert said(result, "Columns") == f"{name}, y"
    assert r"\x1b[2J (text)" in result.stdout
    assert said(kmeans(source=f"{stem}.parquet"), "Columns") == f"{name}, y"


def test_help_imports_nothing_heavy() -> None:
    command = [sys.executable, "-X", "importtime", "-m", "fastcluster_nb", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "kmeans" in result.stdout
    assert not re.findall(r"\| +(numpy|numba|sklearn|duckdb)$", result.stderr, re.MULTILINE)
