"""What lets an estimator that was fitted on a GPU or a cluster go to a machine that has neither."""

from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from fastcluster_kernels.inputs import is_lazy
from fastcluster_kernels.placement import like


class Portable(BaseEstimator):  # type: ignore[misc]
    """Its pickles hold NumPy arrays only: lazy attributes, which stand for data that is elsewhere, are left out."""

    _per_row: ClassVar[tuple[str, ...]] = ("labels_",)
    """The attributes that are left where the fitted data was."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: like(None, value) for name, value in super().__getstate__().items() if not is_lazy(value)}
