"""What a saved model carries besides itself: its columns and their scaling."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from fastcluster_nb.cli import choosing
from fastcluster_nb.cli.algorithms import algorithm_of
from fastcluster_nb.cli.features import Features, Place, Rules, gather
from fastcluster_nb.cli.table import Form, Table
from fastcluster_nb.cli.units import Scaling

KEY = "command_line"


class Recipe(NamedTuple):
    columns: list[str] | None  # None if the model knows no names
    scaling: Scaling | None = None
    keep_missing: bool = False


def as_metadata(recipe: Recipe) -> dict[str, Any]:
    scaling = recipe.scaling and {name: values.tolist() for name, values in recipe.scaling._asdict().items()}
    return {KEY: recipe._asdict() | {"scaling": scaling}}


def recipe_of(model: Any, metadata: Any) -> Recipe:
    """The recipe in a file's metadata. A model that was saved from Python has the names of its data frame at most."""
    if not isinstance(metadata, dict) or KEY not in metadata:
        names = vars(model).pop("feature_names_in_", None)  # Matched here, and the model then gets a plain array.
        return Recipe(None if names is None else [name.strip() for name in names])
    damaged = ValueError("The model's record of its columns and scaling is damaged.")
    try:
        columns, scaling, keep_missing = (metadata[KEY][field] for field in Recipe._fields)
        scaling = Scaling(*(np.array(scaling[field], np.float64) for field in Scaling._fields)) if scaling else None
    except (KeyError, TypeError, ValueError) as error:
        raise damaged from error
    if not (isinstance(columns, list) and columns and all(isinstance(name, str) for name in columns)):
        raise damaged
    if scaling and not all(part.shape == (model.n_features_in_,) and np.isfinite(part).all() for part in scaling):
        raise damaged
    return Recipe(columns, scaling, bool(keep_missing))


def follow(recipe: Recipe, model: Any, table: Table, place: Place, *, skip_missing: bool) -> Features:
    """The model's columns in another table, wherever they stand in it."""
    is_text = _text_features(model)
    if recipe.columns is None:
        columns = list(choosing.choose(table, [], [], algorithm_of(model).reads).forms)
    else:
        columns = _match(table, recipe.columns)
    forms: dict[int, Form] = {}
    n_features = 0
    for column in columns:
        forms[column] = table.as_categories(column) if n_features in is_text else table.as_numbers(column)
        n_features += forms[column].width or 1
    if n_features != model.n_features_in_:
        found = ", ".join(repr(table.title(column)) for column in columns[:8])
        raise ValueError(f"The model takes {model.n_features_in_} features, but the file has {n_features}, in {found}.")
    left_out = {column: "not in the model" for column in range(len(table.names)) if column not in forms}
    rules = Rules(skip_missing, recipe.keep_missing, can_exclude=False)
    return gather(table, choosing.Choice(forms, left_out), rules, place)


def _text_features(model: Any) -> set[int]:
    if algorithm_of(model).reads == "numbers":
        return set()
    return {j for j, values in enumerate(model.cluster_centers_.T) if any(isinstance(v, str) for v in values)}


def _match(table: Table, names: list[str]) -> list[int]:
    """Columns that share a name are matched in their order."""
    titles: dict[str, list[int]] = {}
    for column in range(len(table.names)):
        titles.setdefault(table.title(column), []).append(column)
    if absent := [name for name in names if name not in titles]:
        has = ", ".join(map(repr, list(titles)[:8])) + (", ..." if len(titles) > 8 else "")
        raise ValueError(f"The model needs the column {absent[0]!r}, which the file lacks. It has {has}.")
    for name, n_needed in Counter(names).items():
        if len(titles[name]) != n_needed:
            raise ValueError(f"The file has {len(titles[name])} columns called {name!r}, and the model {n_needed}.")
    return [titles[name].pop(0) for name in names]
