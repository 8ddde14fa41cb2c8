"""What the estimators that take any metric share."""

from typing import Any

from sklearn.base import ClusterMixin

from ..neighbourhoods import MetricName
from ..portable import Portable
from ..validation import check_integer, check_jobs, check_option


class MetricClusterer(ClusterMixin, Portable):  # type: ignore[misc]
    metric: MetricName
    algorithm: str
    leaf_size: int
    n_jobs: int | None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _check_hints(self) -> None:
        check_option("algorithm", self.algorithm, ["auto", "ball_tree", "kd_tree", "brute"])
        check_integer("leaf_size", self.leaf_size, 1)
        check_jobs(self.n_jobs)
