"""The picture that ``--plot`` draws: the clusters, beside whatever else explains how they were found."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_nb.cli.features import Features
from fastcluster_nb.cli.messages import printable
from fastcluster_nb.cli.units import Scaling, scaled
from fastcluster_nb.cli.writing import Labels
from fastcluster_nb.parts import parts_of

SUFFIXES = (".png", ".svg", ".pdf")
CATEGORIES_DRAWN = 8  # of each column: the commonest
VALUES_DRAWN = 2**22  # of points that are not in memory


def check_available() -> None:
    try:
        import_module("fastcluster_nb.plot")
    except ImportError as error:
        raise ValueError(str(error)) from error


def draw(
    path: Path,
    features: Features,
    scaling: Scaling | None,
    labels: Labels,
    model: Any,
    selection: Any,
    *,
    is_own_data: bool,
) -> None:
    """`is_own_data` says that the model was fitted on these rows."""
    from matplotlib.figure import Figure

    from fastcluster_nb import plot

    n_rows, n_drawn = len(features.points), max(VALUES_DRAWN // len(features.names), 200)
    if parts_of(features.points) is not None:
        rows = np.random.default_rng(0).choice(n_rows, min(n_drawn, n_rows), replace=False, shuffle=False)
        rows.sort()
        features, labels = (
            features._replace(points=features.parts.take(rows)),
            labels._replace(codes=labels.codes[rows]),
        )
    points, names = _coordinates(features, scaling)
    is_map = getattr(model, "metric", None) == "haversine"
    if is_map:
        points, names = points[:, ::-1], names[::-1]
    in_same_space = not (is_map or features.categories)
    classes = np.array(labels.names)[labels.codes] if labels.names else labels.codes
    panels: list[Callable[..., Any]] = [
        partial(plot.clusters, points, classes, model=model if in_same_space else None, feature_names=names)
    ]
    if selection is not None:
        panels.append(partial(plot.selection, selection))
    if is_own_data and hasattr(model, "linkage_matrix_"):
        panels.append(partial(plot.dendrogram, model.linkage_matrix_, n_clusters=int(labels.codes.max()) + 1))
    if is_own_data and hasattr(model, "reachability_"):
        panels.append(partial(plot.reachability, model))

    figure = Figure(figsize=(6.4 * len(panels), 5.2), layout="constrained")
    if len(points) < n_rows:
        figure.suptitle(f"A sample of {len(points):,} of the {n_rows:,} rows")
    for place, panel in enumerate(panels, 1):
        panel(ax=figure.add_subplot(1, len(panels), place))
    figure.savefig(path, dpi=150)


def _coordinates(features: Features, scaling: Scaling | None) -> tuple[Array, list[str]]:
    """Numbers as the model saw them, and a 0 or 1 for each common category."""
    points = scaled(features.points, scaling)
    names = [printable(name) + (" (standardized)" if scaling else "") for name in features.names]
    if not features.categories:
        return points, names
    axes = [(name, points[:, j]) for j, name in enumerate(names) if j not in features.categories]
    for j, texts in features.categories.items():
        codes = features.points[:, j].astype(np.intp)
        for code in np.argsort(-np.bincount(codes), kind="stable")[:CATEGORIES_DRAWN]:
            axes.append((printable(f"{features.names[j]} is {texts[code]}"), codes == code))
    return np.stack([values for _, values in axes], axis=1, dtype=np.float64), [name for name, _ in axes]
