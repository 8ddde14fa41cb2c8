from sklearn.utils.estimator_checks import parametrize_with_checks

from fastcluster_nb import DBSCAN, HDBSCAN, OPTICS, GaussianMixture, KMeans, KMedoids, MeanShift, MiniBatchKMeans

RANDOM_DRAWS = "a row of weight 2 and two equal rows take different random draws"
CANNOT_APPLY = {
    "check_sample_weight_equivalence_on_dense_data": RANDOM_DRAWS,
    "check_sample_weight_equivalence_on_sparse_data": RANDOM_DRAWS,
}


def expected_failed_checks(estimator):
    return CANNOT_APPLY if isinstance(estimator, KMeans | MiniBatchKMeans) else {}


@parametrize_with_checks(
    [
        KMeans(),
        KMeans(metric="cosine"),
        MiniBatchKMeans(),
        GaussianMixture(),
        KMedoids(),
        DBSCAN(),
        HDBSCAN(),
        OPTICS(),
        MeanShift(),
        MeanShift(kernel="gaussian", assign_labels="visits", bandwidth=0.5),
    ],
    expected_failed_checks=expected_failed_checks,
)
def test_estimator_check(estimator, check):
    check(estimator)
