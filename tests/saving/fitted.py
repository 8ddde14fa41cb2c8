"""One fitted model of each kind. Run as a module, it writes the files of the current format that are missing."""

from pathlib import Path

import numpy as np

import fastcluster_nb as nb
from fastcluster_nb.saving.archive import VERSION
from tests.samples import sample

X, NEW = sample("blobs", 40, 2), sample("blobs", 60, 2)[30:]
CLASSES = np.where(X[:, 0] > 0, "east", "west")


def as_table(rows):
    """A number, and a category that is sometimes missing."""
    return np.array([[x, None if y > 3 else f"band {y // 2:.0f}"] for x, y in rows], object)


FITS = {
    "KMeans": lambda: nb.KMeans(3, random_state=0).fit(X.astype(np.float32)),
    "MiniBatchKMeans": lambda: nb.MiniBatchKMeans(3, init=X[:3], n_init=1, random_state=0).partial_fit(X),
    "GaussianMixture": lambda: nb.GaussianMixture(2, random_state=0).fit(X.astype(np.float32)),
    "KMedoids": lambda: nb.KMedoids(3, metric="minkowski", metric_params={"p": 3}, random_state=0).fit(X),
    "KModes": lambda: nb.KModes(3).fit(as_table(X.round())),
    "KPrototypes": lambda: nb.KPrototypes(3, categorical=[1], random_state=0).fit(as_table(X)),
    "LVQ": lambda: nb.LVQ("olvq1", random_state=0).fit(X, CLASSES),
    "DBSCAN": lambda: nb.DBSCAN(1.5, min_samples=3).fit(X),
    "HDBSCAN": lambda: nb.HDBSCAN(3, store_centers="both").fit(np.vstack([X, [np.nan, 0]])),
    "AgglomerativeClustering": lambda: nb.AgglomerativeClustering(3, compute_distances=True).fit(X),
    "DIANA": lambda: nb.DIANA(3).fit(X),
    "Birch": lambda: nb.Birch(threshold=1, branching_factor=4, n_clusters=nb.KMeans(3, random_state=0)).fit(X),
    "SpectralClustering": lambda: nb.SpectralClustering(3, affinity="nearest_neighbors", random_state=0).fit(X),
    "OPTICS": lambda: nb.OPTICS(min_samples=3).fit(X),
    "MeanShift": lambda: nb.MeanShift(bandwidth=2, assign_labels="visits").fit(X),
}


def answers(model):
    """What a model says of new rows or, if it cannot predict, of its own."""
    if not hasattr(model, "predict"):
        return model.labels_.tolist()
    return model.predict(as_table(NEW.round()) if isinstance(model, nb.KModes | nb.KPrototypes) else NEW).tolist()


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"version{VERSION}")
    folder.mkdir(exist_ok=True)
    for name, fit in FITS.items():
        if not (path := folder / f"{name}.model").exists():
            nb.save(model := fit(), path, {"answers": answers(model), "attributes": sorted(vars(model))})
