"""What lets an estimator that was fitted on a GPU go to a machine that has none."""

from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from fastcluster_kernels.placement import like


class Portable(BaseEstimator):  # type: ignore[misc]
    """Its pickles hold NumPy arrays only."""

    _per_row: ClassVar[tuple[str, ...]] = ("labels_",)
    """The attributes that are left where the fitted data was."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: like(None, value) for name, value in super().__getstate__().items()}
