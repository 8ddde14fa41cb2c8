"""The options that commands share, in groups, and what makes a command of a function that takes groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from enum import StrEnum
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fastcluster_nb.cli.messages import reported

Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster of this scheduler.")]


@dataclass(frozen=True)
class Source:
    path: Annotated[
        Path, Argument(metavar="INPUT", help="A .csv, .tsv, .parquet, .jsonl or .npy file, or a Parquet folder.")
    ]
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the first line names columns.")] = None
    skip_lines: Annotated[int, Option(min=0, metavar="N", help="Pass over this many lines, such as a title.")] = 0
    decimal_comma: Annotated[bool, Option("--decimal-comma", help="Read 1,5 as one and a half.")] = False
    thousands: Annotated[str | None, Option(metavar="MARK", help="What separates thousands, as in 1,200.")] = None
    skip_missing: Annotated[bool, Option("--skip-missing", help="Give rows with a missing value no cluster.")] = False


@dataclass(frozen=True)
class Columns:
    columns: Annotated[list[str] | None, Option(metavar="A,B", help="Use only these columns.")] = None
    exclude: Annotated[list[str] | None, Option(metavar="A,B", help="Leave these columns out.")] = None
    standardize: Annotated[bool, Option("--standardize", help="Scale each column to mean 0 and variance 1.")] = False


@dataclass(frozen=True)
class Results:
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the rows here, with a cluster column.")
    ] = None
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the clusters in a .png, .svg or .pdf file.")] = None
    as_json: Json = False


class Backend(StrEnum):
    auto = "auto"
    cpu = "cpu"
    gpu = "gpu"


@dataclass(frozen=True)
class Engine:
    backend: Annotated[Backend | None, Option(help="Where the kernels run.")] = None
    threads: Annotated[int | None, Option(min=1, metavar="N", help="The most threads to use.")] = None


def command(function: Callable[..., None], settings: Sequence[Parameter] = ()) -> Callable[..., None]:
    """`function` as Typer needs it, with each group spelt out. It runs on the chosen `Engine`, and reports failures.

    `settings` are further options. Those that the user gives arrive in a dict, as the parameter of that name.
    """
    parameters = signature(function).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in parameters.items() if is_dataclass(p.annotation)}
    spelt_out = {name: signature(group).parameters.values() for name, group in groups.items()} | {"settings": settings}
    options = [option for name, parameter in parameters.items() for option in spelt_out.get(name, [parameter])]
    options += signature(Engine).parameters.values()

    def run(backend: Backend | None, threads: int | None, **values: Any) -> None:
        from fastcluster_kernels import config_context

        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        if "settings" in parameters:
            given = {option.name: values.pop(option.name) for option in settings}
            values["settings"] = {name: value for name, value in given.items() if value is not None}
        with reported(), config_context(backend=backend.value if backend else None, n_threads=threads):
            function(**values)

    run.__doc__, run.__annotations__ = function.__doc__, {option.name: option.annotation for option in options}
    vars(run)["__signature__"] = Signature([option.replace(kind=Parameter.KEYWORD_ONLY) for option in options])
    return run
