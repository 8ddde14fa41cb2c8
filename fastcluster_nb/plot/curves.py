"""Curves that help to choose parameters, and to judge a result."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import on_cpu

from .. import metrics
from ..neighbourhoods import Measure, MetricName
from ..selection import Selection, knee
from ..validation import check_integer, float_rows, require
from .style import INK, axes, colours, is_noise, labels_for, numbered, plain

_MOST_VERTICES = 2000
_MOST_TICKS = 30
_SCORES = {
    "elbow": "Loss",
    "silhouette": "Silhouette (higher is better)",
    "davies_bouldin": "Davies-Bouldin index (lower is better)",
    "bic": "BIC (lower is better)",
}


def selection(result: Selection, *, ax: Axes | None = None) -> Axes:
    """The scores of `select_k`, with its choice marked."""
    ax, (line, mark) = axes(ax), colours(np.array([0, 3]))
    ax.plot(result.k_values, result.scores, "o-", color=line)
    best = result.scores[result.k_values == result.best_k]
    ax.scatter([result.best_k], best, s=160, facecolors="none", edgecolors=[mark], lw=2, label=f"k = {result.best_k}")
    sampled = f", on {result.sample_size:,} rows" if result.sample_size else ""
    ax.set(xlabel="Number of clusters", ylabel=_SCORES[result.method] + sampled)
    if result.method == "elbow" and result.scores.all():
        ax.set_yscale("log")  # The knee is sought on this scale.
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(frameon=False)
    return ax


@on_cpu
def silhouettes(X: Matrix, labels: ArrayLike, *, metric: MetricName = "euclidean", ax: Axes | None = None) -> Axes:
    """Each row's silhouette, sorted within its cluster, and their mean. Noise takes no part."""
    X = float_rows(X)
    names, shades, places = numbered(labels_for(X, labels))
    if is_noise(names).any():
        kept = np.flatnonzero(places)
        X, places = X[np.ix_(kept, kept)] if metric == "precomputed" else X[kept], places[kept]
    values, ax = metrics.silhouette_samples(X, places, metric=metric), axes(ax)
    present, sizes = np.unique(places, return_counts=True)
    tops = np.cumsum(sizes + 0.15 * len(places) / len(sizes))
    for place, top, bars in zip(
        present, tops, np.split(values[np.lexsort((values, places))], sizes.cumsum()), strict=False
    ):
        steps = _thinned(len(bars))
        ax.fill_betweenx(
            top - np.append(steps, len(bars)), bars[np.append(steps, -1)], step="post", color=shades[place], lw=0
        )
    ax.axvline(values.mean(), color=INK, ls="--", lw=1, label=f"Mean {values.mean():.2f}")
    shown = slice(_MOST_TICKS if len(present) <= _MOST_TICKS else 0)
    ax.set_yticks((tops - sizes / 2)[shown], [plain(name) for name in names[present][shown]])
    ax.set(xlabel="Silhouette", ylabel="Cluster", xlim=(min(values.min() - 0.02, -0.1), 1), ylim=(tops[-1] * 1.02, 0))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def reachability(model: Any, *, ax: Axes | None = None) -> Axes:
    """The reachability of a fitted `OPTICS` in its order: clusters are the valleys. Unreached rows fill the height."""
    check_is_fitted(model)
    heights, labels, ax = model.reachability_[model.ordering_], model.labels_[model.ordering_], axes(ax)
    top = 1.05 * heights.max(initial=0, where=np.isfinite(heights)) or 1
    # A bar may stand for several rows: it has the tallest's height, so no wall is lost.
    starts = _thinned(len(heights))
    bars, widths = np.maximum.reduceat(np.minimum(heights, top), starts), np.diff(starts, append=len(heights))
    ax.bar(starts, bars, widths, align="edge", color=colours(labels[starts]), lw=0, antialiased=False)
    ax.set(xlabel="Place in the ordering", ylabel="Reachability", xlim=(0, len(heights)), ylim=(0, top))
    return ax


@on_cpu
def k_distances(X: Matrix, min_samples: int = 5, *, metric: MetricName = "euclidean", ax: Axes | None = None) -> Axes:
    """The `eps` at which each row becomes a core point of `DBSCAN`, ascending. The knee is a value to try."""
    check_integer("min_samples", min_samples, 1)
    X = float_rows(X)
    require("min_samples", min_samples, min_samples <= X.shape[0], f"at most the number of rows, {X.shape[0]}")
    distances = np.sort(Measure.of(metric, None, None, X).neighbourhoods(X).kth_distances(int(min_samples)))
    shares, ax = 100 * np.arange(1, len(distances) + 1) / len(distances), axes(ax)
    shown, (line, mark) = np.append(_thinned(len(distances)), -1), colours(np.array([0, 3]))
    ax.plot(shares[shown], distances[shown], color=line)
    if len(finite := distances[np.isfinite(distances)]):
        eps = finite[knee(shares[: len(finite)], finite)]
        ax.axhline(eps, color=mark, ls="--", lw=1, label=f"Knee: eps = {eps:.3g}")
        ax.legend(loc="upper left", frameon=False)
    ax.set(xlabel="Rows that are core points (%)", ylabel=f"eps, with min_samples = {min_samples}", ylim=(0, None))
    return ax


def _thinned(n: int) -> Array:
    return np.arange(0, n, -(-n // _MOST_VERTICES))
