"""JSON Lines, columns of lists, and rows without a cluster."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.cli.outcomes import error, invoke, report, said

LINES = [
    '{"id": "007", "x": 1.50, "at": "2024-01-02T03:04:05Z", "a/b~\'": {"n": [1]}, "*": 12345678901234567890123}',
    '{"x":"2.5","id":"008","at":null, "0": true, "n": -1}',
    '{"x": 11.5, "X": "é\\n,\\"", "n": 18446744073709551615}',
    '{ "x": 1.25e1 }',
]
COLUMNS = "--columns x -k 2"


@pytest.mark.parametrize("newline", ["\n", "\r\n", " \n\n"])
def test_json_lines_stay_as_typed(newline: str) -> None:
    Path("in.jsonl").write_bytes(("\ufeff" + newline.join([*LINES, "{}"])).encode())
    assert report(f"kmeans in.jsonl {COLUMNS} --skip-missing -o out.jsonl")["inertia"] == 1
    *written, last = Path("out.jsonl").read_text("utf-8").splitlines()
    assert [line.rpartition(',"cluster":')[0] + "}" for line in written] == LINES
    assert [json.loads(line)["cluster"] for line in written] in ([0, 0, 1, 1], [1, 1, 0, 0])
    assert last == '{"cluster":null}'


def test_json_lines_to_csv() -> None:
    Path("in.jsonl").write_text("\n".join(LINES), "utf-8")
    report(f"kmeans in.jsonl {COLUMNS} -o out.csv")
    written = pl.read_csv("out.csv", infer_schema=False).drop("cluster")
    assert written.columns == ["id", "x", "at", "a/b~'", "*", "0", "n", "X"]
    assert written.row(0)[:5] == ("007", "1.5", "2024-01-02T03:04:05Z", '{"n":[1]}', "12345678901234567890123")
    assert written.row(1)[5:7] == ("true", "-1")
    assert written.row(2)[6:] == ("18446744073709551615", 'é\n,"')


def test_csv_to_json_lines() -> None:
    Path("in.csv").write_text('id,"it\'s ""x""",note\n007,1.5,"a,\nb"\n008,n/a,\n009,2.5,12\n')
    report("kmeans in.csv -k 1 --exclude note --skip-missing -o out.jsonl")
    assert [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()] == [
        {"id": "007", 'it\'s "x"': 1.5, "note": "a,\nb", "cluster": 0},
        {"id": "008", 'it\'s "x"': None, "note": None, "cluster": None},
        {"id": "009", 'it\'s "x"': 2.5, "note": "12", "cluster": 0},
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"x": 1.5}\n{"x":\n{"x": 2}\n', "Row 2 of in.jsonl is not a JSON object"),
        ('[{"x": 1.5}, {"x": 2}]', "Row 1 of in.jsonl is not a JSON object"),
        ('{"x": 1.5}\n{"x": "n/a"}\n', "Row 2 of column 'x' is missing ('n/a')"),
        ('{"x": 1.5}\n{"x": 2.5}\n{"x": true}\n', "Row 3 of column 'x' holds 'true'"),
        ('{"x": 1.5}\n{"x": 2.5}\n{"x": [1]}\n', "Row 3 of column 'x' holds '[1]'"),
        ('{"v": [1, 2]}\n{"v": [1, 2, 3]}\n{"v": [3, 4]}\n', "Row 2 of column 'v' holds 3 numbers, but most hold 2"),
        ('{"v": [1, 2]}\n{"v": [1, null]}\n', "Row 2 of column 'v' is missing"),
        ('{"v": [1, 2]}\n{"v": ["3", "4"]}\n{"v": [1, "n/a"]}\n', "Row 3 of column 'v' is missing"),
        ('{"v": [1, 2]}\n{"v": "n/a"}\n{"v": [3, 4]}\n', "Row 2 of column 'v' is missing"),
        ("", "no rows"),
    ],
)
def test_bad_json_lines(text: str, message: str) -> None:
    Path("in.jsonl").write_text(text)
    assert message in error(invoke("kmeans in.jsonl -k 1"))


@pytest.mark.parametrize("dtype", [pl.List(pl.Float32), pl.Array(pl.Float64, 3), pl.List(pl.Int16)])
def test_a_list_expands_into_features(dtype: pl.DataType) -> None:
    side = np.random.default_rng(0).integers(2, size=150_000)  # More than one row group.
    vectors = pl.Series(side[:, None] * [10, 20, 30]).cast(dtype)
    frame = pl.DataFrame({"v": vectors, "w": side * 0.5})
    frame.write_parquet("in.parquet", row_group_size=40_000)
    found = report("kmeans in.parquet -k 2 -o out.parquet")
    assert {"v[0]": 10, "v[1]": 20, "v[2]": 30, "w": 0.5} in [cluster["means"] for cluster in found["clusters"]]
    written = pl.read_parquet("out.parquet")
    assert written["v"].cast(dtype).equals(vectors)
    np.testing.assert_array_equal(written["cluster"] == written["cluster"][0], side == side[0])


def test_missing_lists_are_skipped() -> None:
    pl.DataFrame({"v": [[1.0, 2], None, [], [1, None], [3, 4]]}).write_parquet("in.parquet")
    result = invoke("kmeans in.parquet -k 1 --skip-missing -o out.parquet")
    assert (said(result, "Columns"), said(result, "Skipped")) == ("v (2 features)", "3 with a missing value")
    assert pl.read_parquet("out.parquet")["cluster"].to_list() == [0, None, None, None, 0]


def test_skipped_rows_stay_in_the_output() -> None:
    text = "id,x\n007,1.50\n008,n/a\n009,\n010,2\n"
    Path("in.csv").write_text(text)
    assert report("kmeans in.csv -k 1 --skip-missing -o out.csv")["clusters"][0]["means"] == {"x": 1.75}
    assert Path("out.csv").read_text() == "id,x,cluster\n007,1.50,0\n008,n/a,\n009,,\n010,2,0\n"


def test_noise_and_skipped_rows_in_npy() -> None:
    np.save("in.npy", np.array([1, 1.25, np.nan, 9], np.float32))
    result = invoke("dbscan in.npy --min-samples 2 --skip-missing -o out.npy")
    assert (said(result, "Cluster"), said(result, "Size")) == ("0 noise", "2 1")
    np.testing.assert_array_equal(np.load("out.npy"), np.float32([[1, 0], [1.25, 0], [np.nan, np.nan], [9, -1]]))
    np.save("in.npy", np.array([1, 1, 200], np.uint8))
    report("dbscan in.npy --min-samples 2 -o out.npy")
    assert np.load("out.npy").tolist() == [[1, 0], [1, 0], [200, -1]]
