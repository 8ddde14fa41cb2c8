"""The whole command, from a large file to a file, beside a pandas and scikit-learn script; its memory; and its help."""

import platform
import subprocess
import sys
from time import perf_counter

import numpy as np
import pytest

from benchmarks.datasets import blobs
from benchmarks.report import Figure, StartUp, duration, megabytes
from benchmarks.requirements import require

COMMAND = [sys.executable, "-m", "fastcluster_nb"]
TARGET = 3
SCRIPT = """
import numpy as np, pandas as pd
from sklearn.cluster import KMeans
table = pd.read_{format}({source!r}{reading})
table["cluster"] = KMeans({k}, random_state=0).fit_predict({features})
table.to_{format}({output!r}, {writing})
"""
MEASUREMENTS = 'table.drop(columns=["id", "shop"])'
CASES = {  # rows, features, clusters
    "csv": (2_000_000, 10, 16),
    "jsonl": (1_000_000, 10, 16),
    "parquet": (500_000, 128, 256),  # float32, in one column of lists
}
CAP = 1_024_000_000  # Bytes, for the whole process. The file is four times as large.
WITH_PEAK = """
import atexit, sys
from fastcluster_nb.cli import main
atexit.register(lambda: print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0], file=sys.stderr))
main()
"""


def seconds(command):
    start = perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return perf_counter() - start


def sum_of_squares(X, labels):
    return sum(X[labels == c].var(axis=0, dtype=np.float64).sum() * (labels == c).sum() for c in np.unique(labels))


def test_help(report):
    best = min(seconds([*COMMAND, "--help"]) for _ in range(5))
    report.start_up.append(StartUp("`fastcluster-nb --help`", best, 0.3))


@pytest.mark.parametrize("suffix", CASES)
def test_file_to_file(suffix, tmp_path, report):
    require("pandas", "pyarrow")
    import pandas as pd

    n, d, k = CASES[suffix]
    source, ours, theirs = (str(tmp_path / f"{name}.{suffix}") for name in ("in", "ours", "theirs"))
    table = pd.DataFrame({"id": np.arange(n), "shop": np.resize(["north", "south", "east", "west"], n)})
    parts = {"format": suffix, "reading": "", "writing": "index=False", "features": MEASUREMENTS}
    if suffix == "parquet":
        table.assign(embedding=list(blobs(n, d, k, np.float32))).to_parquet(source)
        parts["features"], read = 'np.stack(table["embedding"])', pd.read_parquet
    else:
        table[[f"x{j}" for j in range(d)]] = blobs(n, d, k).round(4)
        if suffix == "csv":
            table.to_csv(source, index=False)
            read = pd.read_csv
        else:
            table.to_json(source, orient="records", lines=True)
            parts |= {"format": "json", "reading": ", lines=True", "writing": 'orient="records", lines=True'}
            read = lambda path: pd.read_json(path, lines=True, engine="pyarrow")  # noqa: E731

    command = [*COMMAND, "kmeans", source, "-k", str(k), "-o", ours]
    our_time = min(seconds(command) for _ in range(2))  # The first run may have to compile.
    their_time = seconds([sys.executable, "-c", SCRIPT.format(source=source, output=theirs, k=k, **parts)])
    # Float32 rounding can change a draw of the seeding, so the objectives are compared, and not the labels.
    X = np.stack(read(source)["embedding"]) if suffix == "parquet" else table.drop(columns=["id", "shop"]).to_numpy()
    assert sum_of_squares(X, read(ours)["cluster"]) < 1.03 * sum_of_squares(X, read(theirs)["cluster"])
    name = f"`kmeans -k {k}` on {n:,} × {d}, .{suffix} in and out: {their_time / our_time:.1f}× pandas and scikit-learn"
    report.start_up.append(StartUp(name, our_time, their_time / TARGET))


@pytest.mark.skipif(platform.system() != "Linux", reason="needs Linux")
@pytest.mark.parametrize("suffix", ["npy", "parquet"])
def test_file_of_four_times_the_cap(suffix, tmp_path, report):
    require("pyarrow")
    import pyarrow as pa
    import pyarrow.parquet as pq

    source, output = tmp_path / f"in.{suffix}", tmp_path / f"out.{suffix}"
    block, n_blocks = blobs(1_000_000, 32, 8, np.float32), CAP // (32 * 1_000_000)
    command = [sys.executable, "-c", WITH_PEAK, "kmeans", source, "-k", "8", "--max-iter", "5", "-o", output]
    for n in (3, n_blocks):  # The first run may have to compile.
        if suffix == "npy":
            np.lib.format.open_memmap(source, "w+", np.float32, (n * len(block), 32)).reshape(n, -1, 32)[:] = block
        else:
            table = pa.table({f"x{j}": values for j, values in enumerate(block.T)})
            pq.write_table(pa.concat_tables([table] * n), source, use_dictionary=False)
        start = perf_counter()
        peak = 1024 * int(subprocess.run(command, check=True, capture_output=True).stderr.split()[-1])
        time = perf_counter() - start
    labels = np.load(output, mmap_mode="r")[:, -1] if suffix == "npy" else pq.read_table(output, columns=["cluster"])[0]
    labels = np.array(labels).reshape(n_blocks, -1)
    source.unlink()
    output.unlink()
    assert (labels == labels[0]).all()
    assert len(np.unique(labels[0])) == 8
    name = f"Peak memory of `kmeans -k 8 --max-iter 5` on {megabytes(n_blocks * block.nbytes)}, .{suffix} in and out"
    report.figures.append(Figure(name, f"{megabytes(peak)} ({duration(time)})", megabytes(CAP), peak < CAP))
