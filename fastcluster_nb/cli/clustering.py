"""The commands that give rows a cluster: by fitting a model, or by applying a saved one."""

import warnings
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.inputs import is_lazy
from fastcluster_nb.cli import jobs, pictures, reading, recipes, reports, summary, units, workers, writing
from fastcluster_nb.cli.algorithms import DISTRIBUTED, algorithm_of
from fastcluster_nb.cli.features import Place
from fastcluster_nb.cli.options import Columns, Results, Source
from fastcluster_nb.files import replacing
from fastcluster_nb.parts import parts_of

FACTS = {  # The fitted attributes that the summary gives, where a model has them.
    "n_iter_": "iterations",
    "inertia_": "inertia",
    "cost_": "cost",
    "lower_bound_": "log_likelihood",
    "bandwidth_": "bandwidth",
    "gamma_": "gamma",
}


def cluster(
    job: jobs.Job, source: Source, columns: Columns, results: Results, model_path: Path | None, scheduler: str | None
) -> None:
    """Read, fit, write, and sum up. No file appears unless all of them can."""
    if scheduler is not None and not job.algorithm.distributes:
        raise ValueError(
            f"{job.algorithm.title} runs on one machine. --scheduler is for {', '.join(DISTRIBUTED)} and predict."
        )
    with ExitStack() as files:
        output, picture, saved = _drafts(files, source, results, model_path)
        place = Place(files.enter_context(workers.connected(scheduler, source.path)), job.algorithm.streams)
        table = reading.read(source, for_workers=scheduler is not None)
        data = jobs.prepare(job, table, source, columns, place)
        write = writing.writer(table, data.features, output) if output else None
        model, selection = _fit(job, data)
        if data.y is None:
            _fetch(model, [name for name in vars(model) if name.endswith("_")] if saved else ["labels_"])
        labels = writing.Labels(model.labels_) if data.y is None else _predicted(model, data.X)

        report: summary.Report = {"algorithm": job.algorithm.title}
        report |= reports.of_input(table, data.features, data.scaling)
        report |= reports.of_selection(selection) | reports.of_clusters(data.features, labels, results.as_json)
        report |= {key: value for name, key in FACTS.items() if (value := getattr(model, name, None)) is not None}
        if job.metric == "haversine" and "inertia" in report:
            report["inertia"] *= units.EARTH_RADIUS
        if data.y is not None:
            report["accuracy"] = np.mean(model.classes_[labels.codes] == data.y)
        if write:
            write(labels)
        if picture:
            pictures.draw(picture, data.features, data.scaling, labels, model, selection, is_own_data=True)
        if saved:
            from fastcluster_nb.saving import save

            recipe = recipes.Recipe(list(map(table.title, data.features.used)), data.scaling, job.keep_missing)
            save(model, saved, recipes.as_metadata(recipe))
            if not hasattr(model, "predict"):
                warnings.warn(f"{job.algorithm.title} cannot place new rows: only Python can use it.", stacklevel=1)
    report |= reports.of_files(table, results, model_path)
    summary.show(f"{job.algorithm.title} on {source.path.name}", report, results.as_json)


def predict(model_path: Path, source: Source, results: Results, scheduler: str | None) -> None:
    """Give each row a cluster of a saved model."""
    from fastcluster_nb.saving import load_with_metadata

    reading.check_is_file(model_path)
    model, metadata = load_with_metadata(model_path)
    title = algorithm_of(model).title
    if not hasattr(model, "predict"):
        raise ValueError(
            f"{model_path.name} is a model of {title}, which cannot place new rows: it clusters only those that it is "
            "fitted on. Cluster the old and the new rows together, or use kmeans, hdbscan or birch, which can."
        )
    recipe = recipes.recipe_of(model, metadata)
    with ExitStack() as files:
        output, picture, _ = _drafts(files, source, results)
        place = Place(files.enter_context(workers.connected(scheduler, source.path)), on_disk=True)
        table = reading.read(source, for_workers=scheduler is not None)
        features = recipes.follow(recipe, model, table, place, skip_missing=source.skip_missing)
        write = writing.writer(table, features, output) if output else None
        X = units.for_model(features, recipe.scaling, getattr(model, "metric", None), read_once=True)
        labels = _predicted(model.set_params(verbose=0), X)
        clusters = reports.of_clusters(features, labels, results.as_json)
        if write:
            write(labels)
        if picture:
            pictures.draw(picture, features, recipe.scaling, labels, model, None, is_own_data=False)
    report = {"algorithm": title} | reports.of_input(table, features, recipe.scaling)
    report |= clusters | reports.of_files(table, results)
    summary.show(f"{title} from {model_path.name} on {source.path.name}", report, results.as_json)


def _drafts(files: ExitStack, source: Source, results: Results, model: Path | None = None) -> list[Path | None]:
    """Where to write the output, the picture and the model. Each takes its place when `files` closes."""
    if model and model.resolve() in [path.resolve() for path in (source.path, results.output, results.plot) if path]:
        raise ValueError(f"--save-model would overwrite {model}. Give the model a name of its own.")
    if (out := results.output) and out.suffix.lower() == ".parquet" and source.path.resolve() in out.resolve().parents:
        raise ValueError(f"{out} would become part of the input {source.path}. Write it elsewhere.")
    if results.plot:
        pictures.check_available()
    for path, suffixes in [(results.output, writing.SUFFIXES), (results.plot, pictures.SUFFIXES)]:
        if path and path.suffix.lower() not in suffixes:
            raise ValueError(f"Cannot write {path}: the name must end in {', '.join(suffixes[:-1])} or {suffixes[-1]}.")
    return [files.enter_context(replacing(path)) if path else None for path in (results.output, results.plot, model)]


def _fit(job: jobs.Job, data: jobs.Data) -> tuple[Any, Any]:
    """The fitted model, and the result of `select_k` if k was chosen."""
    model = jobs.estimator_for(job, data)
    with jobs.in_terms_of_options():
        if not job.k_values:
            return model.fit(data.X, data.y), None
        from fastcluster_nb.selection import select_k

        verbose, model.verbose = model.verbose, 0  # One bar for all the fits.
        X = (parts_of(data.X) if job.algorithm.streams else None) or data.X  # It would refuse a Dask array.
        selection = select_k(X, job.k_values, job.choose_by, model, random_state=job.seed, verbose=verbose)
        return selection.best_estimator, selection


def _fetch(model: Any, names: list[str]) -> None:
    """Bring here those of a model's attributes that a cluster holds."""
    vars(model).update({name: np.asarray(value) for name in names if is_lazy(value := getattr(model, name))})


def _predicted(model: Any, X: Any) -> writing.Labels:
    if not hasattr(model, "classes_"):
        return writing.Labels(np.asarray(model.predict(X)))
    places, parts = partial(_places_of_classes, model), parts_of(X)  # Only a part's classes are spelt out at a time.
    codes = places(X) if parts is None else parts.without_empty().mapped(places).joined(np.empty(0, np.int32))
    return writing.Labels(np.asarray(codes), model.classes_.tolist())


def _places_of_classes(model: Any, rows: Array) -> Array:
    return np.asarray(np.searchsorted(model.classes_, model.predict(rows)), np.int32)
