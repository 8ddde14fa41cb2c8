"""The rows in two dimensions, coloured by cluster."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import on_cpu
from fastcluster_kernels.gaussians import has_matrices

from ..validation import densified, float_rows
from .style import INK, axes, colours, is_noise, labels_for, numbered, plain

_MOST_MARKERS = 20_000
_PIXELS = 400
_MOST_IN_LEGEND = 12
_MOST_CENTRES = 100
_SAMPLE = 1 << 22  # The values that the directions of a projection are found from.


class _View(NamedTuple):
    """Shows x at x @ basis − offset."""

    basis: Array
    offset: Array
    names: list[str]

    def of(self, rows: Matrix) -> Array:
        return np.asarray(rows @ self.basis - self.offset)


@on_cpu
def clusters(
    X: Matrix,
    labels: ArrayLike,
    *,
    model: Any = None,
    feature_names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The rows by cluster, with noise in grey. More than two features are projected on their principal components.

    Above 20,000 rows it draws their density, in the mean colour of each pixel's rows. A `model` adds its centres,
    or for a mixture the ellipses at two standard deviations. Rows that are not finite are left out.
    """
    names = list(getattr(X, "columns", ()) if feature_names is None else feature_names)
    X = float_rows(X)
    given = labels_for(X, labels)
    if not issparse(X) and not (finite := np.isfinite(X).all(axis=1)).all():
        X, given = X[finite], given[finite]
    ax, view, (kinds, shades, places) = axes(ax), _view(X, names), numbered(given)
    xy, noise = view.of(X), is_noise(kinds)
    if X.shape[1] == 1:  # One feature leaves the other axis to the clusters, each spread over a band.
        xy[:, 1] = places + np.random.default_rng(0).uniform(-0.3, 0.3, len(xy))
        ax.set_yticks([])
    (_scatter if len(xy) <= _MOST_MARKERS else _density)(ax, xy, shades[places], noise[places])
    if X.shape[1] > 1:
        _show_model(ax, model, view)
    ax.set(xlabel=view.names[0], ylabel=view.names[1])
    if len(kinds) <= _MOST_IN_LEGEND:
        marks = [
            Line2D([], [], color=shade, marker="x" if odd else "o", ls="")
            for shade, odd in zip(shades, noise, strict=True)
        ]
        texts = ["noise" if odd else plain(kind) for kind, odd in zip(kinds, noise, strict=True)]
        ax.legend(marks, texts, title="Cluster", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _view(X: Matrix, names: list[Any]) -> _View:
    n, d = X.shape
    if d <= 2:
        titles = [plain(name) for name in names] or [f"Feature {j + 1}" for j in range(d)]
        return _View(np.eye(d, 2), np.zeros(2), [*titles, ""])
    size = min(n, max(200, _SAMPLE // d), 5000)
    sample = densified(X[np.random.default_rng(0).choice(n, size, replace=False)]).astype(np.float64)
    centred = sample - sample.mean(axis=0)
    _, spreads, directions = np.linalg.svd(np.pad(centred, [(0, 1), (0, 0)]), full_matrices=False)
    shares = spreads[:2] ** 2 / ((spreads**2).sum() or 1)
    titles = [f"Principal component {j + 1} ({share:.0%} of the variance)" for j, share in enumerate(shares)]
    return _View(directions[:2].T, sample.mean(axis=0) @ directions[:2].T, titles)


def _scatter(ax: Axes, xy: Array, shades: Array, noise: Array) -> None:
    size = float(np.clip(8000 / len(xy), 2, 30))
    order = np.random.default_rng(0).permutation(np.flatnonzero(~noise))  # So that no cluster hides another.
    ax.scatter(xy[noise, 0], xy[noise, 1], c=shades[noise], s=size, marker="x", linewidths=0.6)
    ax.scatter(xy[order, 0], xy[order, 1], c=shades[order], s=size, linewidths=0, alpha=0.85)


def _density(ax: Axes, xy: Array, shades: Array, noise: Array) -> None:
    low, high = xy.min(axis=0), xy.max(axis=0)
    high = np.where(high > low, high, low + np.maximum(1, np.abs(low)))
    column, line = np.minimum((xy - low) / (high - low) * _PIXELS, _PIXELS - 1).astype(np.intp).T
    pixels, weights = line * _PIXELS + column, np.where(noise, 0.1, 1)  # Noise gives way to clusters.
    counts, totals = np.bincount(pixels, minlength=_PIXELS**2), np.bincount(pixels, weights, _PIXELS**2).clip(1e-9)
    channels = [(np.bincount(pixels, shade * weights, _PIXELS**2) / totals).clip(0, 1) for shade in shades.T]
    opacity = np.where(counts > 0, 0.35 + 0.65 * np.log1p(counts) / np.log1p(counts.max()), 0).clip(0, 1)
    image = np.column_stack([*channels, opacity]).reshape(_PIXELS, _PIXELS, 4)
    ax.imshow(image, extent=(low[0], high[0], low[1], high[1]), origin="lower", aspect="auto")


def _show_model(ax: Axes, model: Any, view: _View) -> None:
    centres = getattr(model, "means_", getattr(model, "cluster_centers_", getattr(model, "prototypes_", None)))
    if (
        centres is None
        or len(centres) > _MOST_CENTRES
        or centres.dtype.kind != "f"
        or centres.shape[1] != len(view.basis)
    ):
        return
    spots = view.of(centres)
    ax.scatter(spots[:, 0], spots[:, 1], color=INK, marker="X", s=60, edgecolors="white", linewidths=0.8, zorder=3)
    for c, spot in enumerate(spots if hasattr(model, "covariances_") else ()):
        spread = model.covariances_ if model.covariance_type == "tied" else model.covariances_[c]
        scaled = view.basis.T @ spread if has_matrices(model.covariance_type) else view.basis.T * spread
        variances, directions = np.linalg.eigh(scaled @ view.basis)
        (width, height), angle = 4 * np.sqrt(variances.clip(0)), np.degrees(np.arctan2(*directions[::-1, 0]))
        ax.add_patch(
            Ellipse(spot, width, height, angle=angle, fill=False, color=0.7 * colours(np.array([c]))[0], lw=1.5)
        )
