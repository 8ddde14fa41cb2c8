"""From a method and its input to the algorithm that builds the hierarchy."""

from scipy.sparse import issparse

from fastcluster_kernels.arrays import Matrix
from fastcluster_kernels.hierarchies import Merges, Triangle, check_centroids
from fastcluster_kernels.inputs import as_dense
from fastcluster_kernels.metrics import Metric

from ..memory import check_room
from ..neighbourhoods import Measure
from ..progress import Report
from ..validation import densified
from .centroids import closest_centroids, ward
from .distances import Rows, Stored
from .matrices import OF_CENTROIDS, from_matrix, from_rows
from .single import single

METHODS = ("single", "complete", "average", "weighted", "ward", "centroid", "median")


def rows_for(X: Matrix, method: str, measure: Measure) -> Rows | Stored:
    """Check that a method can take these rows under this metric."""
    if X.shape[0] < 2:
        raise ValueError(f"Found array with {X.shape[0]} sample(s), while a minimum of 2 is required to merge.")
    if method in OF_CENTROIDS:
        if measure.engine_metric() != Metric("euclidean"):
            raise ValueError(
                f"{measure.metric} was provided as metric. {method.title()} can only work with euclidean distances."
            )
        if issparse(X):
            check_room(32 * X.shape[0] * X.shape[1], "Dense centroids", "Use average linkage, or fewer features.")
        X = as_dense(densified(X), "X")
        check_centroids(X)
    return Stored(X) if measure.is_precomputed else Rows(X, measure)


def hierarchy(rows: Rows | Stored, method: str, report: Report) -> Merges:
    if isinstance(rows, Stored):
        return from_matrix(Triangle.of(rows.X, len(rows)), method, report, overwrite=False)
    if method == "single":
        return single(rows, report)
    if method == "ward":
        return ward(rows.X, report)
    return closest_centroids(rows.X, method, report) if method in OF_CENTROIDS else from_rows(rows, method, report)
