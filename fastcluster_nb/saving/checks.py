"""Checks on one fitted attribute. Sizes have names, and each name stands for one size throughout a model."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.sparse import issparse

type Sizes = dict[str, int]
type Check = Callable[[Any, Sizes], bool]
type Size = str | int


def _has_shape(value: Any, shape: tuple[Size, ...], sizes: Sizes) -> bool:
    return len(value.shape) == len(shape) and all(
        found == (sizes.setdefault(size, found) if isinstance(size, str) else size)
        for found, size in zip(value.shape, shape, strict=True)
    )


def array(*shape: Size) -> Check:
    """Of any type."""
    return lambda value, sizes: isinstance(value, np.ndarray) and _has_shape(value, shape, sizes)


def floats(*shape: Size, finite: bool = True, least: float = -np.inf) -> Check:
    def check(value: Any, sizes: Sizes) -> bool:
        if not (array(*shape)(value, sizes) and value.dtype in (np.float32, np.float64)):
            return False
        return not (value < least).any() and (not finite or bool(np.isfinite(value).all()))

    return check


def rows(*shape: Size) -> Check:
    """Dense or sparse. Their values are checked whenever they are used."""
    return lambda value, sizes: (issparse(value) or isinstance(value, np.ndarray)) and _has_shape(value, shape, sizes)


def indices(*shape: Size, below: str | None = None, least: int = 0) -> Check:
    def check(value: Any, sizes: Sizes) -> bool:
        if not (array(*shape)(value, sizes) and value.dtype.kind in "iu"):
            return False
        return not value.size or (value.min() >= least and (below is None or value.max() < sizes[below]))

    return check


def count(name: str | None = None, least: int = 0) -> Check:
    """A whole number, which may be one of the sizes."""

    def check(value: Any, sizes: Sizes) -> bool:
        if not (isinstance(value, Integral) and int(value) >= least):
            return False
        return name is None or sizes.setdefault(name, int(value)) == value

    return check


def number(least: float = -np.inf) -> Check:
    return lambda value, _: isinstance(value, Real) and float(value) >= least


def instance(kind: type) -> Check:
    return lambda value, _: isinstance(value, kind)


def optional(check: Check) -> Check:
    """It may be absent, or None."""
    return lambda value, sizes: value is None or check(value, sizes)


def either(*checks: Check) -> Check:
    return lambda value, sizes: any(check(value, dict(sizes)) for check in checks)


def fields(*checks: Check, kind: type[tuple[Any, ...]] = tuple) -> Check:
    """A tuple, with a check for each of its fields."""

    def check(value: Any, sizes: Sizes) -> bool:
        if not (type(value) is kind and len(value) == len(checks)):
            return False
        return all(each(field, sizes) for each, field in zip(checks, value, strict=True))

    return check
