"""What a set of labelled prototypes can do once it is fitted."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastcluster_kernels import pairwise_distances
from fastcluster_kernels.arrays import Array, Floats, Matrix
from fastcluster_kernels.dispatch import as_centres, follows_data, on_cpu, prepare
from fastcluster_kernels.inputs import refuse_lazy
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.placement import to_host
from fastcluster_kernels.slices import in_slices

from ..parts import row_by_row
from ..validation import float_rows


class NearestPrototype(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    prototypes_: Floats
    prototype_labels_: Array

    @row_by_row
    @follows_data
    def predict(self, X: Matrix) -> Array:
        """The label of each row's nearest prototype, of shape (n_samples,). A tie goes to the lowest index."""
        points = prepare(self._rows(X), Metric("euclidean"))
        nearest: Array = to_host(points.nearest(as_centres(self.prototypes_, points, name="prototypes_")))
        return in_slices(self.prototype_labels_.take, nearest)

    @row_by_row
    @follows_data
    def transform(self, X: Matrix) -> Floats:
        """The distance from each row to each prototype, of shape (n_samples, n_prototypes)."""
        return pairwise_distances(self._rows(X), self.prototypes_)

    @on_cpu
    def score(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows that get their label."""
        for name, values in {"X": X, "y": y, "sample_weight": sample_weight}.items():
            refuse_lazy(values, name)
        return float(super().score(X, y, sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "prototypes_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.prototypes_)

    def _rows(self, X: Matrix) -> Matrix:
        check_is_fitted(self)
        return float_rows(X, self, reset=False, sparse=False)
