"""Labels of any type, as small integers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.categories import number
from fastcluster_kernels.indices import Clusters
from fastcluster_kernels.inputs import refuse_lazy
from fastcluster_kernels.placement import to_host

from ..keys import keys_of
from ..validation import check_same_length
from ..warning import warn


class LabelCodes(NamedTuple):
    """Integers that are equal just where the labels are. They lie in a range of `span`, which may have gaps."""

    values: Array
    least: int
    span: int

    def from_zero(self, rows: slice = slice(None)) -> Array:
        return np.asarray(np.subtract(self.values[rows], self.least, dtype=np.int64))

    def witnesses(self) -> Array:
        """For each code, a place where it occurs, or −1."""
        places = np.full(self.span, -1)
        places[self.from_zero()] = np.arange(len(self.values))
        return places


def as_labelling(labels: ArrayLike, name: str) -> Array:
    """A flat array with no missing label. None is a label like any other."""
    refuse_lazy(labels, name)
    has_tuples = isinstance(labels, list) and len(labels) > 0 and isinstance(labels[0], tuple)
    flat: Array = np.fromiter(labels, object) if has_tuples else np.asarray(to_host(labels))  # type: ignore[arg-type]
    if flat.ndim != 1:
        raise ValueError(f"{name} must be 1D: shape is {flat.shape}")
    if isinstance(labels, list | tuple) and flat.dtype.kind in "fSU" and set(map(type, labels)) not in ({str}, {float}):
        flat = np.asarray(labels, object)  # NumPy would turn 1 into text, or round a long integer.
    try:
        is_missing = np.ma.is_masked(labels) or (flat.dtype.kind in "fcmMO" and bool((flat != flat).any()))
    except TypeError:  # pandas' NA is neither true nor false.
        is_missing = True
    if is_missing:
        raise ValueError(f"{name} contains NaN or another missing label.")
    return flat


def codes_of(labels: Array) -> LabelCodes:
    """Whole numbers in a short range are their own codes. Anything else is hashed."""
    if not len(labels):
        return LabelCodes(np.empty(0, np.int64), 0, 0)
    if labels.dtype.kind in "biuf":
        least, greatest = labels.min().item(), labels.max().item()
        if labels.dtype.kind == "f" and max(-least, greatest) == np.inf:
            raise ValueError("A labelling contains infinity.")
        if labels.dtype.kind == "f" and (labels != np.rint(labels)).any():
            warn("Clustering metrics expects discrete values but received continuous values.")
        elif greatest - least < len(labels) + 256 and max(-least, greatest) < 2**53:
            whole = labels if np.can_cast(labels.dtype, np.int64) else labels.astype(np.int64)
            return LabelCodes(whole, int(least), int(greatest) - int(least) + 1)
    (codes,), (span,) = number(keys_of(labels)[:, None])
    return LabelCodes(codes, 0, int(span))


def named(labels: Array) -> tuple[Array, Array]:
    """The distinct labels, and each label's place among them. Objects keep the order in which they first appear."""
    codes = codes_of(labels)
    is_used = (witnesses := codes.witnesses()) >= 0
    return labels[witnesses[is_used]], codes.from_zero() if is_used.all() else (is_used.cumsum() - 1)[codes.from_zero()]


def clusters_of(labels: ArrayLike, n_rows: int, *, proper: bool = True) -> Clusters:
    """The partition of some rows. A `proper` one is neither a single cluster nor all singletons."""
    refuse_lazy(labels, "labels")
    labels = to_host(labels)
    if len(getattr(labels, "shape", ())) == 2:
        labels = column_or_1d(labels, warn=True)
    flat = as_labelling(labels, "labels")
    check_same_length(n_rows, len(flat))
    codes = codes_of(flat).from_zero()
    sizes = np.bincount(codes)
    if not sizes.all():
        codes, sizes = (np.cumsum(sizes > 0) - 1)[codes], sizes[sizes > 0]
    return checked(Clusters(codes.astype(np.int32), sizes), proper=proper)


def checked(clusters: Clusters, *, proper: bool) -> Clusters:
    if proper and not 1 < (k := len(clusters.sizes)) < clusters.labels.shape[0]:
        raise ValueError(f"Number of labels is {k}. Valid values are 2 to n_samples - 1 (inclusive)")
    return clusters
