"""The commands. Heavy modules load inside a command, which keeps ``--help`` instant."""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from inspect import getdoc
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer
from typer.core import TyperGroup
from typer.main import get_command

from fastcluster_nb.cli.algorithms import ALGORITHMS, Algorithm
from fastcluster_nb.cli.messages import reported
from fastcluster_nb.cli.options import Columns, Json, Results, Scheduler, Seed, Source, command

PLAIN: dict[str, Any] = {"add_completion": False, "pretty_exceptions_enable": False, "rich_markup_mode": None}


def for_each_algorithm(function: Callable[..., None], about: str) -> Typer:
    """A command per algorithm, which calls `function` with it. Only the one that is run gets its options."""

    class Lazy(TyperGroup):
        def resolve_command(self, ctx: Any, args: list[str]) -> Any:
            name, found, rest = super().resolve_command(ctx, args)
            if name in ALGORITHMS:
                from fastcluster_nb.cli.parameters import options_of

                algorithm, single = ALGORITHMS[name], Typer(**PLAIN)
                run = command(partial(function, algorithm), list(options_of(algorithm)))
                single.command(name, help=(getdoc(algorithm.estimator) or "").partition("\n")[0])(run)
                found = get_command(single)
            return name, found, rest

    group = Typer(cls=Lazy, help=about, no_args_is_help=True, **PLAIN)
    for name, algorithm in ALGORITHMS.items():
        group.command(name, help=f"{algorithm.title}: {algorithm.finds}.")(lambda: None)
    return group


def cluster(
    algorithm: Algorithm,
    settings: dict[str, Any],
    seed: Seed = 0,
    *,
    results: Results,
    save_model: Annotated[Path | None, Option(metavar="FILE", help="Save the model, for `predict`.")] = None,
    columns: Columns,
    source: Source,
    scheduler: Scheduler = None,
) -> None:
    from fastcluster_nb.cli import clustering, jobs

    clustering.cluster(jobs.plan(algorithm, settings, seed), source, columns, results, save_model, scheduler)


def bench(
    algorithm: Algorithm,
    settings: dict[str, Any],
    seed: Seed = 0,
    repeat: Annotated[int, Option(min=1, metavar="N", help="Report the best of this many fits.")] = 3,
    rows: Annotated[int | None, Option(min=1, metavar="N", help="Use a random sample of this many rows.")] = None,
    as_json: Json = False,
    *,
    columns: Columns,
    source: Source,
) -> None:
    from fastcluster_nb.cli import jobs, timing

    timing.bench(jobs.plan(algorithm, settings, seed), source, columns, repeat, rows, as_json)


app = for_each_algorithm(cluster, "Cluster the rows of a CSV, TSV, Parquet, JSON Lines or .npy file.")
app.add_typer(for_each_algorithm(bench, "Time an algorithm on your file, beside scikit-learn."), name="bench")


@app.command("predict")
@command
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that --save-model wrote.")],
    results: Results,
    source: Source,
    scheduler: Scheduler = None,
) -> None:
    """Apply a saved model to another file."""
    from fastcluster_nb.cli import clustering

    clustering.predict(model, source, results, scheduler)


@app.command("score")
@command
def score(
    labels: Annotated[str | None, Option(metavar="COLUMN", help="The clusters.  [default: cluster]")] = None,
    truth: Annotated[str | None, Option(metavar="COLUMN", help="Known classes to compare them with.")] = None,
    metric: Annotated[str, Option(metavar="NAME", help="The distance, for silhouette and Dunn.")] = "euclidean",
    exact: Annotated[bool, Option("--exact", help="Measure every pair of rows, however many.")] = False,
    seed: Seed = 0,
    as_json: Json = False,
    *,
    columns: Columns,
    source: Source,
) -> None:
    """Compute validity indices for a column of clusters."""
    from fastcluster_nb.cli import scoring, summary

    report = scoring.score(source, columns, labels, truth, metric=metric, exact=exact, seed=seed)
    summary.show(f"Scores of {source.path.name}", report, as_json)


@app.command("warmup")
@command
def warmup(
    names: Annotated[list[str] | None, Argument(metavar="[ALGORITHM]...", help="By default all, and score.")] = None,
) -> None:
    """Compile ahead of time, as for a container image."""
    from fastcluster_nb.cli import compiling

    compiling.warm_up(names or [*ALGORITHMS, "score"])


@app.command()
def info() -> None:
    """Show versions, CPU features, threads and the GPU."""
    from fastcluster_kernels.report import describe

    with reported():
        packages = ("fastcluster_nb", "numpy", "scipy", "sklearn", "duckdb")
        versions = {name: import_module(name).__version__ for name in packages}
        for name, value in ({"Python": sys.version.split()[0]} | versions | describe()).items():
            print(f"{name:<16}{value}")
