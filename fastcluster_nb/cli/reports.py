"""What a run found, as plain values. `summary` prints them, as text or as JSON."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csc_array

from fastcluster_kernels.arrays import Array
from fastcluster_nb.cli.features import Features
from fastcluster_nb.cli.options import Results
from fastcluster_nb.cli.summary import MAX_CLUSTERS, MAX_COLUMNS, Report
from fastcluster_nb.cli.table import Table
from fastcluster_nb.cli.units import Scaling
from fastcluster_nb.cli.writing import Labels


def of_input(table: Table, features: Features, scaling: Scaling | None) -> Report:
    return {
        "rows": table.n_rows,
        "notes": table.notes,
        "skipped": table.n_rows - len(features.points),
        "columns": [table.title(column) for column in features.used],
        "n_features": len(features.names),
        "standardized": scaling is not None,
        "left_out": {table.title(column): why for column, why in sorted(features.left_out.items())},
    }


def of_selection(selection: Any) -> Report:
    if selection is None:
        return {}
    scores = [{"k": k, "score": score} for k, score in zip(selection.k_values, selection.scores, strict=True)]
    chosen = {"best_k": selection.best_k, "method": selection.method, "sample_size": selection.sample_size}
    return {"selection": chosen | {"scores": scores}}


def of_clusters(features: Features, labels: Labels, in_full: bool) -> Report:
    """Each cluster's size, means and commonest categories, with noise last. Unless `in_full`, only what text shows."""
    feature_names, parts = _distinct(features.names[: None if in_full else MAX_COLUMNS]), features.parts
    n_codes = [len(features.categories.get(feature, ())) for feature in range(len(feature_names))]
    tally = partial(_tally, max(int(labels.codes.max()), -1) + 2, n_codes)
    sizes, totals = parts.mapped(tally, parts.beside(labels.codes)).reduced(_added)
    found = np.flatnonzero(sizes[1:]) + 1
    largest = found if in_full else np.sort(found[np.argsort(-sizes[found], kind="stable")[:MAX_CLUSTERS]])
    shown = np.append(largest, 0) if sizes[0] else largest

    names = [labels.names[group - 1] if labels.names else group - 1 for group in shown]
    clusters = [{"cluster": name, "size": size, "means": {}} for name, size in zip(names, sizes[shown], strict=True)]
    for feature, (name, total) in enumerate(zip(feature_names, totals, strict=True)):
        if isinstance(total, Pairs):
            typical = features.categories[feature][_modes(total, n_codes[feature])[shown]]
        else:
            typical = total[shown] / sizes[shown]
        for cluster, value in zip(clusters, typical.tolist(), strict=True):
            cluster["means"][name] = value
    return {"n_clusters": len(found), "noise": sizes[0], "clusters": clusters}


def of_files(table: Table, results: Results, model: Path | None = None) -> Report:
    files = {"output": results.output, "plot": results.plot, "model": model}
    report = {kind: str(path) for kind, path in files.items() if path}
    return report | ({"cluster_column": table.label_name} if results.output else {})


class Pairs(NamedTuple):
    """How often each group meets each category, for those that do. A key is group × the number of codes + code."""

    keys: Array
    counts: Array


Tally = tuple[Array, list[Array | Pairs]]
"""Each group's size, and for each feature its sums or its pairs."""


def _tally(n_groups: int, n_codes: list[int], points: Array, labels: Array) -> Tally:
    groups = np.maximum(labels, -1).astype(np.intp) + 1  # Noise is group 0.
    sums = _sums(groups, points[:, : len(n_codes)], n_groups)
    totals: list[Array | Pairs] = [
        Pairs(*np.unique(groups * n + points[:, j].astype(np.intp), return_counts=True)) if n else sums[:, j]
        for j, n in enumerate(n_codes)
    ]
    return np.bincount(groups, minlength=n_groups), totals


def _sums(groups: Array, points: Array, n_groups: int) -> Array:
    """Of each group's points, in float64. A block at a time stays in cache."""
    sums, step = np.zeros((n_groups, points.shape[1])), max(2**18 // points.shape[1], n_groups)
    for start in range(0, len(points), step):
        n = len(some := groups[start : start + step])
        sums += csc_array((np.ones(n), some, np.arange(n + 1)), (n_groups, n)) @ points[start : start + step]
    return sums


def _added(one: Tally, other: Tally) -> Tally:
    def add(a: Any, b: Any) -> Any:
        if not isinstance(a, Pairs):
            return a + b
        keys, places = np.unique(np.append(a.keys, b.keys), return_inverse=True)
        return Pairs(keys, np.bincount(places, np.append(a.counts, b.counts)))

    return one[0] + other[0], list(map(add, one[1], other[1], strict=True))


def _modes(found: Pairs, n_codes: int) -> Array:
    """The commonest code in each group; the lowest on ties."""
    pairs = found.keys[np.argsort(-found.counts, kind="stable")]
    present, first = np.unique(pairs // n_codes, return_index=True)
    modes = np.zeros(present[-1] + 1, np.intp)
    modes[present] = pairs[first] % n_codes
    return modes


def _distinct(names: list[str]) -> list[str]:
    """A name that repeats gets primes, so that it can be a key."""
    keys: dict[str, None] = {}
    for name in names:
        while name in keys:
            name += "'"
        keys[name] = None
    return list(keys)
