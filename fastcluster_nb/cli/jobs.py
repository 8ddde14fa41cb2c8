"""From an algorithm's options to an estimator, and from a file to what that estimator is fitted on."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from typer import BadParameter

from fastcluster_kernels.arrays import Array
from fastcluster_nb.cli import units
from fastcluster_nb.cli.algorithms import Algorithm
from fastcluster_nb.cli.choosing import choose
from fastcluster_nb.cli.features import IN_MEMORY, Features, Place, Rules, filled, gather
from fastcluster_nb.cli.options import Columns, Source
from fastcluster_nb.cli.parameters import METHODS, count_of, counts, flag, parsed
from fastcluster_nb.cli.table import Table
from fastcluster_nb.validation import ParameterError

DISTANCES = {"eps", "max_eps", "cluster_selection_epsilon", "distance_threshold"}  # Metres, under haversine.
WORTH_RESTARTS = 100_000  # rows


class Job(NamedTuple):
    algorithm: Algorithm
    parameters: dict[str, Any]  # those that the user set, in the estimator's units
    seed: int
    k_values: range | None = None
    choose_by: str = "auto"
    target: str | None = None
    categorical: list[str] | None = None
    keep_missing: bool = False

    @property
    def metric(self) -> str | None:
        return self.parameters.get("metric")


class Data(NamedTuple):
    features: Features
    scaling: units.Scaling | None
    X: Any  # an array, or its parts
    y: Array | None


def plan(algorithm: Algorithm, settings: dict[str, Any], seed: int) -> Job:
    """Make sense of the options, before any file is read."""
    estimator, texts = algorithm.estimator, dict(settings)
    count, method = count_of(estimator) or "", texts.pop("choose_by", "").replace("-", "_")
    of_input = {name: texts.pop(name) for name in ("target", "categorical", "keep_missing") if name in texts}
    parameters: dict[str, Any] = {
        name: counts(text) if name == count else parsed(estimator, name, text) for name, text in texts.items()
    }
    k_values = parameters.pop(count) if isinstance(parameters.get(count), range) else None
    if method and (method not in METHODS or not k_values):
        raise BadParameter(f"it takes one of {', '.join(METHODS)}, and a range: -k 2:12.", param_hint="'--choose-by'")

    if parameters.get("distance_threshold") is not None and not k_values:
        parameters.setdefault(count, None)
    if parameters.get("metric") == "haversine":
        if getattr(estimator(), "eps", None) and "eps" not in parameters:
            raise BadParameter("haversine needs --eps, in metres.", param_hint="'--metric'")
        for name in DISTANCES & parameters.keys():
            if (parameters[name] or 0) > 0:  # Any other value is left as typed, for the estimator's message.
                parameters[name] /= units.EARTH_RADIUS
    return Job(algorithm, parameters, seed, k_values, method or "auto", **of_input)


def prepare(job: Job, table: Table, source: Source, columns: Columns, place: Place = IN_MEMORY) -> Data:
    """Choose the columns, and bring them to the model's units."""
    set_aside, classes, among = {}, None, None
    if job.target is not None:
        target = table.find_one(job.target)
        set_aside, classes = {target: "the target"}, table.categories(target)
        among = filled(table, target, classes, source.skip_missing)
    wanted, categorical = columns.columns or [], table.find(job.categorical or [])
    choice = choose(table, wanted, columns.exclude or [], job.algorithm.reads, categorical, set_aside)
    if job.metric == "haversine":
        choice = units.latitude_first(table, choice, wanted)
    features = gather(table, choice, Rules(source.skip_missing, job.keep_missing, among), place)
    scaling = units.standard_scaling(features, job.metric) if columns.standardize else None
    y = classes.names.astype(str)[features.of(classes.codes)] if classes else None
    return Data(features, scaling, units.for_model(features, scaling, job.metric), y)


def estimator_for(job: Job, data: Data) -> Any:
    """The unfitted estimator. It shows its progress on a terminal."""
    model, n_rows = job.algorithm.estimator(**job.parameters), len(data.features.points)
    k = job.k_values[-1] if job.k_values else getattr(model, count_of(type(model)) or "", None)
    if k and k > n_rows:
        raise ValueError(f"-k {k} asks for more clusters than there are rows ({n_rows}).")
    if job.k_values and n_rows <= WORTH_RESTARTS and "n_init" not in job.parameters:
        # One unlucky start would otherwise decide k.
        model.set_params(**{"n_init": 3} if getattr(model, "n_init", None) in ("auto", 1) else {})
    ours = {"random_state": job.seed, "verbose": int(sys.stderr.isatty()), "categorical": [*data.features.categories]}
    return model.set_params(**{name: value for name, value in ours.items() if name in model.get_params()})


@contextmanager
def in_terms_of_options() -> Iterator[None]:
    """An estimator's complaint about a parameter is one about an option."""
    try:
        yield
    except ParameterError as error:
        if found := re.fullmatch(r"The '(\w+)' parameter (.*)", str(error)):
            raise BadParameter(f"it {found[2]}", param_hint=f"'{flag(found[1])}'") from error
        raise
