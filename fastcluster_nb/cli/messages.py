"""Errors and warnings: one line each on stderr."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


@contextmanager
def reported() -> Iterator[None]:
    """Show warnings and failures without a traceback. A failure exits with status 1."""
    import duckdb

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say(f"Warning: {message}")
        try:
            yield
        except (ValueError, OSError, MemoryError, duckdb.Error) as error:
            _say(f"Error: {str(error) or 'out of memory'}")
            raise typer.Exit(1) from error
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # how DuckDB passes on Ctrl-C
                raise KeyboardInterrupt from error
            if not str(error).startswith("backend="):  # how the engine says that there is no GPU
                raise
            _say(f"Error: {error}")
            raise typer.Exit(1) from error


def _say(message: str) -> None:
    typer.echo(printable(message.partition("\n")[0]), err=True)
