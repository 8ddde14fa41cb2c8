"""What each estimator's fitted state must look like. These names are part of the file format.

d is the number of features, n of rows and k of clusters.
"""

from typing import Any

import numpy as np

from fastcluster_kernels.cf_tree import Entries, Nodes, Tree

from ..density.membership import Members
from ..kmeans.minibatch import Stream
from ..lvq.training import TrainingState
from ..neighbourhoods import Measure
from .birch import is_sound
from .checks import Check, Sizes, array, count, either, fields, floats, indices, instance, number, optional, rows

RECORDS: dict[str, Any] = {
    "measure": Measure,
    "members": Members,
    "stream": Stream,
    "codebook": TrainingState,
    "cf_tree": Tree,
    "cf_nodes": Nodes,
    "cf_entries": Entries,
}
"""The named tuples that a state may hold, by their tags."""


def _is_linkage(value: Any, sizes: Sizes) -> bool:
    return floats(sizes["n"] - 1, 4, finite=False, least=0)(value, sizes)


_MEASURE = fields(instance(str), instance(dict), kind=Measure)
_LABELS, _NOISY_LABELS = indices("n", below="k"), indices("n", below="n", least=-1)
_CENTRES = {"cluster_centers_": floats("k", "d"), "labels_": optional(_LABELS)}
_MODES = {"cluster_centers_": array("k", "d"), "labels_": optional(_LABELS)}
_SPREADS = either(floats("k", "d", "d"), floats("d", "d"), floats("k", "d"), floats("k"))
_PER_ROW = floats("n", finite=False)
_HIERARCHY = {"labels_": indices("n", below="n"), "linkage_matrix_": _is_linkage}

SCHEMAS: dict[str, dict[str, Check]] = {
    "KMeans": _CENTRES,
    "MiniBatchKMeans": {
        **_CENTRES,
        "_stream": fields(floats("k", "d"), floats("k", least=0), count(), count(), kind=Stream),
        "_random": instance(np.random.RandomState),
        "_batch_size": count(least=1),
    },
    "GaussianMixture": {
        "means_": floats("k", "d"),
        "weights_": floats("k", least=0),
        "labels_": optional(_LABELS),
        "covariances_": _SPREADS,
        "precisions_cholesky_": _SPREADS,
        "_originals": instance(dict),
    },
    "KMedoids": {
        "_measure": _MEASURE,
        "cluster_centers_": optional(floats("k", "d")),
        "labels_": indices("n"),
        "medoid_indices_": indices("k", below="n"),
    },
    "KModes": _MODES,
    "KPrototypes": _MODES | {"categorical_": indices("categorical", below="d"), "gamma_": number(0)},
    "LVQ": {
        "classes_": array("classes"),
        "prototypes_": floats("k", "d"),
        "prototype_labels_": array("k"),
        "_model": fields(
            floats("k", "d"), indices("k", below="classes"), floats("k"), number(0), count(), kind=TrainingState
        ),
        "_seed": count(),
    },
    "DBSCAN": {
        "labels_": _NOISY_LABELS,
        "core_sample_indices_": indices("cores", below="n"),
        "components_": rows("cores", "d"),
        "_measure": _MEASURE,
        "_eps": number(0),
    },
    "HDBSCAN": {
        "labels_": indices("n", below="n", least=-3),
        "probabilities_": _PER_ROW,
        "single_linkage_tree_": _is_linkage,
        "_members": fields(
            _MEASURE,
            optional(rows("finite", "d")),
            floats("finite", finite=False),
            indices("finite", below="finite", least=-1),
            floats("k", finite=False),
            count(least=1),
            number(1e-100),
            kind=Members,
        ),
    },
    "AgglomerativeClustering": _HIERARCHY,
    "DIANA": _HIERARCHY,
    "Birch": {
        "subcluster_centers_": floats("k", "d"),
        "subcluster_sizes_": indices("k"),
        "subcluster_labels_": indices("k", least=-3),
        "threshold_": number(0),
        "_tree": is_sound,
    },
    "SpectralClustering": {"labels_": indices("n", below="n"), "affinity_matrix_": rows("n", "n")},
    "OPTICS": {
        "labels_": _NOISY_LABELS,
        "ordering_": indices("n", below="n"),
        "predecessor_": indices("n", below="n", least=-1),
        "reachability_": _PER_ROW,
        "core_distances_": _PER_ROW,
    },
    "MeanShift": {
        "cluster_centers_": floats("k", "d"),
        "labels_": indices("n", below="k", least=-1),
        "bandwidth_": number(0),
        "_visits": optional(fields(floats("windows", "d"), indices("windows", below="k"), array("windows"))),
    },
}

_FEATURES = {"n_features_in_": count("d", least=1), "feature_names_in_": optional(array("d"))}


def check_state(estimator: str, state: dict[str, Any]) -> None:
    """A state is that of an estimator that was never fitted, or it is whole and consistent."""
    sizes: Sizes = {}
    for name, check in (_FEATURES | SCHEMAS[estimator]).items() if SCHEMAS[estimator].keys() & state.keys() else ():
        if not check(state.get(name), sizes):
            raise ValueError(f"{estimator}'s {name} is missing, or has a wrong type, shape or value.")
