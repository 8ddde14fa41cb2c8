"""Cluster and score the wine data that scikit-learn ships, with the installed command: ``demo.py [FOLDER]``."""

import csv
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

from sklearn.datasets import load_wine


def main(folder: Path) -> int:
    wine = load_wine()
    source, output = folder / "wine.csv", folder / "wine-clusters.csv"
    folder.mkdir(parents=True, exist_ok=True)
    with source.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*wine.feature_names, "cultivar"])
        for measurements, cultivar in zip(wine.data.tolist(), wine.target_names[wine.target], strict=True):
            writer.writerow([*measurements, cultivar])

    choose_k = ["kmeans", str(source), "-k", "2:8", "--standardize", "-o", str(output)]
    return run(choose_k) or run(["score", str(output), "--standardize", "--truth", "cultivar"])


def run(arguments: list[str]) -> int:
    print(f"\n$ fastcluster-nb {shlex.join(arguments)}\n", flush=True)
    return subprocess.call([Path(sysconfig.get_path("scripts"), "fastcluster-nb"), *arguments])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if len(sys.argv) > 1 else "build/demo")))
