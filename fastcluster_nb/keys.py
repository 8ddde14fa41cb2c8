"""Keys for categories: arrays whose bytes are equal just where the values are, with all missing values alike."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.categories import number

CHUNK = 1 << 12
"""How many values are held as Python objects at a time."""


def is_missing(value: Any) -> bool:
    """None, and what does not equal itself: NaN, NaT and pandas' NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # NA is neither true nor false.
        return True


def common_type(a: np.dtype[Any], b: np.dtype[Any]) -> np.dtype[Any]:
    """One that holds the values of both. Left to itself, NumPy would turn numbers into text."""
    return np.result_type(a, b) if a.kind == b.kind or {a.kind, b.kind} <= set("iuf") else np.dtype(object)


def keys_of(values: Array) -> Array:
    """The keys of a column or a matrix, in the same shape."""
    if values.dtype.kind in "biuSUmM" and values.itemsize:
        return values
    if values.dtype.kind == "f" and values.itemsize <= 8:
        keys = np.add(values, 0, order="F")  # That turns −0 into 0.
        keys[np.isnan(keys)] = np.nan
        return keys
    keys = np.empty(values.shape, np.int32)
    try:
        _fill_keys(values.reshape(len(values), -1), keys.reshape(len(values), -1))
    except TypeError as error:
        raise TypeError(f"Each categorical argument must be a string, a number or hashable: {error}.") from error
    return keys


def _fill_keys(objects: Array, keys: Array) -> None:
    if not _by_dictionary(objects, keys):
        for j in range(objects.shape[1]):
            if objects.shape[1] == 1 or not _by_dictionary(objects[:, j : j + 1], keys[:, j : j + 1]):
                keys[:, j] = _by_hash(objects[:, j])


def _chunks(objects: Array) -> Iterator[tuple[slice, list[Any]]]:
    """By rows, which is usually the order of the objects in memory."""
    step = 1 + CHUNK * len(objects) // objects.size
    for first in range(0, len(objects), step):
        yield slice(first, first + step), objects[first : first + step].ravel().tolist()


def _by_dictionary(objects: Array, keys: Array) -> bool:
    """The fastest way, but a dictionary is large: this gives up if the distinct values are many."""
    index = defaultdict[Any, int](count().__next__)
    for rows, chunk in _chunks(objects):
        keys[rows] = np.fromiter(map(index.__getitem__, chunk), np.int32, len(chunk)).reshape(-1, keys.shape[1])
        if len(index) > 4 * CHUNK + len(objects) // 8:
            return False
    missing = np.fromiter(map(is_missing, index), bool, len(index))
    if np.count_nonzero(missing) > 1:
        keys[missing[keys]] = -1
    return True


def _by_hash(values: Array) -> Array:
    """Group values by their hashes, then confirm that each equals the last of its group."""
    codes, (size,) = number(np.fromiter(map(hash, values), np.int64, len(values))[:, None])
    keys: Array = codes[0]
    witnesses, strays = np.empty(size, object), defaultdict[Any, int](count(size).__next__)
    witnesses[keys] = values
    for rows, chunk in _chunks(values):
        expected, part = witnesses[keys[rows]].tolist(), keys[rows]
        if set(map(type, chunk)) <= {str, int} and chunk == expected:
            continue
        for i, (value, witness) in enumerate(zip(chunk, expected, strict=True)):
            if is_missing(value):
                part[i] = -1
            elif is_missing(witness) or value != witness:
                part[i] = strays[value]
    return keys
