"""DuckDB, set up to read local files and do nothing else."""

import glob
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from fastcluster_kernels import get_config


def connect() -> DuckDBPyConnection:
    """A database that stays in memory, prints nothing and fetches no extension."""
    db = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False, "temp_directory": ""}
    )
    if (n_threads := get_config()["n_threads"]) > 0:
        db.execute(f"SET threads = {n_threads}")
    return db.execute("SET enable_progress_bar = false")


def session(db: DuckDBPyConnection) -> DuckDBPyConnection:
    """Another connection to `db`, with temporary views and variables of its own."""
    return db.cursor().execute("SET enable_progress_bar = false")


def frugal(db: DuckDBPyConnection) -> DuckDBPyConnection:
    """Have `db` hold a page of each Parquet column at a time. By default it fetches several row groups ahead."""
    return db.execute(
        """SET disable_parquet_prefetching = true; SET read_ahead_depth = 0;
        SET enable_external_file_cache = false; SET parquet_metadata_cache = true"""
    )


def pattern(path: Path) -> str:
    """DuckDB takes globs and URLs; an escaped absolute path matches this one local file."""
    return glob.escape(str(path.absolute()))
