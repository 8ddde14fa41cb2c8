"""Draws the README's picture: ``python docs/gallery.py``."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn import datasets
from sklearn.base import clone
from sklearn.preprocessing import scale

import fastcluster_nb as nb
from fastcluster_nb import plot

N = 1000
SHAPES = [  # The rows, and their number of clusters.
    (datasets.make_circles(N, factor=0.5, noise=0.05, random_state=0)[0], 2),
    (datasets.make_moons(N, noise=0.06, random_state=0)[0], 2),
    (datasets.make_blobs(N, centers=[[0, 0], [7, 2], [13, 0]], cluster_std=[1, 2, 0.5], random_state=0)[0], 3),
    (datasets.make_blobs(N, centers=[[0, 0], [0, 8], [0, 16]], random_state=0)[0] @ [[3, 2.4], [0, 0.6]], 3),
]
ESTIMATORS = [
    nb.KMeans(random_state=0),
    nb.GaussianMixture(n_init=20, init_params="random_from_data", random_state=0),
    nb.MeanShift(bandwidth=0.8),
    nb.AgglomerativeClustering(),
    nb.SpectralClustering(affinity="nearest_neighbors", random_state=0),
    nb.DBSCAN(eps=0.17),
    nb.HDBSCAN(min_cluster_size=30, min_samples=10),
]


def main() -> None:
    figure = Figure((13, 7), layout="constrained")
    for row, (X, k) in zip(figure.subplots(len(SHAPES), len(ESTIMATORS)), SHAPES, strict=True):
        for ax, template in zip(row, ESTIMATORS, strict=True):
            count = [name for name in ("n_clusters", "n_components") if name in template.get_params()][:1]
            model = clone(template).set_params(**dict.fromkeys(count, k))
            plot.clusters(scale(X), np.asarray(model.fit_predict(scale(X))), model=model, ax=ax)
            ax.set(xticks=[], yticks=[], xlabel="", ylabel="")
            ax.spines[:].set_color("0.85")
            if ax.get_legend():
                ax.get_legend().remove()
            if X is SHAPES[0][0]:
                ax.set_title(type(model).__name__, fontsize=10.5)
    figure.savefig(Path(__file__).with_suffix(".png"), dpi=90)


if __name__ == "__main__":
    main()
