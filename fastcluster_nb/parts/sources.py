"""Which inputs come in parts, and methods that take them a part at a time."""

import copy
from collections.abc import Callable
from functools import partial, wraps
from pkgutil import resolve_name
from typing import Any, cast

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.inputs import is_lazy
from fastcluster_kernels.placement import like

from .parts import Parts
from .stored import is_stored, stored_parts


def parts_of(X: Any) -> Parts | None:
    """The parts of a Dask collection or of a large array on disk. None for anything else."""
    if type(X) is np.ndarray or isinstance(X, Parts):
        return X if isinstance(X, Parts) else None
    if is_lazy(X):
        from .scattered import Scattered

        return Scattered(X)
    return stored_parts(X) if is_stored(X) else None


def row_by_row[Method: Callable[..., Any]](method: Method) -> Method:
    """Let a fitted model's method whose answer for a row depends on that row alone take an X that comes in parts."""
    name = f"{method.__module__}:{method.__qualname__}"  # The model's own attribute may be a subclass's override.

    @wraps(method)
    def in_parts(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if (parts := parts_of(X)) is None:
            return method(self, X, *args, **kwargs)
        first = resolve_name(name)(self, parts.example, *args, **kwargs)
        if hasattr(first, "columns") and not parts.is_local:
            raise TypeError(
                "X is a Dask collection, and set_output would gather all its answers in one data frame here. "
                'Use set_output(transform="default") for a Dask array, or pass X.compute() if it fits in memory.'
            )
        example, model = np.asarray(first), for_workers(self)
        return parts.mapped(partial(_answers, model, name, args, kwargs, example)).joined(example)

    return cast(Method, in_parts)


def for_workers(model: Any) -> Any:
    """A copy of a fitted model, without labels that it has no use for: they would go to every worker."""
    model = copy.copy(model)
    if hasattr(model, "labels_") and not getattr(model, "_predicts_from_labels", False):
        model.labels_ = None
    return model


def _answers(model: Any, name: str, args: Any, kwargs: Any, example: Array, rows: Any) -> Any:
    if not rows.shape[0]:
        return like(rows, example[:0])
    answers = resolve_name(name)(model, rows, *args, **kwargs)
    return np.asarray(answers) if hasattr(answers, "columns") else answers  # `set_output` may have made a frame.
