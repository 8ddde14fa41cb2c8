"""The progress bar that `verbose` turns on, for every estimator."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

type Report = Callable[[str, int, int], None]
"""What an algorithm calls as it goes, with (the stage's name, steps done, steps at most)."""


def silent(stage: str, done: int, total: int) -> None:
    """Report nowhere."""


@contextmanager
def progress(title: str, verbose: int) -> Iterator[Report]:
    """A bar on standard error if `verbose`. Where that is no terminal, only its last state is printed."""
    if not verbose:
        yield silent
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    # The process's streams are left alone, since other threads may be fitting or printing.
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False, redirect_stderr=False) as bar:
        task = bar.add_task(title, total=None)

        def report(stage: str, done: int, total: int) -> None:
            bar.tasks[0].finished_time = None  # A full bar ends a stage, and must not stop the clock.
            bar.update(task, description=f"{title}: {stage}", completed=done, total=total)

        yield report
        bar.update(task, total=bar.tasks[0].completed)
