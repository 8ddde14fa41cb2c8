"""Where prototypes start: at places that the user gives, or among the rows of their class."""

from numbers import Integral
from typing import Any

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.dispatch import Points, as_centres

from ..kmeans.lloyd import lloyd
from ..kmeans.plusplus import plusplus
from ..validation import require
from .labels import as_labels, encode

_LLOYD_ITERATIONS = 10  # Training does the rest.


def counts_per_class(wanted: Any, n_classes: int) -> Array:
    """`prototypes_per_class`, checked, as a count for each class."""
    counts = np.asarray(wanted, object)
    holds = counts.shape in ((), (n_classes,)) and all(isinstance(n, Integral) and int(n) > 0 for n in counts.flat)
    require("prototypes_per_class", wanted, holds, f"a positive integer, or one for each of the {n_classes} classes")
    return np.full(n_classes, counts, np.int64)


def given_start(init: Any, points: Points, classes: Array) -> tuple[Array, Array]:
    """The user's prototypes and their class numbers, checked."""
    prototypes = as_centres(init[0], points, name="init")
    labels = encode(as_labels(init[1], "init", len(prototypes)), classes, "init")
    if len(lacking := np.delete(classes, labels)):
        raise ValueError(f"init has no prototype of class {lacking[0]}.")
    return prototypes, labels


def drawn_start(
    init: str, points: Points, labels: Array, counts: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """`counts[c]` prototypes from the rows of each class c, which has at least as many, and their class numbers."""
    members = np.split(np.argsort(labels, kind="stable"), np.bincount(labels, minlength=len(counts)).cumsum())
    place = _class_centres if init == "k-means" else _random_rows
    prototypes = [place(points, members[c], int(counts[c]), random) for c in np.flatnonzero(counts)]
    return np.concatenate(prototypes), np.repeat(np.arange(len(counts)), counts)


def _random_rows(points: Points, rows: Array, k: int, random: np.random.Generator) -> Array:
    return points.dense(random.choice(rows, k, replace=False))


def _class_centres(points: Points, rows: Array, k: int, random: np.random.Generator) -> Array:
    if k == 1:
        dense = points.dense(rows)
        return np.asarray(dense[:1] + (dense - dense[0]).mean(axis=0))
    members = points.take(rows)
    seeds = members.dense(plusplus(members, k, np.random.RandomState(random.bit_generator)))
    return lloyd(members, seeds, max_iter=_LLOYD_ITERATIONS, tolerance=0.0)[0].centres.astype(np.float64)
