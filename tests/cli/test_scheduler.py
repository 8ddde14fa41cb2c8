"""--scheduler, on a cluster in this process."""

import socket
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fastcluster_nb import load
from fastcluster_nb.cli import features, workers
from tests.cli.outcomes import assert_alike, error, invoke, report
from tests.parts.conftest import cluster  # noqa: F401


@pytest.fixture
def scheduler(cluster, in_parts: Callable[[], None]) -> str:  # noqa: F811
    in_parts()
    return f"--scheduler {cluster.scheduler.address}"


@pytest.mark.parametrize(
    "command",
    [
        "kmeans -k 3 --init k-means|| --standardize",
        "gaussian-mixture -k 3 --init-params random_from_data",
        "kmodes -k 3 --columns kind,soil",
        "dbscan --eps 0.4 --columns x,y",
    ],
)
def test_a_fit_and_its_model_give_the_local_result(command: str, scheduler: str, trees: pl.DataFrame) -> None:
    is_kept = ~pl.int_range(900).is_between(100, 400)  # Some parts are left with no row.
    trees.with_columns(pl.when(is_kept).then(pl.col("y", "soil"))).write_parquet("in.parquet", row_group_size=200)
    command += " in.parquet --skip-missing -o out.csv --save-model model"
    expected, written, labels = report(command), Path("out.csv").read_text(), load("model").labels_
    assert_alike(report(f"{command} {scheduler}"), expected)
    assert Path("out.csv").read_text() == written
    np.testing.assert_array_equal(load("model").labels_, labels)
    report(f"predict model in.parquet --skip-missing -o again.csv {scheduler}")
    report("predict model in.parquet --skip-missing -o out.csv")
    assert Path("again.csv").read_text() == Path("out.csv").read_text()


def test_workers_read_the_file(scheduler: str, trees: pl.DataFrame, monkeypatch: pytest.MonkeyPatch) -> None:
    np.save("in.npy", trees.select("x", "y").to_numpy())
    threads, matrix = [], features._matrix

    def noted(*args, **kwargs):
        threads.append(threading.current_thread().name)
        return matrix(*args, **kwargs)

    monkeypatch.setattr(features, "_matrix", noted)
    found = report(f"kmeans in.npy -k 2:4 -o out.npy --plot out.svg {scheduler}")
    assert sorted(each["size"] for each in found["clusters"]) == sorted(trees["kind"].value_counts()["count"])
    assert ["Dask" in name for name in threads] == [True, True]


@pytest.mark.usefixtures("trees")
def test_classes_are_predicted(scheduler: str) -> None:
    report("lvq in.parquet --target kind --save-model model")
    report(f"predict model in.parquet -o out.parquet {scheduler}")
    assert pl.read_parquet("out.parquet").select(pl.col("cluster") == pl.col("kind")).to_series().all()


def test_the_first_bad_row_is_named(scheduler: str) -> None:
    np.save("in.npy", np.where(np.arange(5000) % 1800 == 1799, np.nan, 0.5))
    assert "Row 1800 of column 'column1' is missing" in invoke(f"kmeans in.npy {scheduler}").stderr


@pytest.mark.usefixtures("trees")
def test_a_worker_cannot_see_the_file(scheduler: str, monkeypatch: pytest.MonkeyPatch) -> None:
    check = workers._check_workers
    monkeypatch.setattr(workers, "_check_workers", lambda *args: (Path("in.parquet").unlink(), check(*args)))
    assert f"does not see {Path('in.parquet').absolute()}" in error(invoke(f"kmeans in.parquet {scheduler}"))


@pytest.mark.usefixtures("trees")
def test_what_cannot_run_is_refused_in_one_line(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(workers, "PATIENCE", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "--scheduler is for kmeans, kmodes" in error(invoke(f"birch in.parquet --scheduler {address}"))
        assert "cannot read in.csv in parts" in error(invoke(f"kmeans in.csv --scheduler {address}"))
        assert f"No Dask scheduler answers at {address}" in error(invoke(f"kmeans in.parquet --scheduler {address}"))
        assert "--scheduler is empty" in error(invoke("kmeans in.parquet --scheduler ''"))
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "fastcluster-nb[dask]" in error(invoke(f"kmeans in.parquet --scheduler {address}"))
