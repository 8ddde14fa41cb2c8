"""The tests of scikit-learn's that fail here, and why. There are two reasons, and no others are allowed.

Each must fail, and with the error that is given, so an entry can hide neither a fix nor a new fault.
"""

from typing import NamedTuple


class PrivateDetail(NamedTuple):
    """The test depends on something of scikit-learn's whose name starts with an underscore."""

    error: str


class DocumentedDifference(NamedTuple):
    """`words` are those with which docs/scikit-learn.md lists it."""

    error: str
    words: str


HINTS = "`algorithm`, `leaf_size`, `copy` and `copy_x` choose an implementation"
VERBOSE = "`verbose` prints lines"
SPARSE_GRAPH = "A sparse matrix must be symmetric and connected"
NO_ERROR, NO_WARNING = "DID NOT RAISE", "DID NOT WARN"

_NO_TREE = "correlation|cosine|matching|nan_euclidean|sqeuclidean|yule"
_NO_KD_TREE = "braycurtis|canberra|dice|hamming|jaccard|mahalanobis|rogerstanimoto|russellrao|seuclidean|sokalsneath"

# A key is a regular expression for the whole name of a test, with or without its parameters.
FAILURES = {
    # HDBSCAN
    "test_labelling_distinct": PrivateDetail("_single_linkage_tree_"),
    rf"test_hdbscan_algorithms\[({_NO_TREE})-(kd|ball)_tree]": DocumentedDifference(NO_ERROR, HINTS),
    rf"test_hdbscan_algorithms\[({_NO_KD_TREE})-kd_tree]": DocumentedDifference(NO_ERROR, HINTS),
    r"test_hdbscan_algorithms\[haversine-ball_tree]": DocumentedDifference("radians", "Haversine takes any numbers"),
    "test_hdbscan_cosine_metric_invalid_algorithm": DocumentedDifference(NO_ERROR, HINTS),
    r"test_hdbscan_precomputed_copy\[\w+-False]": DocumentedDifference("assert not True", "never written to"),
    "test_hdbscan_precomputed_non_brute": DocumentedDifference("must be square", HINTS),
    "test_hdbscan_sparse": DocumentedDifference(NO_ERROR, HINTS),
    "test_hdbscan_tree_invalid_metric": DocumentedDifference("takes 1 positional argument", HINTS),
    "test_hdbscan_sparse_distances_disconnected_graph": DocumentedDifference(NO_ERROR, SPARSE_GRAPH),
    "test_hdbscan_sparse_distances_too_few_nonzero": DocumentedDifference("No row has min_samples", SPARSE_GRAPH),
    # k-means
    "test_kmeans_init_auto_with_initial_centroids": PrivateDetail("_n_init"),
    "test_n_init_auto": PrivateDetail("_n_init"),
    "test_minibatch_kmeans_init_size": PrivateDetail("_init_size"),
    "test_sample_weight_(init|zero)": PrivateDetail("_init_centroids"),
    "test_kmeans_tol_scaled_by_mean_feature_variance": PrivateDetail("_tol"),
    "test_kmeans_blas_limited_in_openmp_loop": PrivateDetail("assert []"),  # It spies on `_kmeans`.
    "test_kmeans_plusplus_sparse_int64_indices": DocumentedDifference(NO_ERROR, "64-bit sparse indices"),
    "test_warning_elkan_1_cluster": DocumentedDifference(NO_WARNING, HINTS),
    "test_kmeans_verbose": DocumentedDifference("Initialization complete", VERBOSE),
    "test_minibatch_declared_convergence": DocumentedDifference("Converged", VERBOSE),
    # Spectral clustering
    "test_verbose": DocumentedDifference("Computing label assignment", VERBOSE),
    # Mixtures
    "test_gaussian_mixture_precisions_init": PrivateDetail("_set_parameters"),
    "test_gaussian_mixture_all_init_does_not_estimate_gaussian_parameters": PrivateDetail("call_count"),
    "test_check_weights": DocumentedDifference("but got max value", "swaps their least and greatest"),
    r"test_score\[float32]": DocumentedDifference("not almost equal to 7 decimals", "float32 arithmetic"),
    "test_gaussian_mixture_setting_best_params": DocumentedDifference("ill-defined", "a variance of rounding error"),
    # Indices
    "test_davies_bouldin_score": DocumentedDifference("inf == 0.0", "0 where two means coincide"),
}
