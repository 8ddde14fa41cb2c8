"""Folders of Parquet files, whole and in parts."""

from collections.abc import Callable
from pathlib import Path

import polars as pl
import pytest

from tests.cli.outcomes import assert_alike, error, invoke, report


@pytest.fixture(params=["whole", "in parts"], autouse=True)
def _both_ways(request: pytest.FixtureRequest, in_parts: Callable[[], None]) -> None:
    if request.param == "in parts":
        in_parts()


def save(files: dict[str, object]) -> None:
    for name, content in files.items():
        (path := Path("data", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content) if isinstance(content, str) else pl.DataFrame(content).write_parquet(path)


def rows_written(options: str = "") -> pl.DataFrame:
    report(f"kmeans data -k 1 -o out.parquet {options}")
    return pl.read_parquet("out.parquet").drop("cluster")


def test_a_folder_is_its_files_in_natural_order(trees: pl.DataFrame) -> None:
    save({"part.1.parquet": trees[:5], "part.2.parquet": trees[5:9], "part.9.parquet": trees[:0].drop("x")})
    save({"part.10.parquet": trees[9:600].select(reversed(trees.columns)), "part.100_0": "", "z/000": trees[600:]})
    save({"_SUCCESS": "", ".part.1.parquet.crc": "", "_temporary/0.parquet": trees, "README.md": "Trees"})
    expected = report("kmeans in.parquet -k 3 -o out.csv")
    written = Path("out.csv").read_text()
    assert_alike(report("kmeans data -k 3 -o out.csv"), expected | {"notes": ["4 files", "2 not Parquet, ignored"]})
    assert Path("out.csv").read_text() == written


def test_keys_become_columns() -> None:
    names = ["year=9/shop=007", "year=10/shop=it's %2F [a]*", "year=__HIVE_DEFAULT_PARTITION__/shop=b"]
    save({f"up=1/{name}/x=0/0.parquet": {"x": [place + 0.5]} for place, name in enumerate(names)})
    report("kmeans data/up=1 -k 1 --columns x -o out.parquet")
    written = pl.read_parquet("out.parquet")
    assert written.columns == ["x", "year", "shop", "cluster"]
    assert written.rows() == [(0.5, 9, "007", 0), (1.5, 10, "it's / [a]*", 0), (2.5, None, "b", 0)]


def test_what_dask_writes(trees: pl.DataFrame) -> None:
    import dask.dataframe as dd

    frame = trees.select("x", "y", "kind").to_pandas().set_index(pl.int_range(900, eager=True).to_numpy() % 300)
    dd.from_pandas(frame, 3, sort=False).to_parquet("data", partition_on="kind", compute_kwargs={"scheduler": "sync"})
    found = report("kmeans data -k 3 -o out.parquet")
    assert found["left_out"] == {"__null_dask_index__": "numbers the rows", "kind": "text"}
    assert report("score out.parquet --truth kind")["adjusted_rand"] == 1
    assert report("score data --labels kind")["rows"] == 900


def test_types_that_differ_are_widened() -> None:
    first = {"n": [1, 2**53], "x": pl.Series([0.5, 1.5], dtype=pl.Float32), "note": [None, None]}
    save({"a.parquet": first, "b.parquet": {"note": ["late"] * 1200, "n": [2.5] * 1200, "x": [0.1] * 1200}})
    assert rows_written()[:3].rows() == [(1, 0.5, None), (2**53, 1.5, None), (2.5, 0.1, "late")]


def test_columns_named_as_duckdb_s_own() -> None:
    frame = pl.DataFrame({"file_row_number": [0.5] * 700, "file_index": 7, "filename": "a"})
    save({"k=1/a.parquet": frame, "k=2/b.parquet": frame})
    assert rows_written().equals(pl.concat([frame.with_columns(k=k) for k in (1, 2)]))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"b.parquet": {"x": [1], "y": [2]}}, "b.parquet has the column 'y', and a.parquet does not"),
        ({"b.parquet": {"X": [1]}}, "a.parquet has the column 'x', and b.parquet does not"),
        ({"b.parquet": {"x": ["1"]}}, "Column 'x' is BIGINT in a.parquet but VARCHAR in b.parquet"),
        ({"b.parquet": {"x": [1.5]}}, "Column 'x' is BIGINT in a.parquet but DOUBLE in b.parquet"),
        ({"b.parquet": {"x": [[1]]}}, "Column 'x' is BIGINT in a.parquet but BIGINT[] in b.parquet"),
        ({"b.parquet": "cut short"}, "Cannot read b.parquet"),
        ({"k=1/b.parquet": {"x": [1]}}, "do not lie in subfolders of the same keys"),
        ({"_delta_log/0.json": "{}"}, "a table of Delta Lake"),
        ({"b.parquet": {"x": [1, None]}}, "Row 3 of column 'x' is missing"),
    ],
)
def test_errors_name_the_cause(files: dict[str, object], message: str) -> None:
    save({"a.parquet": {"x": [2**53 + 1]}} | files)
    assert message in error(invoke("kmeans data -k 1"))


def test_a_folder_needs_parquet_and_takes_no_output() -> None:
    save({"a.csv": "x\n1\n"})
    assert "holds no Parquet file" in error(invoke("kmeans data"))
    assert "would become part of the input" in error(invoke("kmeans data -o data/out.parquet"))
