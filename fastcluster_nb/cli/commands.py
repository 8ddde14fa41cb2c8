"""The commands and their options. Heavy modules load inside a command, which keeps ``--help`` instant."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from fastcluster_nb.cli.messages import reported

app = Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def overview() -> None:
    """Cluster the rows of a CSV, TSV, Parquet or .npy file."""


@app.command()
def kmeans(
    source: Annotated[Path, Argument(metavar="INPUT", help="A .csv, .tsv, .parquet or .npy file.")],
    k: Annotated[int, Option("-k", min=1, help="The number of clusters.")] = 8,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same clusters.")] = 0,
    output: Annotated[Path | None, Option("--output", "-o", help="Write the rows here, with a cluster column.")] = None,
    columns: Annotated[list[str] | None, Option(metavar="A,B", help="Use only these columns.")] = None,
    exclude: Annotated[list[str] | None, Option(metavar="A,B", help="Leave these columns out.")] = None,
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the first line names the columns.")
    ] = None,
    decimal_comma: Annotated[bool, Option("--decimal-comma", help="Read 1,5 as one and a half.")] = False,
) -> None:
    """Group the rows by k-means on their numeric columns."""
    from fastcluster_nb.cli import features, reading, summary, writing

    with reported():
        with writing.staged(output) if output else nullcontext() as draft:
            table = reading.read(source, header=header, decimal_comma=decimal_comma)
            chosen = features.choose(table, columns or [], exclude or [])
            if k > table.n_rows:
                raise ValueError(f"-k {k} asks for more clusters than there are rows ({table.n_rows}).")
            write = writing.writer(table, chosen, draft) if draft else None

            from fastcluster_nb import KMeans

            model = KMeans(n_clusters=k, random_state=seed, verbose=int(sys.stderr.isatty()))
            labels = model.fit_predict(chosen.points)
            if write:
                write(labels)

        facts = {"Iterations": f"{model.n_iter_}", "Inertia": summary.number(model.inertia_)}
        if output:
            facts["Output"] = f"{output}, with the column {table.label_name!r}"
    summary.show(f"k-means on {source.name}", table, chosen, labels, facts)


@app.command()
def info() -> None:
    """Show versions, CPU features, threads, and the GPU or why it cannot be used."""
    import duckdb
    import numba
    import numpy
    import scipy
    import sklearn

    import fastcluster_nb
    from fastcluster_kernels.report import describe

    with reported():
        versions = {each.__name__: each.__version__ for each in (fastcluster_nb, numpy, numba, scipy, sklearn, duckdb)}
        for name, value in ({"Python": sys.version.split()[0]} | versions | describe()).items():
            print(f"{name:<16}{value}")
