from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from typer.testing import Result

from fastcluster_nb.cli import sizes
from fastcluster_nb.parts import stored
from tests.cli.outcomes import invoke


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture
def kmeans() -> Callable[..., Result]:
    """Run the command for two clusters. `text`, if given, is first saved as the input."""

    def run(*options: str, text: str | bytes | None = None, source: str = "in.csv") -> Result:
        if text is not None:
            Path(source).write_bytes(text.encode() if isinstance(text, str) else text)
        return invoke(["kmeans", source, "-k", "2", *options])

    return run


@pytest.fixture
def in_parts(monkeypatch: pytest.MonkeyPatch) -> Callable[[], None]:
    """From its call on, every file counts as large, and is read in parts of 1,000 values."""

    def begin() -> None:
        for name in ("ON_ONE_MACHINE", "ON_A_CLUSTER"):
            monkeypatch.setattr(sizes, name, sizes.Sizes(whole=0, part=1000))
        monkeypatch.setattr(stored, "PART_BYTES", (4096, 4096))

    return begin


@pytest.fixture
def trees() -> pl.DataFrame:
    """Three clusters of unequal size, saved as in.parquet in uneven row groups."""
    random = np.random.default_rng(0)
    kind = random.choice(3, 900, p=[0.5, 0.3, 0.2])
    points = np.array([[0, 0, 0, 0], [20, 0, 9, 0], [0, 20, 0, 9]])[kind] + random.normal(size=(900, 4))
    frame = pl.DataFrame(
        {
            "row": random.permutation(900) + 1,
            "name": [f"tree {number:03}" for number in range(900)],
            "x": points[:, 0] + 1e6,
            "y": points[:, 1],
            "v": pl.Series(points[:, 2:]).cast(pl.List(pl.Float64)),
            "kind": np.array(["ash", "elm", "fir"])[kind],
            "soil": np.where(np.arange(900) < 700, np.array(["clay", "loam", "sand"])[kind], "chalk"),
        }
    )
    with pq.ParquetWriter("in.parquet", frame.to_arrow().schema) as writer:
        for start, stop in pairwise([0, 10, 30, 31, 600, 700, 900]):
            writer.write_table(frame[start:stop].to_arrow())
    return frame
