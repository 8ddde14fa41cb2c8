"""The codes that parts share: each column's values, numbered in the order in which they first appear in the whole."""

from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.categories import Codes
from fastcluster_kernels.inputs import check_some_weight
from fastcluster_kernels.placement import to_host

from ..keys import common_type, is_missing
from ..parts import Parts
from ..parts.datasets import weights_beside
from .coding import Coding, TableCoding
from .parted import Part, PartedRecords
from .reading import read


class _Coded(NamedTuple):
    """A part in its own codes, and the values that those stand for."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    codes: Codes
    values: list[list[Any]]


class _Vocabulary(NamedTuple):
    """For each column, its values under their keys, in the order of their first rows."""

    dtype: np.dtype[Any]
    columns: list[dict[Any, Any]]

    @classmethod
    def of(cls, part: _Coded) -> _Vocabulary:
        return cls(part.dtype, [{_key(value): value for value in column} for column in part.values])

    def merged(self, later: _Vocabulary) -> _Vocabulary:
        columns = [first | second | first for first, second in zip(self.columns, later.columns, strict=True)]
        return _Vocabulary(common_type(self.dtype, later.dtype), columns)


class PartedCoding(Coding):
    """A cluster reads the rows once, and holds their codes. One machine reads them twice, and spools their codes."""

    def __init__(self, rows: Parts, sample_weight: Any = None) -> None:
        coded = rows.mapped(_coded).settled().without_empty()
        weights = checked_weights(coded, sample_weight)
        dtype, columns = coded.mapped(_Vocabulary.of).reduced(_Vocabulary.merged)
        super().__init__(np.ones(len(columns), bool), dtype)
        self._values = [list(column.values()) for column in columns]
        self._codes = [dict(zip(column, count())) for column in columns]
        offsets, others = np.cumsum([0, *map(len, columns)]), [weights] if weights else []
        parts = coded.mapped(partial(_shared, self._codes, offsets), coded.given(coded.sizes.tolist()), *others)
        self.records = PartedRecords(parts.spooled(), weights, offsets)

    def codes(self, j: int, values: list[Any]) -> list[int]:
        return _looked_up(self._codes[j], values)

    def values(self, j: int, codes: Array) -> list[Any]:
        return [self._values[j][code] for code in codes]


def checked_weights(parts: Parts, sample_weight: Any) -> Parts | None:
    """The weights of parts of which none is empty."""
    if sample_weight is None:
        return None
    weights = weights_beside(parts, sample_weight).settled()
    check_some_weight(weights.mapped(np.any).reduced(max))
    return weights


def _key(value: Any) -> Any:
    return None if is_missing(value) else value


def _looked_up(codes: dict[Any, int], values: list[Any]) -> list[int]:
    return [codes[value] if value in codes else codes.get(_key(value), -1) for value in values]


def _coded(rows: Any) -> Any:
    """Empty rows are only there to be counted."""
    if not rows.shape[0]:
        return rows
    table = read(to_host(rows), keep_types=False)
    coding = TableCoding(table, np.ones(table.shape[1], bool))
    codes = coding.records.codes
    return _Coded(table.shape, table.dtype, codes, [coding.values(j, np.arange(n)) for j, n in enumerate(codes.sizes)])


def _shared(index: list[dict[Any, int]], offsets: Array, part: _Coded, n: int, weights: Array | None = None) -> Part:
    codes = np.concatenate([_looked_up(*column) for column in zip(index, part.values, strict=True)])
    if part.shape[0] != n or codes.min() < 0:
        raise ValueError("X changed between two passes of the fit: its rows must be the same each time they are read.")
    return Part(part.codes, codes + np.repeat(offsets[:-1], part.codes.sizes), offsets, n, weights)
