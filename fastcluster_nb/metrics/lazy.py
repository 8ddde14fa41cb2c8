"""Labels on Dask. A part is told by its distinct labels, and those of two parts are merged by naming them together."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.indices import Clusters
from fastcluster_kernels.inputs import is_lazy

from ..keys import common_type
from ..parts import Parts, parts_of
from .labels import as_labelling, checked, named


def label_parts(labels: Any, name: str) -> Parts:
    """Checked labels as flat arrays, of which none is empty unless it is the only one."""
    parts = parts_of(labels)
    assert parts is not None
    if parts.example.ndim != 1:
        raise ValueError(f"{name} must be 1D: shape is {labels.shape}")
    kept = np.flatnonzero(parts.sizes).tolist() or [0]
    return parts.only(kept).mapped(partial(as_labelling, name=name))


def labels_beside(parts: Parts, labels: Any, name: str) -> Parts:
    """Checked labels, in memory or on Dask, cut as some parts are."""
    if not is_lazy(labels):
        return parts.beside(as_labelling(labels, name))
    own = label_parts(labels, name)
    return own if np.array_equal(own.sizes, parts.sizes) else parts.beside(own.joined(np.asarray(own.example)))


def united(names: Array, others: Array) -> tuple[Array, Array, Array]:
    """The distinct labels of two lists, and where those of each list are among them."""
    everyone, places = named(np.concatenate([names, others], dtype=common_type(names.dtype, others.dtype)))
    return everyone, places[: len(names)], places[len(names) :]


class _Census(NamedTuple):
    names: Array
    sizes: Array

    @classmethod
    def of(cls, labels: Array) -> _Census:
        names, places = named(labels)
        return cls(names, np.bincount(places))

    def merged(self, other: _Census) -> _Census:
        names, ours, theirs = united(self.names, other.names)
        sizes = np.zeros(len(names), np.int64)
        sizes[ours] += self.sizes
        sizes[theirs] += other.sizes
        return _Census(names, sizes)


def lazy_clusters(rows: Parts, labels: Any, *, proper: bool) -> Clusters:
    """As `clusters_of`. The labels stay on Dask, cut as the rows are."""
    parts = labels_beside(rows, labels, "labels").settled()
    names, sizes = parts.mapped(_Census.of).reduced(_Census.merged)
    numbers = parts.mapped(partial(_numbered, names)).settled()
    return checked(Clusters(numbers.joined(np.empty(0, np.int32)), sizes), proper=proper)


def _numbered(names: Array, labels: Array) -> Array:
    """Each label's place in `names`."""
    own_names, places = named(labels)
    _, everyone, own = united(names, own_names)
    return everyone.argsort().astype(np.int32)[own][places]
