"""Class labels of any type, and the numbers from 0 that stand for them."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.inputs import refuse_lazy

from ..metrics.labels import named


def as_labels(labels: ArrayLike | None, name: str, n_rows: int | None = None) -> Array:
    """A flat array, with a label for each of `n_rows` if that is given."""
    if labels is None:
        raise ValueError(f"LVQ requires {name} to be passed, but the target {name} is None.")
    refuse_lazy(labels, name)
    flat: Array = np.asarray(labels)
    if (
        flat.dtype.kind == "U"
        and isinstance(labels, list | tuple)
        and not set(map(type, labels)) <= {str, np.str_, list}
    ):
        flat = np.asarray(labels, object)  # NumPy would turn NaN or 1 into text.
    if flat.ndim != 1:
        flat = column_or_1d(flat, input_name=name, warn=True)
    if n_rows not in (None, len(flat)):
        raise ValueError(f"Found inconsistent numbers of samples: {n_rows} rows, but {len(flat)} labels in {name}.")
    return flat


def classes_of(labels: Array, name: str) -> Array:
    """The distinct labels, sorted."""
    try:
        classes = np.unique(labels)
        is_missing = any(label is None or label != label for label in classes)
    except TypeError as error:
        raise ValueError(f"The labels in {name} cannot be sorted: some are missing, or their types differ.") from error
    if is_missing:
        raise ValueError(f"{name} contains NaN or another missing label.")
    if any(isinstance(label, float | np.floating) and not float(label).is_integer() for label in classes):
        raise ValueError(f"Unknown label type: {name} is continuous or contains infinity, but LVQ needs classes.")
    return classes


def numbered(labels: Array, name: str) -> tuple[Array, Array]:
    """The classes, and the place of each label among them."""
    if labels.dtype.kind not in "biuSU":
        return (classes := classes_of(labels, name)), np.searchsorted(classes, labels)
    distinct, places = named(labels)  # Without sorting them all.
    classes, numbers = np.unique(distinct, return_inverse=True)
    return classes, numbers.take(places)


def encode(labels: Array, classes: Array, name: str) -> Array:
    """The place of each label among the classes."""
    place_of = {label: place for place, label in enumerate(classes)}
    present, places = numbered(labels, name)
    if unknown := [str(label) for label in present if label not in place_of]:
        raise ValueError(f"{name} has labels that are not among the classes {classes}: {', '.join(unknown[:5])}.")
    return np.array([place_of[label] for label in present], np.int64)[places]
