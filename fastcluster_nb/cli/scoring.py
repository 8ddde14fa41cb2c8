"""The ``score`` command: validity indices for a column of clusters."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_nb import metrics
from fastcluster_nb.cli import reading, reports, units
from fastcluster_nb.cli.choosing import CLUSTERS, choose
from fastcluster_nb.cli.features import Rules, filled, gather
from fastcluster_nb.cli.options import Columns, Source
from fastcluster_nb.cli.summary import Report
from fastcluster_nb.cli.table import Table

EXTERNAL = [
    "adjusted_rand",
    "rand",
    "fowlkes_mallows",
    "pair_jaccard",
    "adjusted_mutual_info",
    "normalized_mutual_info",
]
MAX_PAIRS = 10**10  # Some seconds' work: every pair of 100,000 rows.
LEAST_SAMPLE = 1000
NOISE = ["-1", "-1.0"]


def score(
    source: Source, columns: Columns, labels: str | None, truth: str | None, *, metric: str, exact: bool, seed: int
) -> Report:
    """Internal indices if there are columns of numbers, and external ones if there is a `truth`."""
    table = reading.read(source)
    column = _latest_clusters(table) if labels is None else table.find_one(labels)
    clusters, set_aside = table.categories(column), {column: "the clusters"}
    rows = ~clusters.is_blank  # `--skip-missing` leaves a blank.
    if not rows.any():
        raise ValueError(f"Column {table.title(column)!r} is empty.")
    is_noise = np.isin(clusters.names, NOISE)[clusters.codes]
    external: Report = {}
    if truth is not None:
        set_aside[known := table.find_one(truth)] = "the truth"
        classes = table.categories(known)
        if not (both := rows & filled(table, known, classes, source.skip_missing)).any():
            raise ValueError("No row has both a cluster and a known class.")
        pair = classes.codes[both], clusters.codes[both]
        external = {name: getattr(metrics, f"{name}_score")(*pair) for name in EXTERNAL}

    wanted = columns.columns or []
    choice = choose(table, wanted, columns.exclude or [], set_aside=set_aside)
    n_clusters = np.count_nonzero(np.bincount(clusters.codes[rows & ~is_noise]))
    found = {"labels": table.title(column), "n_clusters": n_clusters, "noise": np.count_nonzero(is_noise)}
    if external and not choice.forms:
        return {"rows": table.n_rows, "notes": table.notes, "skipped": np.count_nonzero(~both)} | found | external

    if metric == "haversine":
        choice = units.latitude_first(table, choice, wanted)
    features = gather(table, choice, Rules(source.skip_missing, among=rows))
    scaling = units.standard_scaling(features, metric) if columns.standardize else None
    X, codes = units.for_model(features, scaling, metric), features.of(clusters.codes)
    if (is_noise := features.of(is_noise)).any():
        X, codes = X[~is_noise], codes[~is_noise]
    if 1 < np.count_nonzero(np.bincount(codes)) < len(X):
        internal = _internal(X, codes, metric, exact, seed)
    elif external:
        internal = {}
    else:
        raise ValueError(f"The indices need from 2 clusters to one fewer than the rows, but there are {n_clusters}.")
    return reports.of_input(table, features, scaling) | found | internal | external


def _latest_clusters(table: Table) -> int:
    columns = [column for column in range(len(table.names)) if CLUSTERS.fullmatch(table.title(column))]
    if not columns:
        raise ValueError("There is no column 'cluster'. Name the column of clusters with --labels.")
    return columns[-1]


def _internal(X: Array, labels: Array, metric: str, exact: bool, seed: int) -> Report:
    sample = None if exact or len(X) ** 2 <= MAX_PAIRS else max(LEAST_SAMPLE, MAX_PAIRS // len(X))
    indices: dict[str, tuple[Callable[..., float], str]] = {
        "silhouette": (
            partial(metrics.silhouette_score, metric=metric, sample_size=sample, random_state=seed),
            "from -1 to 1, higher is better" + (f"; on a sample of {sample:,} rows" if sample else ""),
        ),
        "dunn": (partial(metrics.dunn_score, metric=metric), "higher is better"),
    }
    if metric == "euclidean":  # These are defined by the clusters' means.
        indices["davies_bouldin"] = metrics.davies_bouldin_score, "lower is better"
        indices["calinski_harabasz"] = metrics.calinski_harabasz_score, "higher is better"
        indices["sse"] = metrics.sse, "lower is better, at the same k"
    values = {name: None if sample and name == "dunn" else index(X, labels) for name, (index, _) in indices.items()}
    remarks = {name: remark for name, (_, remark) in indices.items()}
    return values | {"remarks": remarks | ({"dunn": "needs every pair of rows: pass --exact"} if sample else {})}
