import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy
from sklearn.metrics import silhouette_score

import fastcluster_nb as nb
from fastcluster_nb import plot
from fastcluster_nb.plot.style import NOISE
from tests import naive
from tests.samples import sample

X = sample("blobs", 200, 2)
LABELS = np.arange(200) % 4 - 1


@pytest.fixture
def ax():
    """Whatever a test draws must render."""
    figure = Figure()
    yield figure.subplots()
    figure.savefig(io.BytesIO(), dpi=20)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_noise_is_set_apart_and_names_stay_text(ax):
    assert plot.clusters(pd.DataFrame(X, columns=[r"$\oops{$", "b"]), LABELS, ax=ax) is ax
    noise, others = ax.collections
    assert_allclose(noise.get_offsets(), X[LABELS < 0])
    assert (len(others.get_offsets()), legend(ax), ax.get_ylabel()) == (150, ["noise", "0", "1", "2"], "b")


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_a_plane_in_more_dimensions_keeps_its_shape_and_its_ellipses(kind, ax):
    rows = np.column_stack([X, np.zeros(200)]) + 1e6
    model = nb.GaussianMixture(2, covariance_type=kind, random_state=0).fit(rows)
    plot.clusters(rows, -np.ones(200, int), model=model, ax=ax)
    shown = ax.collections[0].get_offsets()
    assert_allclose(naive.distances(shown, shown), naive.distances(X, X), atol=1e-6)
    spread = model.covariances_ if kind == "tied" else model.covariances_[0]
    variances = np.linalg.eigvalsh(spread if np.ndim(spread) == 2 else np.eye(3) * spread)[1:]
    assert_allclose([ax.patches[0].width, ax.patches[0].height], 4 * np.sqrt(variances), rtol=1e-6)


def test_many_rows_become_an_image(ax):
    rows = np.repeat([[0, 0], [1, 1], [np.nan, 0]], 15_000, axis=0)
    image = plot.clusters(rows, np.repeat([-1, 0, -3], 15_000), ax=ax).images[0].get_array()
    assert np.count_nonzero(image[..., 3]) == 2
    assert_allclose(image[0, 0, :3], NOISE)


def test_one_feature_and_labels_of_text(ax):
    assert legend(plot.clusters(X[:, :1], np.array(["_a", "b"])[LABELS % 2], ax=ax)) == ["_a", "b"]
    with pytest.raises(ValueError, match="200 rows"):
        plot.clusters(X, LABELS[1:], ax=ax)


def test_selection(ax):
    result = nb.select_k(X, range(2, 6), "elbow", random_state=0)
    assert_allclose(plot.selection(result, ax=ax).lines[0].get_ydata(), result.scores)
    assert legend(ax) == [f"k = {result.best_k}"]


def test_silhouettes_leave_noise_out(ax):
    plot.silhouettes(X, LABELS, ax=ax)
    assert ax.lines[0].get_xdata()[0] == pytest.approx(silhouette_score(X[LABELS >= 0], LABELS[LABELS >= 0]))
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["0", "1", "2"]


def test_a_dendrogram_has_scipys_leaves_and_takes_any_depth(ax):
    Z = hierarchy.linkage(X, "average")
    ticks = plot.dendrogram(Z, n_clusters=3, max_leaves=25, ax=ax).get_xticklabels()
    assert [tick.get_text() for tick in ticks] == hierarchy.dendrogram(Z, 25, "lastp", no_plot=True)["ivl"]
    assert len(np.unique(ax.collections[0].get_colors(), axis=0)) == 4
    chain = np.array([[i + 1, 4999 + i if i else 0, i, i + 2] for i in range(4999)], float)
    assert plot.dendrogram(chain, max_leaves=2, ax=ax).get_xticklabels()[1].get_text() == "(4,999)"


def test_reachability(ax):
    model = nb.OPTICS().fit(X)
    heights = [bar.get_height() for bar in plot.reachability(model, ax=ax).patches]
    assert_allclose(heights[1:], model.reachability_[model.ordering_][1:])


def test_k_distances_are_where_rows_become_core(ax):
    shares, radii = plot.k_distances(X, 6, ax=ax).lines[0].get_data()
    assert len(nb.DBSCAN(radii[120], min_samples=6).fit(X).core_sample_indices_) == pytest.approx(
        2 * shares[120], abs=1
    )
