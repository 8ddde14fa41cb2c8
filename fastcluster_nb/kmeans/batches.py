"""The batches of mini-batch k-means: rows drawn by weight, with replacement."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.dispatch import Dataset, Points

_SHARE_IN_HAND = 16  # Of rows on disk, a sixteenth is read at a time,
_IN_HAND_IN_ANY_CASE = 1 << 24  # or this many bytes.
_BYTES_TO_FIND_A_ROW = 48


def batches(data: Dataset, size: int, random: np.random.RandomState) -> Iterator[Points]:
    """Each is drawn when it is asked for. From disk, the rows of many are fetched in one pass."""
    locate, in_hand = _locator(data), np.empty(0, np.intp)
    row_bytes = data.n_features * data.dtype.itemsize
    room = max(len(data) * row_bytes // _SHARE_IN_HAND, _IN_HAND_IN_ANY_CASE) // (row_bytes + _BYTES_TO_FIND_A_ROW)
    while True:
        rows = locate(random.random_sample(size))
        if isinstance(data, Points):
            yield data.take(rows, weighted=False)
            continue
        places = in_hand.searchsorted(rows)
        if places.max() == len(in_hand) or (in_hand[places] != rows).any():
            in_hand, pool = np.union1d(rows, locate(_coming(random, room // 2))), None
            pool, places = data.take(in_hand, weighted=False), in_hand.searchsorted(rows)
        assert pool is not None
        yield pool.take(places)


def _coming(random: np.random.RandomState, count: int) -> Array:
    """The uniform numbers that may come next, whatever else is drawn between batches.

    Each is made of two of the generator's words, so they are those that start at an even word and at an odd one.
    """
    even, odd = copy.deepcopy(random), copy.deepcopy(random)
    odd.bytes(4)
    return np.append(even.random_sample(count), odd.random_sample(count))


def _locator(data: Dataset) -> Callable[[Array], Array]:
    """From numbers in [0, 1) to rows."""
    if not data.is_weighted:
        return partial(_equal_shares, len(data))
    ends = data.per_row(attrgetter("weights"), np.float64).cumsum()
    ends /= ends[-1]
    cells = 1 << min(len(ends).bit_length(), 16)
    return partial(_unequal_shares, ends, ends.searchsorted(np.arange(cells) / cells, side="right"))


def _unequal_shares(ends: Array, guide: Array, uniforms: Array) -> Array:
    """A guide to the first row of each cell of [0, 1) spares most searches (Chen and Asau, 1974).

    The rest go in ascending order, and so follow one another's paths.
    """
    rows = guide.take((uniforms * len(guide)).astype(np.intp))
    rows += ends.take(rows) <= uniforms
    if len(rest := (ends.take(rows) <= uniforms).nonzero()[0]):
        rest = rest[uniforms[rest].argsort()]
        rows[rest] = ends.searchsorted(uniforms[rest], side="right")
    return rows


def _equal_shares(n: int, uniforms: Array) -> Array:
    """What a search among 1/n, 2/n, ... gives, with the same rounding."""
    rows = (uniforms * n).astype(np.intp)
    rows += (rows + 1) / n <= uniforms
    rows -= rows / n > uniforms
    return rows
